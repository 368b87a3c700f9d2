/* The sizes of the clusters on tracks near the beam. Such a track crosses the sensors squarely, so
 * large clusters mean that it ionises heavily, or is several particles. The decoder keeps no
 * sizes, and the few hits in question are looked up in their banks again. */
#include "device/model/retina_shapes.h"
#include "device/model/velo.h"
#include "device/portable/math.h"
#include "device/velo/banks.h"

/* 0 for a track that was not looked at, and without retina banks of version 3 or 4. */
#define LARGE_CLUSTERS(COLUMN, ARRAY) COLUMN(int32_t, large_clusters)
TABLE(LargeClusters, LARGE_CLUSTERS, 1)

#define ALGORITHM velo_cluster_sizes
#define HELP "Counts the large clusters on each VELO track of high pseudorapidity."
#define SIGNATURE                                                                  \
  BANKS(RAW_VELO_CLUSTERS, retina)                                                 \
  INPUT(VeloHits, hits, "the hits")                                                \
  INPUT(VeloTracks, tracks, "the tracks")                                          \
  INPUT(VeloStates, states, "a row for each of them")                              \
  CONDITION(RetinaShapes, shapes)                                                  \
  OUTPUT(LargeClusters, counts, "a row for each track")                            \
  PROPERTY(float, min_eta, 5, 0.1f, 20, "", "of a forward track, to be looked at") \
  PROPERTY(int, min_pixels, 4, 1, 9, "", "of a large cluster")
#include "stream/declare.h"

#define NO_BANK UINT32_MAX

/* For each sensor, the first bank whose source names it. Few banks will be opened. */
DEVICE const uint32_t *find_banks(Block *block, RawBanks raw, int n_banks) {
  uint32_t *bank_of = SCRATCH(block, uint32_t, VELO_SENSORS);
  FOR_LANES(s, VELO_SENSORS) vistore((int32_t *)bank_of + s, visplat((int32_t)NO_BANK), vall());
  block_sync();
  FOR_ITEMS(b, n_banks) {
    const int sensor = first_sensor(raw.banks[b]);
    if (sensor >= VELO_SENSORS) continue;
    atomic_min(&bank_of[sensor], b);
    if (raw.banks[b].version == VELO_PAIRED_VERSION) atomic_min(&bank_of[sensor + 1], b);
  }
  block_sync();
  return bank_of;
}

/* The first bank that holds a sensor and has sizes, or one that has no words. */
HOT VeloBank open_bank_of(RawBanks raw, const uint32_t *bank_of, uint32_t sensor) {
  const uint32_t n_banks = raw.first[1] - raw.first[0];
  for (uint32_t b = sensor < VELO_SENSORS ? bank_of[sensor] : NO_BANK; b < n_banks; b++) {
    const VeloBank bank = open_velo_bank(raw, b);
    if (bank.sound && bank.version != VELO_OLDEST_VERSION &&
        sensor - (uint32_t)bank.sensor < (uint32_t)bank_sensors(bank))
      return bank;
  }
  const VeloBank none = {NULL, 0, 0, 0, false, false};
  return none;
}

HOT uint32_t sensor_of_id(uint32_t lhcbid) { return lhcbid >> 18 & 0xFF; }

/* The hits and their banks have left a CPU's caches, and it would wait for each in turn. */
HOT void prefetch_clusters(VeloTracks tracks, VeloHits hits, const int32_t *listed, int count,
                           RawBanks raw, const uint32_t *bank_of) {
  if (block_threads() > 1) return;
  for (int i = 0; i < count; i++) {
    for (int h = 0; h < tracks.n_hits[listed[i]]; h++) {
      const uint32_t sensor = sensor_of_id(hits.lhcbid[tracks.hits[listed[i]][h]]);
      if (sensor >= VELO_SENSORS || bank_of[sensor] == NO_BANK) continue;
      const RawBank bank = raw.banks[bank_of[sensor]];
      prefetch(raw.bytes + bank.offset);
      prefetch(raw.bytes + bank.offset + bank.size);
    }
  }
}

/* All threads of a warp call it, for one hit. */
HOT int cluster_size(const Args *a, RawBanks raw, const uint32_t *bank_of, uint32_t lhcbid) {
  const int32_t whole_pixels = 0x3FF3FC; /* the centroid in a word, less its quarters */
  const uint32_t sensor = sensor_of_id(lhcbid), column = lhcbid >> 8 & 0x3FF, row = lhcbid & 0xFF;
  const VeloBank bank = open_bank_of(raw, bank_of, sensor);
  const bool paired = bank.version == VELO_PAIRED_VERSION;
  const int32_t place = whole_pixels | paired << RETINA_SENSOR_BIT;
  const int32_t own = (int32_t)(sensor % 2 << RETINA_SENSOR_BIT | column << 12 | row << 2) & place;
  FOR_CANDIDATES(w, 0, bank.n_words) {
    const vmask valid = vfirst(bank.n_words - w);
    const vmask is_own =
        vand(valid, vieq(vload_raw(bank.words + 4 * w, valid) & place, visplat(own)));
    if (!warp_any(is_own)) continue;
    const uint32_t word = load_u32(bank.words + 4 * warp_first_item(w, is_own));
    return retina_cluster_size(a->shapes, word, sensor, bank.version);
  }
  return 0;
}

/* Lists the tracks to look at, and gives all a count of 0. */
HOT int list_tracks(const Args *a, VeloStates states, LargeClusters out, int32_t *listed) {
  const float max_slope = 2 / (portable_exp(a->min_eta) - portable_exp(-a->min_eta));
  int count = 0;
  FOR_LANES_TOGETHER(t, states.rows) {
    const vmask valid = vfirst((int)states.rows - t);
    const vfloat slope2 = vnorm2(vload(states.tx + t, valid), vload(states.ty + t, valid));
    const vmask forward = vand(valid, vieq(vload_u8(states.backward + t, valid), visplat(0)));
    const vmask wanted = vand(forward, vlt(slope2, vsplat(square(max_slope))));
    viappend(listed, viota(t), block_append(wanted, &count));
    vistore(out.large_clusters + t, visplat(0), valid);
  }
  return count;
}

DEVICE void count_large(const Args *a, Block *block) {
  const VeloTracks tracks = OF_EVENT(VeloTracks, a->tracks, block->event);
  const VeloHits hits = OF_EVENT(VeloHits, a->hits, block->event);
  const LargeClusters out = OF_EVENT(LargeClusters, a->counts, block->event);
  int32_t *listed = SCRATCH(block, int32_t, tracks.rows);
  const int count = list_tracks(a, OF_EVENT(VeloStates, a->states, block->event), out, listed);
  if (count == 0) return;
  RawBanks raw = a->retina;
  raw.first += block->event;
  raw.banks += raw.first[0];
  const uint32_t *bank_of = find_banks(block, raw, (int)(raw.first[1] - raw.first[0]));
  prefetch_clusters(tracks, hits, listed, count, raw, bank_of);
  FOR_WARPS(i, count) {
    const int t = listed[i];
    int large = 0;
    for (int h = 0; h < tracks.n_hits[t]; h++)
      large += cluster_size(a, raw, bank_of, hits.lhcbid[tracks.hits[t][h]]) >= a->min_pixels;
    if (warp_lane() == 0) out.large_clusters[t] = large;
  }
}
KERNEL(count_large, 128, 4)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->counts, &a->tracks);
  LAUNCH(step, count_large, a);
}
