/* Decodes SciFi banks of versions 4 to 8 into hits in order of x.
 *
 * No sort is needed. The geometry cuts each half layer into stretches, whose hits come out of a
 * bank in order, forwards or backwards. Most banks are one stretch; in the others each SiPM is one.
 *
 * 1. A thread reads each bank into clusters (clusters.h), and counts the hits of its stretches.
 * 2. A running sum over the stretches, in order of x, gives each its rows.
 * 3. The thread copies the bank's hits there, and then all are given their x.
 *
 * A stray word, a noisy bank or one with an impossible header is left out, and degrades the event.
 */
#include "device/model/channel_masks.h"
#include "device/model/scifi.h"
#include "device/portable/bits.h"
#include "device/readout/sources.h"
#include "device/scifi/clusters.h"

#define ALGORITHM scifi_decode
#define HELP "Decodes the SciFi tracker's banks into hits."
#define SIGNATURE                                                                               \
  BANKS(RAW_SCIFI, raw)                                                                         \
  OUTPUT(SciFiHits, hits, "the hits")                                                           \
  CONDITION(SciFiGeometry, geometry)                                                            \
  CONDITION(ChannelMasks, masks)                                                                \
  HISTOGRAM(by_source, SCIFI_MAX_BANKS, 0, SCIFI_MAX_BANKS, "words of each row of the cabling") \
  PROPERTY(int, noisy_words, 80, 0, 65535, "", "a bank this far over its due is left out")      \
  PROPERTY(int, max_hits, 60000, 0, 65000, "", "an event with more is flagged and has no hits") \
  PROPERTY(bool, v5_word_by_word, false, 0, 1, "", "read version 5 as 4: a hit for every word") \
  PROPERTY(bool, v8_marked_as_v7, false, 0, 1, "", "read version 8 with the marks of version 7")
#include "stream/declare.h"

enum { HEADER_SIZE = 4, MAX_BANK_WORDS = 743 };
enum { FIRST_VERSION = 4, FIRST_LINK_MAP_VERSION = 7, LAST_VERSION = 8 };
enum { CABLING_ROWS = SCIFI_MAX_BANKS + 1 };

/* Where a bank's clusters are, in one word:
 *
 *     bits 0-9: their number    10: some are cut into fragments    from 11: the first one's place
 */
enum { HAS_CUT_CLUSTERS = 1 << 10, SPAN_SHIFT = 11 };

/* An event's banks, and what is known of each row of the cabling. */
typedef struct {
  const RawBank *banks;
  int count;
  uint32_t *row, *first_word; /* for each bank, the latter for one more */
  uint32_t *claims;           /* for each row: the banks that name it */
  uint32_t *span;             /* for each row */
  int32_t *clusters;          /* with a vector's room before and after each bank's */
  uint32_t formats;           /* a bit for each WideFormat among this thread's banks */
} Banks;

DEVICE Banks banks_of(const Args *a, const Block *block) {
  const uint32_t *first = a->raw.first + block->event;
  const Banks banks = {
      a->raw.banks + first[0], (int)(first[1] - first[0]), NULL, NULL, NULL, NULL, NULL, 0};
  return banks;
}

DEVICE WideFormat wide_format(const Args *a, int version) {
  if (version == 4 || (version == 5 && a->v5_word_by_word)) return WIDE_AS_HITS;
  if (version == 5) return WIDE_AS_FRAGMENTS;
  return version == 7 || (version == 8 && a->v8_marked_as_v7) ? WIDE_AS_EDGES_V7 : WIDE_AS_EDGES;
}

/* The number of a bank's whole words, less the padding; or IMPOSSIBLE. */
HOT int bank_words(const Args *a, const Banks *banks, int b) {
  const RawBank *bank = &banks->banks[b];
  const bool needs_link_map = bank->version >= FIRST_LINK_MAP_VERSION;
  if (bank->version < FIRST_VERSION || bank->version > LAST_VERSION ||
      needs_link_map != (bool)a->geometry->has_link_map || bank->size < HEADER_SIZE ||
      banks->row[b] == SCIFI_NO_BANK || banks->claims[banks->row[b]] != 1)
    return IMPOSSIBLE;
  const int n = (bank->size - HEADER_SIZE) / 2;
  const int padding =
      (n > 0) & (load_u16(a->raw.bytes + bank->offset + (bank->size & ~1) - 2) == 0);
  return n - padding;
}

/* A bank of no length counts as absent. */
DEVICE void claim_rows(const Args *a, const Banks *banks) {
  FOR_LANES(row, CABLING_ROWS) {
    vistore((int32_t *)banks->claims + row, visplat(0), vall());
    vistore((int32_t *)banks->span + row, visplat(0), vall());
  }
  block_sync();
  FOR_ITEMS(b, banks->count) {
    const RawBank *bank = &banks->banks[b];
    banks->row[b] = scifi_bank_row(a->geometry, bank->source);
    atomic_add(&banks->claims[banks->row[b]], bank->size > 0);
  }
  block_sync();
}

/* Numbers the words of the sound banks, and returns how many they are. */
DEVICE int count_words(const Args *a, const Block *block, Banks *banks) {
  uint32_t *counts = banks->first_word, formats = 0;
  FOR_ITEMS(b, banks->count) {
    const int n = banks->banks[b].size > 0 ? bank_words(a, banks, b) : 0;
    if (n == IMPOSSIBLE)
      degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_BANK);
    else if (banks->banks[b].size % 2)
      degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_WORD);
    if (n > 0) histogram_add_count(a->by_source, (int)banks->row[b], n);
    counts[b] = (uint32_t)max_int(n, 0);
    formats |= 1U << wide_format(a, banks->banks[b].version);
  }
  banks->formats = formats;
  if (thread_index() == 0) counts[banks->count] = 0;
  const int limit = min_int(noise_limit(counts, banks->count, a->noisy_words), MAX_BANK_WORDS);
  if (count_above(counts, banks->count, limit) > 0) {
    FOR_ITEMS(b, banks->count) {
      if ((int)counts[b] <= limit) continue;
      degrade_event(block, RAW_SCIFI, b, FAULT_NOISY);
      counts[b] = 0;
    }
  }
  return (int)block_scan(banks->first_word, banks->first_word, banks->count + 1);
}

HOT uint32_t stretch_of(int32_t link_code) { return link_code & (SCIFI_BACKWARDS - 1); }

/* A hit's position is twice its channel id, plus 1 if it lies half a channel further. */
HOT int32_t first_position(int32_t link_code) {
  return link_code >> SCIFI_SIPM_SHIFT << CLUSTER_LINK_SHIFT;
}

APART ClusterCount read_damaged_bank(const Block *block, int b, const uint8_t *words, int n,
                                     uint32_t links, WideFormat format, int32_t *clusters,
                                     uint16_t *spare) {
  const int kept = drop_stray_words(words, n, links, clusters, spare);
  if (kept < n) degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_WORD);
  return read_word_by_word(spare, kept, format, clusters);
}

/* Reads the banks of one format into clusters, and counts the hits of each stretch. `spare` has
 * room for all the words. */
HOT void read_format(const Args *a, const Block *block, const Banks *banks, WideFormat format,
                     uint16_t *spare, uint32_t *stretch_hits) {
  FOR_ITEMS(b, banks->count) {
    const int n = (int)(banks->first_word[b + 1] - banks->first_word[b]);
    if (n == 0 || wide_format(a, banks->banks[b].version) != format) continue;
    const uint32_t row = banks->row[b], first = banks->first_word[b] + (b + 1) * LANES;
    const SciFiBank cabling = a->geometry->banks[row];
    const uint8_t *words = a->raw.bytes + banks->banks[b].offset + HEADER_SIZE;
    int32_t *clusters = banks->clusters + first;
    ClusterCount count;
    if (!read_sound_words(words, n, cabling.links, format, clusters, &count))
      count = read_damaged_bank(block, b, words, n, cabling.links, format, clusters,
                                spare + banks->first_word[b]);
    const uint32_t has_cuts = count.n_hits > count.n_clusters ? HAS_CUT_CLUSTERS : 0;
    banks->span[row] = first << SPAN_SHIFT | has_cuts | (uint32_t)count.n_clusters;
    if (cabling.code) {
      stretch_hits[stretch_of(cabling.code)] = (uint32_t)count.n_hits;
      continue;
    }
    const int32_t *codes = a->geometry->link_code[row];
    for (int i = 0; i < count.n_clusters; i++)
      stretch_hits[stretch_of(codes[cluster_link(clusters[i])])] +=
          has_cuts ? cluster_hits(clusters[i]) : 1;
  }
}

/* Each format gets its own loop. An event nearly always has just one. */
DEVICE void read_banks(const Args *a, Block *block, const Banks *banks, int n_words,
                       uint32_t *stretch_hits) {
  const size_t mark = scratch_mark(block);
  uint16_t *spare = SCRATCH(block, uint16_t, n_words);
  UNROLL for (int format = WIDE_AS_HITS; format <= WIDE_AS_EDGES_V7; format++) {
    if (banks->formats >> format & 1)
      read_format(a, block, banks, (WideFormat)format, spare, stretch_hits);
  }
  scratch_release(block, mark);
}

/* Writes a cut cluster's hits in order of x. `origin` is the position of the start of its SiPM. */
HOT void place_fragments(int32_t cluster, int32_t origin, bool backwards, int32_t *positions) {
  const int n = cluster_hits(cluster);
  for (int i = 0; i < n; i += LANES) {
    const vint k = backwards ? n - 1 - viota(i) : viota(i);
    vistore(positions + i, origin + fragment_centre(cluster, k), vfirst(n - i));
  }
}

/* Copies a bank that is one stretch. It may overwrite a vector past its last hit. */
HOT void place_stretch(const int32_t *clusters, int n, bool has_cuts, int32_t origin,
                       bool backwards, int32_t *positions) {
  for (int i = 0; i < n;) {
    const vint some = backwards ? vireverse(viload(clusters + n - i - LANES, vall()))
                                : viload(clusters + i, vall());
    vistore(positions, (vint)((vuint)some + (uint32_t)origin), vall());
    const uint32_t cut =
        has_cuts ? vmask_bits(vand(vfirst(n - i), vigt(some, visplat((1 << WIDTH_SHIFT) - 1)))) : 0;
    if (!cut) {
      i += LANES;
      positions += LANES;
      continue;
    }
    const int lane = lowest_bit(cut);
    const int32_t cluster = clusters[backwards ? n - 1 - i - lane : i + lane];
    place_fragments(cluster, origin + (cluster_link(cluster) << CLUSTER_LINK_SHIFT), backwards,
                    positions + lane);
    i += lane + 1;
    positions += lane + cluster_hits(cluster);
  }
}

/* Copies a bank in which each SiPM is a stretch. */
HOT void place_sipms(const int32_t *clusters, int n, bool has_cuts, const int32_t *codes,
                     const uint32_t *first_row, int32_t *positions) {
  for (int i = 0, done = 0, previous = 0; i < n; i++) {
    const int32_t cluster = has_cuts ? clusters[i] : (uint16_t)clusters[i];
    const int32_t code = codes[cluster_link(cluster)];
    const int n_hits = cluster_hits(cluster), backwards = (code & SCIFI_BACKWARDS) != 0;
    done &= -(code == previous); /* the hits of this SiPM so far */
    const int row =
        (int)first_row[stretch_of(code) + backwards] + (backwards ? -done - n_hits : done);
    if (n_hits == 1)
      positions[row] = first_position(code) + (cluster & CENTRE_MASK);
    else
      place_fragments(cluster, first_position(code), backwards, positions + row);
    done += n_hits;
    previous = code;
  }
}

/* Each kind of bank gets its own loop. */
HOT void place_bank(const SciFiGeometry *geometry, uint32_t row, const int32_t *clusters, int n,
                    bool has_cuts, const uint32_t *first_row, int32_t *positions) {
  const int32_t code = geometry->banks[row].code;
  int32_t *own = positions + first_row[stretch_of(code)];
  if (!code)
    place_sipms(clusters, n, has_cuts, geometry->link_code[row], first_row, positions);
  else if (code & SCIFI_BACKWARDS)
    place_stretch(clusters, n, has_cuts, first_position(code), true, own);
  else
    place_stretch(clusters, n, has_cuts, first_position(code), false, own);
}

APART void place_banks(const SciFiGeometry *geometry, const uint32_t *spans,
                       const int32_t *clusters, const uint32_t *first_row, int32_t *positions) {
  FOR_ITEMS(i, geometry->n_banks) {
    const uint32_t row = geometry->bank_order[i], span = spans[row];
    const int n = (int)(span & (HAS_CUT_CLUSTERS - 1));
    if (span & HAS_CUT_CLUSTERS)
      place_bank(geometry, row, clusters + (span >> SPAN_SHIFT), n, true, first_row, positions);
    else
      place_bank(geometry, row, clusters + (span >> SPAN_SHIFT), n, false, first_row, positions);
  }
  block_sync();
}

/* Takes the positions of masked channels out of their groups. Returns the number that are left. */
DEVICE int drop_masked_hits(const ChannelMasks *masks, int32_t *positions, uint32_t *counts) {
  int kept = 0;
  for (int group = 0, first = 0; group < SCIFI_HIT_GROUPS; group++) {
    const int n = (int)counts[group], kept_before = kept;
    FOR_LANES_TOGETHER(i, n) {
      const vmask live = vfirst(n - i);
      const vint position = viload(positions + first + i, live);
      const vmask masked =
          is_masked(masks, MASKED_SCIFI, (position >> 1) + (int)SCIFI_LHCBID_TAG, live);
      viappend(positions, position, block_append(vand(live, vnot(masked)), &kept));
    }
    block_sync();
    if (thread_index() == 0) counts[group] = (uint32_t)(kept - kept_before);
    first += n;
  }
  return kept;
}

/* Turns the positions into ids and x. */
DEVICE void locate_hits(const SciFiGeometry *geometry, const int32_t *positions, int n_hits,
                        float *hit_x, int32_t *lhcbid) {
  FOR_LANES(i, n_hits) {
    const vmask live = vfirst(n_hits - i);
    const vint position = viload(positions + i, live), channel_id = position >> 1;
    const vint channel = vimax(channel_id - SCIFI_FIRST_CHANNEL, visplat(0)), sipm = channel >> 7;
    vfloat steps[4];
    vgather4(geometry->x_steps[0], sipm & ~3, steps);
    const vfloat gap = vselect(vine(channel & SCIFI_DIE_CHANNELS, visplat(0)), steps[2], vsplat(0));
    const vfloat in_sipm = vfma(vto_float((position & 0xFF) + 1), steps[1], gap);
    vfloat x = steps[0] + vfma(vto_float(sipm & 3), steps[3], in_sipm);
    if (geometry->has_x_shifts) x += vgather(geometry->x_shift, channel, live);
    vstore(hit_x + i, x, live);
    vistore(lhcbid + i, channel_id + SCIFI_LHCBID_TAG, live);
  }
}

/* An event has slightly fewer hits than words. This leaves room for very many wide clusters. */
DEVICE void count_room(const Args *a, Block *block) {
  enum { SPARE_ROWS = 1024 };
  const Banks banks = banks_of(a, block);
  int bytes = 0;
  FOR_ITEMS(b, banks.count) bytes = min_int(bytes + banks.banks[b].size, 2 * a->max_hits);
  const int words = block_sum(viselect(vfirst(1), visplat(bytes), visplat(0))) / 2;
  if (thread_index() == 0) COUNTS(a->hits, block->event)
  [0] = (uint32_t)min_int(words + words / 4 + SPARE_ROWS, a->max_hits);
}
KERNEL(count_room, 64, 1)

DEVICE void decode(const Args *a, Block *block) {
  const SciFiGeometry *geometry = a->geometry;
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  const int n_stretches = (int)geometry->first_stretch[SCIFI_HIT_GROUPS];
  Banks banks = banks_of(a, block);
  banks.claims = SCRATCH(block, uint32_t, CABLING_ROWS);
  banks.span = SCRATCH(block, uint32_t, CABLING_ROWS);
  banks.row = SCRATCH(block, uint32_t, banks.count);
  banks.first_word = SCRATCH(block, uint32_t, banks.count + 1);
  uint32_t *first_row = SCRATCH(block, uint32_t, n_stretches + LANES);
  FOR_LANES(s, n_stretches + 1) vistore((int32_t *)first_row + s, visplat(0), vall());
  prefetch_banks(a->raw, block->event, CACHE_LINE);
  claim_rows(a, &banks);
  const int n_words = count_words(a, block, &banks);
  banks.clusters = SCRATCH(block, int32_t, n_words + (banks.count + 1) * LANES);
  prefetch_table(block, geometry->x_steps, sizeof geometry->x_steps);
  read_banks(a, block, &banks, n_words, first_row);

  int n_hits = (int)block_scan(first_row, first_row, n_stretches + 1);
  if (n_hits > (int)hits.rows) {
    flag_event(block, FLAG_OVERSIZED);
    if (thread_index() == 0) hits.counts[0] = 0;
    return;
  }
  FOR_ITEMS(group, SCIFI_HIT_GROUPS) {
    const uint32_t *stretch = geometry->first_stretch + group;
    hits.counts[group] = first_row[stretch[1]] - first_row[stretch[0]];
  }
  int32_t *positions = SCRATCH(block, int32_t, n_hits + LANES);
  place_banks(geometry, banks.span, banks.clusters, first_row, positions);
  if (has_masks(a->masks, MASKED_SCIFI))
    n_hits = drop_masked_hits(a->masks, positions, hits.counts);
  locate_hits(geometry, positions, n_hits, hits.x, hits.lhcbid);
}
KERNEL(decode, 256, 47)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_room, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, decode, a);
  compact_rows(step, &a->hits);
}
