/* Decodes UT banks of versions 3 and 4 into hits, binned in x.
 *
 * Each bank is read into clusters of one word (banks.h). A counting sort puts the words into their
 * bins, in the order of the input, and only then are they turned into positions.
 *
 * An impossible word, a noisy lane or a bank with an impossible header is left out, and degrades
 * the event. */
#include "device/model/channel_masks.h"
#include "device/portable/lookup.h"
#include "device/ut/banks.h"
#include "device/ut/bins.h"

#define ALGORITHM ut_decode
#define HELP "Decodes the UT's banks into hits."
#define SIGNATURE                                                                           \
  BANKS(RAW_UT, raw)                                                                        \
  OUTPUT(UtHits, hits, "the hits")                                                          \
  CONDITION(UtGeometry, geometry)                                                           \
  CONDITION(ChannelMasks, masks)                                                            \
  HISTOGRAM(by_source, UT_MAX_BOARDS, 0, UT_MAX_BOARDS, "clusters or strips of each board") \
  PROPERTY(int, noisy_words, 100, 0, 65535, "",                                             \
           "a bank this far over its due loses its busiest lanes")                          \
  PROPERTY(int, max_hits, 40000, 0, 65000, "",                                              \
           "an event with more clusters (in version 4, strips) is flagged and has no hits") \
  PROPERTY(bool, drop_long_runs, true, 0, 1, "",                                            \
           "version 4: drop a run of over 128 strips, rather than keep its first 128")
#include "stream/declare.h"

enum { LAYER_SHIFT = 18 }; /* in an LHCbID */

typedef struct {
  const RawBank *banks;
  int count;
} EventBanks;

HOT EventBanks event_banks(const Args *a, uint32_t event) {
  const EventBanks own = {a->raw.banks + a->raw.first[event],
                          (int)(a->raw.first[event + 1] - a->raw.first[event])};
  return own;
}

HOT void degrade(const Block *block, int bank, uint32_t faults) {
  for (int cause = 0; faults >> cause; cause++)
    if (faults >> cause & 1) degrade_event(block, RAW_UT, bank, (FaultCause)cause);
}

/* Sets the room that each bank needs, and returns the limit for a bank. One with more room is
 * noisy. */
DEVICE int measure_banks(const Args *a, const Block *block, bool counts_words, uint32_t *room) {
  const EventBanks own = event_banks(a, block->event);
  FOR_ITEMS(b, own.count) {
    uint32_t faults = 0;
    const int n = bank_capacity(a->geometry, a->raw.bytes, own.banks[b], &faults);
    degrade(block, b, n == IMPOSSIBLE ? 1U << FAULT_IMPOSSIBLE_BANK : faults);
    room[b] = (uint32_t)max_int(n, 0);
    if (counts_words && n > 0)
      histogram_add_count(a->by_source, (int)ut_board(own.banks[b].source), n);
  }
  const int limit = noise_limit(room, own.count, a->noisy_words);
  FOR_ITEMS(b, own.count) room[b] = (uint32_t)min_int((int)room[b], limit + 1);
  return limit;
}

DEVICE void count_room(const Args *a, Block *block) {
  const int n_banks = event_banks(a, block->event).count;
  uint32_t *of_bank = SCRATCH(block, uint32_t, n_banks);
  prefetch_banks(a->raw, block->event, CACHE_LINE);
  measure_banks(a, block, true, of_bank);
  int room = 0;
  FOR_ITEMS(b, n_banks) room = min_int(room + (int)of_bank[b], a->max_hits + 1);
  room = block_sum(viselect(vfirst(1), visplat(room), visplat(0)));
  if (room > a->max_hits)
    flag_event(block, FLAG_OVERSIZED);
  else if (thread_index() == 0)
    *COUNTS(a->hits, block->event) = (uint32_t)room;
}
KERNEL(count_room, 64, 2)

/* Returns the number of clusters. A noisy bank loses the lanes that have more than their share of
 * the limit. */
HOT int read_bank(const Args *a, RawBank bank, int room, int limit, int32_t *clusters,
                  uint32_t *faults) {
  const uint8_t *payload = a->raw.bytes + bank.offset;
  const uint16_t *sectors = a->geometry->lane_sector[ut_board(bank.source)];
  const uint32_t noisy =
      room > limit ? busy_lanes(payload, bank.version, limit / UT_BOARD_LANES) : 0;
  if (noisy) *faults |= 1U << FAULT_NOISY;
  if (bank.version == STRIP_VERSION)
    return cluster_strips(payload, bank.size, sectors, noisy, a->drop_long_runs, clusters);
  return read_clusters(payload, sectors, noisy, clusters, faults);
}

DEVICE void read_banks(const Args *a, Block *block, int32_t *clusters) {
  const EventBanks own = event_banks(a, block->event);
  uint32_t *first = SCRATCH(block, uint32_t, own.count + 1);
  Claims *claims = SCRATCH(block, Claims, UT_MAX_BOARDS);
  FOR_ITEMS(board, UT_MAX_BOARDS) claims[board].plain = claims[board].in_error = 0;
  const int limit = measure_banks(a, block, false, first);
  FOR_ITEMS(b, own.count)
    if (first[b] > 0)
      add_claim(&claims[ut_board(own.banks[b].source)], own.banks[b].type == UT_ERROR_TYPE);
  if (thread_index() == 0) first[own.count] = 0;
  block_scan(first, first, own.count + 1);
  FOR_ITEMS(b, own.count) {
    const RawBank bank = own.banks[b];
    const int room = (int)(first[b + 1] - first[b]);
    if (room == 0) continue;
    const bool holds = claim_holds(claims[ut_board(bank.source)], bank.type == UT_ERROR_TYPE);
    uint32_t faults = holds ? 0 : 1U << FAULT_IMPOSSIBLE_BANK;
    const int count = holds ? read_bank(a, bank, room, limit, clusters + first[b], &faults) : 0;
    for (int i = count; i < room; i++) clusters[first[b] + i] = NO_CLUSTER;
    degrade(block, b, faults);
  }
  block_sync();
}

/* A cluster's place across its layer, from the first four members of its UtStrips. */
typedef struct {
  vint sector, index; /* the latter counts floats */
  vint lhcbid;
  vfloat t, x, half_length;
} Strip;

HOT Strip locate(const UtGeometry *geometry, vint cluster) {
  Strip strip;
  strip.sector = vimax(cluster >> (int)SECTOR_SHIFT, visplat(0));
  strip.index = strip.sector * (int)(sizeof(UtStrips) / sizeof(float));
  vfloat across[4];
  vgather4(&geometry->strips[0].x, strip.index, across);
  const vint first_id = vbits(across[2]), position = cluster & (FROM_STRIPS - 1);
  const vint from_strips = cluster >> (int)POSITION_BITS & 1;
  const vint rounded = position + (from_strips << (FRACTION_BITS - 1));
  const vfloat t = vto_float(position) * (1.0f / (1 << FRACTION_BITS));
  strip.lhcbid = (first_id & ~1) + (rounded >> (int)FRACTION_BITS);
  strip.t = vselect(vine(first_id & from_strips, visplat(0)), (float)UT_STRIPS - t, t);
  strip.x = vfma(strip.t, across[1], across[0]);
  strip.half_length = across[3];
  return strip;
}

/* Gives each cluster its group, and UT_HIT_GROUPS for none. */
HOT void find_groups(const Args *a, const int32_t *clusters, int n, int32_t *groups) {
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const vint cluster = viload(clusters + i, live);
    const Strip strip = locate(a->geometry, cluster);
    const vint layer = strip.lhcbid >> (int)LAYER_SHIFT & (UT_LAYERS - 1);
    const vint group = layer * (int)UT_LAYER_BINS + bin_of_x(strip.x);
    vmask none = vieq(cluster, visplat(NO_CLUSTER));
    if (has_masks(a->masks, MASKED_UT))
      none = vor(none, is_masked(a->masks, MASKED_UT, strip.lhcbid, live));
    vistore(groups + i, viselect(none, visplat(UT_HIT_GROUPS), group), live);
  }
  block_sync();
}

/* Sorts the clusters by group, keeping their order within one, and sets the groups' counts.
 * Returns the number that are in a group. */
DEVICE int sort_clusters(Block *block, const int32_t *clusters, const int32_t *groups, int n,
                         uint32_t *counts, int32_t *sorted) {
  uint32_t *first = SCRATCH(block, uint32_t, UT_HIT_GROUPS + 2);
  uint32_t *arrival = SCRATCH(block, uint32_t, n);
  FOR_ITEMS(g, UT_HIT_GROUPS + 2) first[g] = 0;
  block_sync();
  FOR_ITEMS(i, n) arrival[i] = atomic_add(&first[groups[i]], 1);
  block_sync();
  FOR_ITEMS(g, UT_HIT_GROUPS) counts[g] = first[g];
  block_scan(first, first, UT_HIT_GROUPS + 2);
  if (block_threads() > 1) { /* threads arrive in any order, so each cluster counts those before */
    int32_t *members = SCRATCH(block, int32_t, n);
    FOR_ITEMS(i, n) members[first[groups[i]] + arrival[i]] = i;
    block_sync();
    FOR_ITEMS(i, n) {
      if (groups[i] == UT_HIT_GROUPS) continue;
      uint32_t before = 0;
      for (uint32_t m = first[groups[i]]; m < first[groups[i] + 1]; m++) before += members[m] < i;
      sorted[first[groups[i]] + before] = clusters[i];
    }
  } else {
    FOR_ITEMS(i, n) sorted[first[groups[i]] + arrival[i]] = clusters[i];
  }
  block_sync();
  return (int)first[UT_HIT_GROUPS];
}

DEVICE void decode(const Args *a, Block *block) {
  const UtHits hits = OF_EVENT(UtHits, a->hits, block->event);
  const int room = (int)hits.rows;
  if (room == 0) return;
  int32_t *clusters = SCRATCH(block, int32_t, room), *groups = SCRATCH(block, int32_t, room);
  prefetch_table(block, a->geometry->strips, sizeof a->geometry->strips);
  read_banks(a, block, clusters);
  find_groups(a, clusters, room, groups);
  const int n = sort_clusters(block, clusters, groups, room, hits.counts, hits.lhcbid);
  FOR_LANES(i, n) {
    const vmask live = vfirst(n - i);
    const Strip strip = locate(a->geometry, viload(hits.lhcbid + i, live));
    vfloat along[4];
    vgather4(&a->geometry->strips[0].y, strip.index, along);
    vstore(hits.x + i, strip.x, live);
    vstore(hits.y + i, vfma(strip.t, along[1], along[0]), live);
    vstore(hits.z + i, vfma(strip.t, along[3], along[2]), live);
    vstore(hits.half_length + i, strip.half_length, live);
    vistore(hits.lhcbid + i, strip.lhcbid, live);
    vstore_u16(hits.sector + i, strip.sector, live);
  }
}
KERNEL(decode, 192, 33)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_room, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, decode, a);
  compact_rows(step, &a->hits);
}
