/* Part of tracking.c: modules that are dead, masked, or left out for a fault.
 *
 * All of these give no hits, so the event itself names them. A sound module that is empty may pass
 * for one: no particle crossed it, so no track is changed by that.
 *
 *     +x   | | . . . | |      A track that points at a silent module has not missed it, and seeds
 *     -x   | | | | | | |      are made in any three working modules in a row on one side. So
 *                             every module is still the middle one once, and the outer one once.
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

/* A module on each side, or a number past the last. */
typedef struct {
  int even, odd;
} ModulePair;

HOT ModulePair next_modules(uint64_t silent, ModulePair pair) {
  const ModulePair next = {next_working(silent, pair.even), next_working(silent, pair.odd)};
  return next;
}

/* Those of the seeds whose third hits are in this station. A silent side of it makes none. */
HOT ModulePair middle_modules(uint64_t silent, int station) {
  const int even = 2 * station, odd = even + 1;
  const ModulePair pair = {silent >> even & 1 ? VELO_MODULES : even,
                           silent >> odd & 1 ? VELO_MODULES + 1 : odd};
  return next_modules(silent, pair);
}

/* Whether a side makes its first seeds here: its outer module is the last that works. */
HOT bool has_first_seeds(uint64_t silent, int station) {
  const ModulePair outer = next_modules(silent, middle_modules(silent, station));
  const ModulePair beyond = next_modules(silent, outer);
  return (outer.even < VELO_MODULES && beyond.even >= VELO_MODULES) ||
         (outer.odd < VELO_MODULES && beyond.odd >= VELO_MODULES);
}

enum { EVEN_SIDE = 1, ODD_SIDE = 2, BOTH_SIDES = 3 };

/* The hits on some sides of a station. The range of slots is the whole station's. */
typedef struct {
  int station, sides;
  int first_slot, n_slots, first_odd_row;
} Layer;

/* Two modules of one station make one layer. Else each is a layer. */
HOT int count_layers(ModulePair pair) { return pair.even + 1 == pair.odd ? 1 : 2; }

/* One that lies past the last station has no sides. */
HOT Layer layer_of(VeloHits hits, ModulePair pair, int which) {
  const int station = (which ? pair.odd : pair.even) / 2;
  Layer layer = {station, 0, 0, 0, 0};
  if (station >= VELO_STATIONS) return layer;
  layer.sides = count_layers(pair) == 1 ? BOTH_SIDES : EVEN_SIDE << which;
  layer.first_slot = station_start(hits, station);
  layer.n_slots = station_hits(hits, station);
  layer.first_odd_row = GROUP_START(hits, 2 * station + 1);
  return layer;
}

/* The first station after a layer in which all its sides have had a working module. */
HOT int station_beyond(uint64_t silent, Layer layer) {
  const int even = layer.sides & EVEN_SIDE ? next_working(silent, 2 * layer.station) : 0;
  const int odd = layer.sides & ODD_SIDE ? next_working(silent, 2 * layer.station + 1) : 0;
  return max_int(even, odd) / 2;
}
