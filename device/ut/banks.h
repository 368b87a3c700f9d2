/* Reads one UT bank into clusters.
 *
 * Version 3 is a count, 16 bits to ignore, a word for each cluster, a zero if their number is
 * odd, and charges that are not read:
 *
 *     bits 0-1: quarters of a strip    2-10: strip    11-13: lane
 *
 * Version 4 is lines of 32 bytes. The first 8 bytes of the first hold each lane's count; after
 * them each line has room for two words of each lane, from lane 5 down:
 *
 *     bits 0-4: charge    5-13: strip
 */
#pragma once

#include "device/model/ut_geometry.h"
#include "device/portable/bits.h"
#include "device/portable/lookup.h"
#include "device/readout/sources.h"

/* A cluster is one word. Its position is in 1/1024 of a strip. */
enum {
  FRACTION_BITS = 10,
  POSITION_BITS = FRACTION_BITS + 9,
  FROM_STRIPS = 1 << POSITION_BITS, /* set for version 4 */
  SECTOR_SHIFT = POSITION_BITS + 1,
  NO_CLUSTER = -1,
};

enum { CLUSTER_VERSION = 3, CLUSTER_HEADER_SIZE = 4 };
enum { STRIP_VERSION = 4, LINE_SIZE = 32, MIN_STRIP_BANK_SIZE = 24, LANE_OVERFLOW = 255 };
enum { MAX_RUN_STRIPS = 128 };

HOT int lane_strips(const uint8_t *payload, int lane) { return payload[lane ^ 4]; }

HOT int strip_offset(int lane, int i) {
  return LINE_SIZE * ((i >> 1) + 1) - 4 * (lane + 1) + 2 * (i & 1);
}

/* Of a bank of version 4. A lane that overflowed, is not connected or runs past the bank's end is
 * left out, and sets the bit of its FaultCause in `*faults`. */
HOT int usable_strips(const uint8_t *payload, int size, const uint16_t *sectors, int lane,
                      uint32_t *faults) {
  const int n = size < MIN_STRIP_BANK_SIZE ? 0 : lane_strips(payload, lane);
  const bool is_sound = (n == 0) | ((n != LANE_OVERFLOW) & (sectors[lane] != UT_NO_SECTOR) &
                                    (strip_offset(lane, n - 1) + 2 <= size));
  if (is_sound) return n;
  *faults |= 1U << (n == LANE_OVERFLOW ? FAULT_NOISY : FAULT_IMPOSSIBLE_WORD);
  return 0;
}

/* The most clusters that a bank can give, or IMPOSSIBLE if its header is. */
HOT int bank_capacity(const UtGeometry *geometry, const uint8_t *bytes, RawBank bank,
                      uint32_t *faults) {
  const uint8_t *payload = bytes + bank.offset;
  const uint32_t board = ut_board(bank.source);
  if (bank.size == 0) return 0;
  if (board >= UT_MAX_BOARDS || !geometry->board_exists[board]) return IMPOSSIBLE;
  if (bank.version == STRIP_VERSION) {
    int total = 0;
    UNROLL for (int lane = 0; lane < UT_BOARD_LANES; lane++) total +=
        usable_strips(payload, bank.size, geometry->lane_sector[board], lane, faults);
    return total;
  }
  if (bank.version != CLUSTER_VERSION || bank.size < CLUSTER_HEADER_SIZE) return IMPOSSIBLE;
  const int n = (int)load_u16(payload);
  return CLUSTER_HEADER_SIZE + 2 * (n + n % 2) <= bank.size ? n : (int)IMPOSSIBLE;
}

/* A bit for each lane that has more than `most` clusters or strips. */
DEVICE uint32_t busy_lanes(const uint8_t *payload, int version, int most) {
  uint32_t busy = 0;
  for (int lane = 0; lane < UT_BOARD_LANES; lane++) {
    int n = version == STRIP_VERSION ? lane_strips(payload, lane) : 0;
    for (size_t i = 0; version == CLUSTER_VERSION && i < load_u16(payload); i++)
      n += (int)(load_u16(payload + CLUSTER_HEADER_SIZE + 2 * i) >> 11 & 7) == lane;
    busy |= (uint32_t)(n > most) << lane;
  }
  return busy;
}

/* Of each lane's number, which is below 8. */
HOT vint sector_of_lane(const uint16_t *sectors, vint lane) {
  const vint pair = vlookup_raw((const uint8_t *)sectors, UT_BOARD_LANES / 2, lane >> 1);
  return pair >> ((lane & 1) << 4) & 0xFFFF;
}

/* Returns the number of clusters. Those of the lanes in `skipped` are left out, and so is a word
 * whose lane is not connected, which sets its bit in `*faults`. */
HOT int read_clusters(const uint8_t *payload, const uint16_t *sectors, uint32_t skipped,
                      int32_t *clusters, uint32_t *faults) {
  const int n = (int)load_u16(payload);
  int count = 0;
  for (int i = 0; i < n; i += LANES) {
    const vmask live = vfirst(n - i);
    const vint word = vload_raw_u16(payload + CLUSTER_HEADER_SIZE + 2 * (size_t)i, n - i);
    const vint lane = word >> 11 & 7, quarters = word & (4 * UT_STRIPS - 1);
    const vint sector = sector_of_lane(sectors, lane);
    const vmask connected =
        vand(vilt(lane, visplat(UT_BOARD_LANES)), vine(sector, visplat(UT_NO_SECTOR)));
    if (vany(vand(live, vnot(connected)))) *faults |= 1U << FAULT_IMPOSSIBLE_WORD;
    const Append at = {
        vand(vand(live, connected), vieq(visplat((int32_t)skipped) >> lane & 1, visplat(0))),
        count};
    viappend(clusters, (vint)((vuint)sector << (int)SECTOR_SHIFT) | quarters << (FRACTION_BITS - 2),
             at);
    count += vcount(at.keep);
  }
  return count;
}

/* Neighbouring strips of one lane. Channels are numbered with a gap between the lanes. */
typedef struct {
  uint32_t end; /* the channel after its last */
  uint32_t length, charge, moment;
} StripRun;

/* Returns whether the strip starts a new run. */
HOT bool add_strip(StripRun *run, uint32_t channel, uint32_t charge) {
  const uint32_t goes_on = -(uint32_t)(channel == run->end), before = run->length & goes_on;
  const uint32_t own = before < MAX_RUN_STRIPS ? charge : 0;
  run->end = channel + 1;
  run->length = before + 1;
  run->charge = (run->charge & goes_on) + own;
  run->moment = (run->moment & goes_on) + own * before;
  return !goes_on;
}

HOT int32_t centre_of_charge(StripRun run) {
  const uint32_t first = (run.end - run.length) % UT_STRIPS;
  const uint32_t offset = (run.moment << FRACTION_BITS) / (run.charge + (run.charge == 0));
  return (int32_t)((first << FRACTION_BITS) + offset);
}

/* Joins each run of neighbouring strips into a cluster at their centre of charge, and returns the
 * number of clusters. Lanes and runs are too short for a CPU to predict their ends. So one loop
 * takes all strips, and each writes its run so far, in a place that is kept when the next run
 * starts. */
DEVICE int cluster_strips(const uint8_t *payload, int size, const uint16_t *sectors,
                          uint32_t skipped, bool drop_long_runs, int32_t *clusters) {
  uint32_t lanes_left = 0, known_faults = 0;
  UNROLL for (int lane = 0; lane < UT_BOARD_LANES; lane++) lanes_left |=
      (uint32_t)(usable_strips(payload, size, sectors, lane, &known_faults) > 0) << lane;
  lanes_left &= ~skipped;
  const uint32_t max_length = drop_long_runs ? (uint32_t)MAX_RUN_STRIPS : (uint32_t)UT_STRIPS;
  StripRun run = {0, 0, 0, 0};
  bool is_cluster = false;
  int count = 0;
  for (int i = 0; lanes_left;) {
    const int lane = lowest_bit(lanes_left);
    const uint32_t word = load_u16(payload + strip_offset(lane, i));
    const uint32_t channel = 2 * UT_STRIPS * (uint32_t)lane + (word >> 5) % UT_STRIPS;
    count += add_strip(&run, channel, word & 31) & is_cluster;
    is_cluster = (run.charge > 0) & (run.length <= max_length);
    clusters[count] = sectors[lane] << SECTOR_SHIFT | FROM_STRIPS | centre_of_charge(run);
    const bool ends_lane = ++i == lane_strips(payload, lane);
    lanes_left &= lanes_left - ends_lane;
    i &= ends_lane - 1;
  }
  return count + is_cluster;
}
