/* Part of tracking.c: modules that are dead, masked, or left out for a fault.
 *
 * All of these give no hits, so the event itself names them. A sound module that is empty may pass
 * for one: no particle crossed it, so no track is changed by that.
 *
 *     +x   | | . . . | |      A track that points at a silent module has not missed it, and seeds
 *     -x   | | | | | | |      are made in any three working modules that follow each other on a
 * side.
 *
 * A set of modules is a word with a bit for each. Those past the last are taken to work. */
#pragma once

#include "device/portable/bits.h"
#include "device/velo/station.h"

#define EVEN_MODULES UINT64_C(0x5555555555555555)

/* Where the geometry marks a station as incomplete, a module with this many times fewer hits than
 * its partner is the missing one, and those hits are noise. */
enum { MISSING_MODULE_RATIO = 8 };

HOT int module_hits(VeloHits hits, int module) {
  return GROUP_START(hits, module + 1) - GROUP_START(hits, module);
}

HOT uint64_t find_silent_modules(const VeloGeometry *geometry, VeloHits hits) {
  uint64_t silent = 0;
  for (int m = 0; m < VELO_MODULES; m++) {
    const bool is_marked = geometry->incomplete_stations >> m / 2 & 1;
    const int noise = is_marked ? module_hits(hits, m ^ 1) / MISSING_MODULE_RATIO : 0;
    silent |= (uint64_t)(module_hits(hits, m) <= noise) << m;
  }
  return silent;
}

/* The hits in stations that have a silent module. */
HOT int count_hits_beside(uint64_t silent, VeloHits hits) {
  int count = 0;
  uint64_t stations = (silent | silent >> 1) & EVEN_MODULES;
  for (; stations; stations &= stations - 1)
    count += module_hits(hits, lowest_bit(stations)) + module_hits(hits, lowest_bit(stations) + 1);
  return count;
}

/* The next working module downstream, on the same side. */
HOT int next_working(uint64_t silent, int module) {
  return module + 2 + lowest_bit(~silent >> (module + 2) & EVEN_MODULES);
}
