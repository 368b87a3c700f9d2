/* The cluster words of a SciFi bank, which follow a 32-bit header. They are in order of link (one
 * SiPM each), then of channel:
 *
 *     bit 0: wide    1: half channel    2-8: channel    9-15: link
 *
 * A cluster of up to four channels is one word and one hit. A wider one is two wide words, and
 * gives one hit up to eight channels, else a hit for every four. Here a word also carries its
 * bank's row in the cabling in bits 16-23, and its bank's WideFormat from bit 24. */
#pragma once

#include "device/model/scifi_geometry.h"
#include "device/portable/vector.h"

enum { LINK_SHIFT = 9, ROW_SHIFT = 16, FORMAT_SHIFT = 24 };
enum { FRAGMENT_CHANNELS = 4, MAX_WHOLE_CHANNELS = 8 };

/* What two wide words hold. */
typedef enum {
  WIDE_AS_HITS,      /* version 4: a hit each */
  WIDE_AS_FRAGMENTS, /* version 5: the centres of the first and last fragment */
  WIDE_AS_EDGES,     /* versions 6 and 8: the second and last channel, with half bits 1 and 0 */
  WIDE_AS_EDGES_V7,  /* the same, with half bits 0 and any */
} WideFormat;

HOT vmask is_wide(vint word) { return vine(word & 1, visplat(0)); }
HOT vint half_of(vint word) { return word >> 1 & 1; }
HOT vint channel_of(vint word) { return word >> 2 & (SCIFI_SIPM_CHANNELS - 1); }
HOT vint link_of(vint word) { return word >> LINK_SHIFT & 0x7F; }
HOT vint row_of(vint word) { return word >> ROW_SHIFT & 0xFF; }
HOT vmask same_link(vint a, vint b) { return vieq((a ^ b) >> LINK_SHIFT, visplat(0)); }
HOT vmask has_format(vint word, WideFormat format) {
  return vieq(word >> FORMAT_SHIFT, visplat(format));
}

/* What a word stands for, unless the one before it has used it up: the width in channels of the
 * cluster that it makes with the next, or one of these. Real data hold damaged pairs, and the
 * format says which words to drop. */
enum { LONE_HIT = -2, DROP_ONE = -1, DROP_BOTH = 0 };

HOT vmask uses_next_word(vint width) { return vige(width, visplat(DROP_BOTH)); }

HOT vint width_of(vint word, vint next) {
  const vint step = channel_of(next) - channel_of(word);
  const vmask rises = vigt(step, visplat(0));
  const vint of_fragments =
      viselect(vand(rises, is_wide(next)),
               2 * step + 3 + half_of(next) - ((step + 1) & -FRAGMENT_CHANNELS), visplat(LONE_HIT));
  const vint marked = viselect(has_format(word, WIDE_AS_EDGES), visplat(1), visplat(0));
  const vmask closed = vand(is_wide(next), vieq(half_of(next) & marked, visplat(0)));
  vint of_edges = viselect(closed, step + 2, visplat(DROP_BOTH));
  of_edges = viselect(vieq(half_of(word), marked), of_edges, visplat(DROP_ONE));
  of_edges = viselect(rises, of_edges, visplat(DROP_BOTH));
  const vmask opens =
      vand(vand(is_wide(word), same_link(word, next)), vnot(has_format(word, WIDE_AS_HITS)));
  return viselect(opens, viselect(has_format(word, WIDE_AS_FRAGMENTS), of_fragments, of_edges),
                  visplat(LONE_HIT));
}

HOT vint hits_of(vint width) {
  const vmask one = vor(vieq(width, visplat(LONE_HIT)), vigt(width, visplat(0)));
  return viselect(vigt(width, visplat(MAX_WHOLE_CHANNELS)), (width + FRAGMENT_CHANNELS - 1) >> 2,
                  viselect(one, visplat(1), visplat(0)));
}

/* Where in its SiPM a word's hit number k is, in half channels. */
HOT vint hit_centre(vint word, vint width, int k) {
  const int done = k * FRAGMENT_CHANNELS;
  const vint size = viselect(vigt(width, visplat(MAX_WHOLE_CHANNELS)),
                             vimin(width - done, visplat(FRAGMENT_CHANNELS)), width);
  const vint centre =
      vimin(2 * (channel_of(word) - 1 + done) + size - 1, visplat(2 * SCIFI_SIPM_CHANNELS - 1));
  return viselect(vieq(width, visplat(LONE_HIT)), word >> 1 & 0xFF, centre);
}
