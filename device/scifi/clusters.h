/* Reads the words of one SciFi bank into clusters. They follow a 32-bit header, in order of link
 * (one SiPM each), then of channel:
 *
 *     bit 0: wide    1: half channel    2-8: channel    9-15: link
 *
 * A cluster of up to four channels is one word, and a wider one is two wide words. It gives one hit
 * up to eight channels. A wider one is cut into fragments of four, which give a hit each. */
#pragma once

#include "device/model/scifi_geometry.h"
#include "device/portable/block.h"
#include "device/portable/lookup.h"

enum { WIDE_BIT = 1, HALF_BIT = 2, CHANNEL_SHIFT = 2, LINK_SHIFT = 9 };
enum { FRAGMENT_CHANNELS = 4, MAX_WHOLE_CHANNELS = 8 };

/* What two wide words hold. */
typedef enum {
  WIDE_AS_HITS,      /* version 4: a hit each */
  WIDE_AS_FRAGMENTS, /* version 5: the centres of the first and last fragment */
  WIDE_AS_EDGES,     /* versions 6 and 8: the second and last channel, with half bits 1 and 0 */
  WIDE_AS_EDGES_V7,  /* the same, with half bits 0 and any */
} WideFormat;

/* A cluster is one number:
 *
 *     bits 0-7: its centre, in half channels    8-14: link    from 16: its width, if it is cut */
enum { CENTRE_MASK = 0xFF, CLUSTER_LINK_SHIFT = 8, WIDTH_SHIFT = 16 };

HOT int cluster_link(int32_t cluster) { return cluster >> CLUSTER_LINK_SHIFT & 0x7F; }

HOT int cluster_hits(int32_t cluster) {
  return max_int(((cluster >> WIDTH_SHIFT) + FRAGMENT_CHANNELS - 1) / FRAGMENT_CHANNELS, 1);
}

/* Where in its SiPM a cut cluster's fragment number k is, in half channels. */
HOT vint fragment_centre(int32_t cluster, vint k) {
  const int width = cluster >> WIDTH_SHIFT;
  const vint done = k * (int)FRAGMENT_CHANNELS,
             size = vimin(width - done, visplat(FRAGMENT_CHANNELS));
  return vimin((cluster & CENTRE_MASK) - width + 2 * done + size, visplat(CENTRE_MASK));
}

/* The width of the cluster that two wide words make, if their channels are `step` apart. The two
 * macros take numbers or vectors. */
#define WIDTH_OF_EDGES(step) ((step) + 2)
#define WIDTH_OF_FRAGMENTS(step, second) \
  (2 * (step) + 3 + ((second) >> 1 & 1) - (((step) + 1) & -FRAGMENT_CHANNELS))

typedef struct {
  int n_clusters, n_hits;
} ClusterCount;

/* The plain way, for words that are in order of link. Real data hold damaged pairs, and the format
 * says which of their words to drop. */
DEVICE ClusterCount read_word_by_word(const uint16_t *words, int n, WideFormat format,
                                      int32_t *clusters) {
  const int mark = format == WIDE_AS_EDGES ? HALF_BIT : 0;
  ClusterCount count = {0, 0};
  for (int i = 0; i < n; i++) {
    const int word = words[i], next = i + 1 < n ? words[i + 1] : ~word;
    const int step = (next >> CHANNEL_SHIFT) - (word >> CHANNEL_SHIFT);
    const bool may_pair = word & WIDE_BIT && next >> LINK_SHIFT == word >> LINK_SHIFT;
    int width = 0;
    if (may_pair && format == WIDE_AS_FRAGMENTS && step > 0 && next & WIDE_BIT) {
      width = WIDTH_OF_FRAGMENTS(step, next);
      i++;
    } else if (may_pair && format >= WIDE_AS_EDGES) {
      if (step > 0 && (word & HALF_BIT) != mark) continue;
      i++;
      if (step <= 0 || (next & (mark | WIDE_BIT)) != WIDE_BIT) continue;
      width = WIDTH_OF_EDGES(step);
    }
    const int32_t centre = width ? 2 * (word >> CHANNEL_SHIFT) + width - 3 : word >> 1;
    const int32_t cluster = centre | (width > MAX_WHOLE_CHANNELS ? width << WIDTH_SHIFT : 0);
    clusters[count.n_clusters++] = cluster;
    count.n_hits += cluster_hits(cluster);
  }
  return count;
}

/* Whether a wide word and the next are a pair with the right marks. */
HOT vmask is_sound_pair(vint word, vint next, WideFormat format) {
  const int differing = format == WIDE_AS_EDGES ? HALF_BIT : 0;
  const int marked = format >= WIDE_AS_EDGES ? HALF_BIT : 0;
  const int compared = -(1 << LINK_SHIFT) | differing | WIDE_BIT;
  return vand(vieq((word ^ next) & compared, visplat(differing)),
              vieq(word & marked, visplat(differing)));
}

/* The quick way, with the same result, for a sound bank: its channels rise, its links are among the
 * bits of `connected`, and its wide words are whole pairs. Returns whether it is one. `clusters`
 * has room for a vector more than there are words. */
HOT bool read_sound_words(const uint8_t *words, int n, uint32_t connected, WideFormat format,
                          int32_t *clusters, ClusterCount *found) {
  int count = 0;
  vint more_hits = visplat(0), n_wide = visplat(0), words_left = n - viota(0);
  vmask damaged = vnot(vall());
  for (int i = 0; i < n; i += LANES, words_left -= LANES) {
    const vmask live = vigt(words_left, visplat(0)), has_next = vigt(words_left, visplat(1));
    const vint word = vload_raw_u16(words + 2 * (size_t)i, n - i);
    const vint next = vload_raw_u16(words + 2 * (size_t)(i + 1), n - i - 1);
    const vint channel = word >> CHANNEL_SHIFT, step = (next >> CHANNEL_SHIFT) - channel;
    const vint wide = format == WIDE_AS_HITS ? visplat(0) : word & WIDE_BIT;
    n_wide = LANE(n_wide, LANES - 1) + lanes_running_sum(wide);
    const vint opens = -(wide & n_wide); /* all ones in the first word of a pair */

    const vint link_bit = visplat((int32_t)connected) >> vimin(word >> LINK_SHIFT, visplat(31)) & 1;
    damaged = vor(damaged, vand(live, vieq(link_bit, visplat(0))));
    damaged = vor(damaged, vand(has_next, vilt(step, visplat(1))));
    damaged = vor(damaged, vand(vilt(opens, visplat(0)), vnot(is_sound_pair(word, next, format))));

    const vint width = opens & (format == WIDE_AS_FRAGMENTS ? WIDTH_OF_FRAGMENTS(step, next)
                                                            : WIDTH_OF_EDGES(step));
    const vint cut_width = viselect(vigt(width, visplat(MAX_WHOLE_CHANNELS)), width, visplat(0));
    const vint centre = viselect(vilt(opens, visplat(0)), 2 * channel + width - 3, word >> 1);
    const Append at = {vand(live, vieq(wide + opens, visplat(0))), count};
    viappend_padded(clusters, centre | cut_width << WIDTH_SHIFT, at);
    count += vcount(at.keep);
    more_hits += vimax(cut_width - 1, visplat(0)) >> 2;
  }
  found->n_clusters = count;
  found->n_hits = count + lanes_sum(more_hits);
  return !vany(damaged);
}

/* Copies to `kept` the longest subsequence of the words that is connected and in order of link; of
 * several, the last. Returns its length. `length` has room for a number for each word. */
DEVICE int drop_stray_words(const uint8_t *words, int n, uint32_t connected_links, int32_t *length,
                            uint16_t *kept) {
  uint16_t *least_end = kept; /* for each length, the lowest link that a subsequence ends with */
  int longest = 0;
  for (int i = 0; i < n; i++) {
    const int link = (int)load_u16(words + 2 * (size_t)i) >> LINK_SHIFT;
    length[i] = 0; /* of the longest subsequence that ends with this word */
    if (link >= SCIFI_BANK_LINKS || !(connected_links >> link & 1)) continue;
    int before = 0;
    for (int end = longest; before < end;) {
      const int middle = (before + end) / 2;
      if (least_end[middle] <= link)
        before = middle + 1;
      else
        end = middle;
    }
    least_end[before] = (uint16_t)link;
    length[i] = before + 1;
    longest = max_int(longest, length[i]);
  }
  for (int i = n - 1, left = longest; left > 0; i--) {
    const uint32_t word = load_u16(words + 2 * (size_t)i);
    if (length[i] == left &&
        (left == longest || word >> LINK_SHIFT <= (uint32_t)kept[left] >> LINK_SHIFT))
      kept[--left] = (uint16_t)word;
  }
  return longest;
}
