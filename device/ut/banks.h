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

HOT int lane_strips(const uint8_t *payload, int lane) {
  return payload[lane < 4 ? lane + 4 : lane - 4];
}

HOT int strip_offset(int lane, int i) {
  return LINE_SIZE * (i / 2 + 1) - 4 * (lane + 1) + 2 * (i % 2);
}

/* Of a bank of version 4. A lane that overflowed, is not connected or runs past the bank's end is
 * left out, and sets the bit of its FaultCause in `*faults`. */
HOT int usable_strips(const uint8_t *payload, int size, const uint16_t *sectors, int lane,
                      uint32_t *faults) {
  const int n = size < MIN_STRIP_BANK_SIZE ? 0 : lane_strips(payload, lane);
  if (n == 0 || (n != LANE_OVERFLOW && sectors[lane] != UT_NO_SECTOR &&
                 strip_offset(lane, n - 1) + 2 <= size))
    return n;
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
    for (int lane = 0; lane < UT_BOARD_LANES; lane++)
      total += usable_strips(payload, bank.size, geometry->lane_sector[board], lane, faults);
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

/* Joins each run of neighbouring strips into a cluster at their centre of charge, and returns the
 * number of clusters. */
DEVICE int cluster_strips(const uint8_t *payload, int size, const uint16_t *sectors,
                          uint32_t skipped, bool drop_long_runs, int32_t *clusters) {
  int count = 0;
  for (int lane = 0; lane < UT_BOARD_LANES; lane++) {
    uint32_t known_faults = 0;
    const int n =
        skipped >> lane & 1 ? 0 : usable_strips(payload, size, sectors, lane, &known_faults);
    for (int i = 0; i < n;) {
      const uint32_t first = load_u16(payload + strip_offset(lane, i)) >> 5 & (UT_STRIPS - 1);
      uint32_t length = 0, charge = 0, moment = 0;
      for (; i < n; i++, length++) {
        const uint32_t word = load_u16(payload + strip_offset(lane, i));
        if ((word >> 5 & (UT_STRIPS - 1)) != first + length) break;
        const uint32_t own = length < MAX_RUN_STRIPS ? word & 31 : 0;
        charge += own;
        moment += own * length;
      }
      if (charge == 0 || (drop_long_runs && length > MAX_RUN_STRIPS)) continue;
      const uint32_t position = (first << FRACTION_BITS) + (moment << FRACTION_BITS) / charge;
      clusters[count++] = sectors[lane] << SECTOR_SHIFT | FROM_STRIPS | (int32_t)position;
    }
  }
  return count;
}
