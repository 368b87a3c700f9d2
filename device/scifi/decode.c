/* Decodes SciFi banks of versions 4 to 8 into hits in order of x.
 *
 * A bank is a 32-bit header and 16-bit words in order of link (one SiPM each), then of channel:
 *
 *     bit 0: wide    1: half channel    2-8: channel    9-15: link
 *
 * A cluster of up to four channels is one word and one hit. A wider one is two wide words, and
 * gives one hit up to eight channels, else a hit for every four.
 *
 * No sort is needed. Reading the banks counts each SiPM's hits, a scan over the SiPMs in order of
 * x gives each its rows, and its hits go there forwards or backwards. */
#include "device/model/scifi.h"
#include "device/model/scifi_geometry.h"
#include "device/portable/lookup.h"

#define ALGORITHM scifi_decode
#define HELP "Decodes the SciFi tracker's banks into hits."
#define SIGNATURE                                                                               \
  BANKS(RAW_SCIFI, raw)                                                                         \
  OUTPUT(SciFiHits, hits, "the hits")                                                           \
  CONDITION(SciFiGeometry, geometry)                                                            \
  PROPERTY(int, max_hits, 60000, 0, 65000, "", "an event with more is flagged and has no hits") \
  PROPERTY(bool, v5_word_by_word, false, 0, 1, "", "read version 5 as 4: a hit for every word") \
  PROPERTY(bool, v8_marked_as_v7, false, 0, 1, "", "read version 8 with the marks of version 7")
#include "stream/declare.h"

enum {
  HEADER_SIZE = 4,
  MAX_BANK_WORDS = 743,
  FIRST_VERSION = 4,
  FIRST_LINK_MAP_VERSION = 7,
  LAST_VERSION = 8,
  FRAGMENT_CHANNELS = 4,
  MAX_WHOLE_CHANNELS = 8, /* a wider cluster is cut into fragments */
  SIPM_PLACES = SCIFI_HIT_GROUPS * SCIFI_HALF_LAYER_SIPMS,
};

/* What two wide words hold. */
typedef enum {
  WIDE_AS_HITS,      /* version 4: a hit each */
  WIDE_AS_FRAGMENTS, /* version 5: the centres of the first and last fragment */
  WIDE_AS_EDGES,     /* versions 6 and 8: the second and last channel, with half bits 1 and 0 */
  WIDE_AS_EDGES_V7,  /* the same, with half bits 0 and any */
} WideFormat;

HOT bool is_wide(uint32_t word) { return word & 1; }
HOT int half_of(uint32_t word) { return (int)(word >> 1 & 1); }
HOT int channel_of(uint32_t word) { return (int)(word >> 2) % SCIFI_SIPM_CHANNELS; }
HOT uint32_t link_of(uint32_t word) { return word >> 9; }

DEVICE WideFormat wide_format(const Args *a, int version) {
  if (version == 4 || (version == 5 && a->v5_word_by_word)) return WIDE_AS_HITS;
  if (version == 5) return WIDE_AS_FRAGMENTS;
  return version == 7 || (version == 8 && a->v8_marked_as_v7) ? WIDE_AS_EDGES_V7 : WIDE_AS_EDGES;
}

/* What a wide word and the next of its link stand for: a cluster's width in channels, or one of
 * these. Real data hold damaged pairs, and the format says which words to drop. */
enum { LONE_HIT = 0, DROP_ONE = -1, DROP_BOTH = -2 };

HOT int pair_width(WideFormat format, uint32_t first, uint32_t second) {
  const int step = channel_of(second) - channel_of(first);
  if (format == WIDE_AS_FRAGMENTS) {
    if (!is_wide(second) || step <= 0) return LONE_HIT;
    return 2 * step + 3 + half_of(second) - FRAGMENT_CHANNELS * ((step + 1) / FRAGMENT_CHANNELS);
  }
  if (step <= 0) return DROP_BOTH;
  if (half_of(first) != (format == WIDE_AS_EDGES)) return DROP_ONE;
  if (!is_wide(second) || (format == WIDE_AS_EDGES && half_of(second))) return DROP_BOTH;
  return step + 2;
}

/* An event's hits in the order of its banks. A position is a channel id * 2 + the half bit. */
typedef struct {
  int32_t *position;
  int32_t *where;      /* the place of its SiPM << 16 | the hits before it there */
  uint32_t *sipm_hits; /* by place; then the rows before it */
  uint32_t *count;     /* of the entries; their order is free, since `where` fixes their rows */
  int capacity;
} Unsorted;

/* A bank being read. Each word has an entry of its own, and further fragments go at the end. */
typedef struct {
  int entry;
  uint32_t link, position, where;
} Cursor;

enum { NO_POSITION = 0 };

/* Fills the entries of a wide cluster's two words. */
HOT void add_wide_cluster(const Unsorted *list, Cursor *at, int first_channel, int width) {
  const int fragment = width <= MAX_WHOLE_CHANNELS ? width : FRAGMENT_CHANNELS;
  list->position[at->entry + 1] = NO_POSITION;
  for (int done = 0, k = 0; done < width; done += fragment, k++) {
    const int centre = 2 * (first_channel + done) + min_int(fragment, width - done) - 1;
    const int entry = k < 2 ? at->entry + k : (int)atomic_add(list->count, 1);
    if (entry >= list->capacity) return; /* the count shows it, and the event is flagged */
    list->position[entry] = (int32_t)at->position + min_int(centre, 2 * SCIFI_SIPM_CHANNELS - 1);
    list->where[entry] = (int32_t)at->where++;
  }
}

HOT uint32_t word_at(const uint8_t *words, int i) { return load_u16(words + 2 * (size_t)i); }

/* Reads a bank into the entries from `first_entry` on. */
HOT void read_bank(const Args *a, const RawBank *bank, int n_words, const Unsorted *list,
                   int first_entry) {
  const uint8_t *words = a->raw.bytes + bank->offset + HEADER_SIZE;
  const uint32_t row = scifi_bank_row(a->geometry, bank->source);
  const uint32_t *channels = a->geometry->link_channel[row];
  const uint16_t *places = a->geometry->link_place[row];
  const WideFormat format = wide_format(a, bank->version);
  Cursor at = {0, 0, 0, 0};
  for (int i = 0; i < n_words; i++) {
    const uint32_t word = word_at(words, i), link = link_of(word), place = places[link];
    at.where = place << 16 | (at.where & (link == at.link ? 0xFFFF : 0));
    at.link = link;
    at.position = 2 * channels[link];
    at.entry = first_entry + i;
    int width = LONE_HIT;
    if (is_wide(word) && format != WIDE_AS_HITS && i + 1 < n_words &&
        link_of(word_at(words, i + 1)) == link)
      width = pair_width(format, word, word_at(words, i + 1));
    if (width == LONE_HIT) {
      list->position[at.entry] = (int32_t)(at.position + (word >> 1 & 0xFF));
      list->where[at.entry] = (int32_t)at.where++;
    } else if (width > 0) {
      add_wide_cluster(list, &at, channel_of(word) - 1, width);
      i++;
    } else {
      list->position[at.entry] = NO_POSITION;
      if (width == DROP_BOTH) list->position[first_entry + ++i] = NO_POSITION;
    }
    list->sipm_hits[place] = at.where & 0xFFFF;
  }
}

/* The number of a bank's words, less the padding; or -1 if its header is impossible. */
DEVICE int bank_words(const Args *a, const RawBank *bank) {
  const bool needs_link_map = bank->version >= FIRST_LINK_MAP_VERSION;
  if (bank->version < FIRST_VERSION || bank->version > LAST_VERSION ||
      needs_link_map != (bool)a->geometry->has_link_map || bank->size < HEADER_SIZE ||
      bank->size % 2 || scifi_bank_row(a->geometry, bank->source) == SCIFI_NO_BANK)
    return -1;
  int n = (bank->size - HEADER_SIZE) / 2;
  n -= n > 0 && word_at(a->raw.bytes + bank->offset + HEADER_SIZE, n - 1) == 0;
  return n <= MAX_BANK_WORDS ? n : -1;
}

/* Whether a bank's words are in order of link, and all on links that are connected. */
HOT bool has_sound_links(const Args *a, const RawBank *bank, int n_words) {
  const uint8_t *words = a->raw.bytes + bank->offset + HEADER_SIZE;
  const uint32_t row = scifi_bank_row(a->geometry, bank->source);
  const vint connected = visplat((int32_t)a->geometry->connected_links[row]);
  bool sound = true;
  for (int i = 0; i < n_words; i += 2 * LANES) { /* a lane takes two words and the one before */
    const vint first = viota(0) * 2 + i;
    const vmask has_first = vilt(first, visplat(n_words));
    const vmask has_second = vilt(first + 1, visplat(n_words));
    const vint earlier = vload_raw(words + 2 * (ptrdiff_t)(i - 1), has_first);
    const vint later = vload_raw(words + 2 * (ptrdiff_t)i, has_second);
    const vint before = viselect(vieq(first, visplat(0)), visplat(0), earlier >> 9 & 127);
    const vint one = vimin(earlier >> 25 & 127, visplat(SCIFI_BANK_LINKS));
    const vint two = viselect(has_second, vimin(later >> 25 & 127, visplat(SCIFI_BANK_LINKS)), one);
    const vmask loose = vieq(connected >> one & connected >> two & 1, visplat(0));
    sound &= !vany(vand(has_first, vor(loose, vor(vilt(one, before), vilt(two, one)))));
  }
  return sound;
}

/* Sets `first_entry` for each bank and one more, giving none to those that cannot be decoded. */
DEVICE int check_banks(const Args *a, Block *block, const RawBank *banks, int n_banks,
                       uint32_t *first_entry) {
  uint32_t *copies = SCRATCH(block, uint32_t, SCIFI_MAX_BANKS + 1);
  FOR_ITEMS(row, SCIFI_MAX_BANKS + 1) copies[row] = 0;
  block_sync();
  FOR_ITEMS(b, n_banks) {
    if (banks[b].size > 0) atomic_add(&copies[scifi_bank_row(a->geometry, banks[b].source)], 1);
  }
  block_sync();
  FOR_ITEMS(b, n_banks + 1) {
    first_entry[b] = 0;
    if (b == n_banks || banks[b].size == 0) continue;
    const int n_words = bank_words(a, &banks[b]);
    if (n_words >= 0 && copies[scifi_bank_row(a->geometry, banks[b].source)] == 1 &&
        has_sound_links(a, &banks[b], n_words))
      first_entry[b] = (uint32_t)n_words;
    else
      flag_event(block, FLAG_BAD_BANK);
  }
  return (int)block_scan(first_entry, first_entry, n_banks + 1);
}

/* Puts each hit's position in its row, as `lhcbid`. */
HOT void place_hits(const SciFiGeometry *geometry, const Unsorted *list, const SciFiHits *hits) {
  FOR_ITEMS(i, *list->count) {
    const uint32_t position = (uint32_t)list->position[i], where = (uint32_t)list->where[i];
    if (position == NO_POSITION) continue;
    const uint32_t *rows = &list->sipm_hits[where >> 16], before = where & 0xFFFF;
    const bool forwards = geometry->mats[scifi_mat_slot(position / 2)].dx_du > 0;
    hits->lhcbid[forwards ? rows[0] + before : rows[1] - 1 - before] = (int32_t)position;
  }
  block_sync();
}

/* Turns positions into ids and x: scifi_channel_u() and SciFiMat, for a hit in each lane. */
HOT void locate_hits(const SciFiGeometry *geometry, const SciFiHits *hits, int n_hits) {
  FOR_LANES(i, n_hits) {
    const vmask live = vfirst(n_hits - i);
    const vint position = viload(hits->lhcbid + i, live), channel_id = position >> 1;
    const vint index = vimax(channel_id - SCIFI_FIRST_CHANNEL, visplat(0));
    const vint mat = (index >> 9) * (int)(sizeof(SciFiMat) / sizeof(float));
    vfloat line[4], pitch[4];
    vgather4(&geometry->mats[0].x0, mat, line);
    vgather4(&geometry->mats[0].half_pitch, mat, pitch);
    const vmask second_die = vine(index & SCIFI_DIE_CHANNELS, visplat(0));
    const vfloat in_sipm =
        vfma(vto_float((position & 0xFF) + 1), pitch[0], vselect(second_die, pitch[1], vsplat(0)));
    vfloat x = vfma(vfma(vto_float(index >> 7 & 3), pitch[2], in_sipm), line[1], line[0]);
    if (geometry->has_x_shifts) x += vgather(geometry->x_shift, index, live);
    vstore(hits->x + i, x, live);
    vistore(hits->lhcbid + i, channel_id + SCIFI_LHCBID_TAG, live);
  }
}

/* Words and hits are about equal in number; this leaves room for very many wide clusters. */
DEVICE void count_room(const Args *a, Block *block) {
  const RawBank *banks = a->raw.banks + a->raw.first[block->event];
  const int n_banks = (int)(a->raw.first[block->event + 1] - a->raw.first[block->event]);
  int bytes = 0;
  FOR_ITEMS(b, n_banks) bytes = min_int(bytes + banks[b].size, 2 * a->max_hits);
  bytes = block_sum(viselect(vfirst(1), visplat(bytes), visplat(0)));
  if (thread_index() == 0)
    COUNTS(a->hits, block->event)
    [0] = (uint32_t)min_int(min_int(bytes, 2 * a->max_hits) * 3 / 4 + 512, a->max_hits);
}
KERNEL(count_room, 64, 1)

DEVICE void decode(const Args *a, Block *block) {
  const RawBank *banks = a->raw.banks + a->raw.first[block->event];
  const int n_banks = (int)(a->raw.first[block->event + 1] - a->raw.first[block->event]);
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  uint32_t *first_entry = SCRATCH(block, uint32_t, n_banks + 1);
  const int n_words = check_banks(a, block, banks, n_banks, first_entry);
  Unsorted list;
  list.capacity = n_words + (int)hits.rows;
  list.count = SCRATCH(block, uint32_t, 1);
  list.sipm_hits = SCRATCH(block, uint32_t, SIPM_PLACES + 1);
  list.position = SCRATCH(block, int32_t, list.capacity);
  list.where = SCRATCH(block, int32_t, list.capacity);
  FOR_ITEMS(place, SIPM_PLACES + 1) list.sipm_hits[place] = 0;
  if (thread_index() == 0) *list.count = (uint32_t)n_words;
  block_sync();
  FOR_ITEMS(b, n_banks) {
    read_bank(a, &banks[b], (int)(first_entry[b + 1] - first_entry[b]), &list, (int)first_entry[b]);
  }
  const uint32_t n_hits = block_scan(list.sipm_hits, list.sipm_hits, SIPM_PLACES + 1);
  const bool fits = n_hits <= hits.rows && *list.count <= (uint32_t)list.capacity;
  FOR_ITEMS(group, SCIFI_HIT_GROUPS) {
    const uint32_t *rows = list.sipm_hits + (size_t)group * SCIFI_HALF_LAYER_SIPMS;
    hits.counts[group] = fits ? rows[SCIFI_HALF_LAYER_SIPMS] - rows[0] : 0;
  }
  if (!fits) {
    flag_event(block, FLAG_OVERSIZED);
    return;
  }
  place_hits(a->geometry, &list, &hits);
  locate_hits(a->geometry, &hits, (int)n_hits);
}
KERNEL(decode, 256, 47)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_room, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, decode, a);
  compact_rows(step, &a->hits);
}
