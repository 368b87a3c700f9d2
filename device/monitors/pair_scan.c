/* Histograms the mass of displaced pairs against their flight, as LHCb's BuSca does. It writes no
 * event, so it can take every pair at the full rate, and a long-lived particle would show as a
 * stripe at one mass. Both axes are logarithmic, as the resolutions are. */
#include "device/fit/vertex.h"
#include "device/portable/rows.h"

/* With the masses that the scan gives the daughters, in MeV; 0 for a pair that is not chosen. */
#define PAIR_MASSES(COLUMN, ARRAY) COLUMN(float, mass)
TABLE(PairMasses, PAIR_MASSES, 1)

#define ALGORITHM pair_scan
#define HELP "Histograms the mass of chosen pairs against their flight distance."
#define SIGNATURE                                                                       \
  INPUT(Vertices, pairs, "the pairs")                                                   \
  OPTIONAL_INPUT(Selection, among, "only these are counted")                            \
  INPUT(FittedTracks, tracks, "those that the pairs are made of")                       \
  HISTOGRAM_2D(mass_by_flight, 120, 2.3, 4.7, 60, 1, 4,                                 \
               "log10 of the mass in MeV, and of the flight in mm")                     \
  OUTPUT(PairMasses, masses, "a row for each pair")                                     \
  SAME_ROWS(among, pairs)                                                               \
  ROW_NUMBERS(pairs.first, tracks)                                                      \
  ROW_NUMBERS(pairs.second, tracks)                                                     \
  PROPERTY(float, first_mass_mev, PION_MASS_MEV, 0, 1e5f, "MeV", "of the faster track") \
  PROPERTY(float, second_mass_mev, PION_MASS_MEV, 0, 1e5f, "MeV", "of the slower one")
#include "stream/declare.h"

HOT vfloat log10_of(vfloat value) { return vlog(vmax(value, vsplat(1e-3f))) * 0.4342945f; }

/* As combined_mass(), from the opening angle that the vertex has. */
HOT vfloat pair_mass(const Args *a, vfloat p1, vfloat p2, vfloat versine) {
  const vfloat rest1 = vsquare(a->first_mass_mev / p1), rest2 = vsquare(a->second_mass_mev / p2);
  const vfloat rests = vfma(rest1, rest2, rest1 + rest2);
  return vsqrt(square(a->first_mass_mev) + square(a->second_mass_mev) +
               2 * p1 * p2 * (versine + rests / (1 + vsqrt(1 + rests))));
}

DEVICE void scan(const Args *a, Block *block) {
  FOR_ROWS(at, block, a->masses) {
    const Vertices pairs = OF_EVENT(Vertices, a->pairs, at.event);
    const int v = at.first;
    const vmask chosen = are_chosen(OF_EVENT(Selection, a->among, at.event), v, at.live);
    vfloat mass = vsplat(0);
    if (vany(chosen)) {
      const float *p = OF_EVENT(FittedTracks, a->tracks, at.event).p;
      mass = pair_mass(a, vgather(p, viload(pairs.first + v, chosen), chosen),
                       vgather(p, viload(pairs.second + v, chosen), chosen),
                       vload(pairs.versine + v, chosen));
      mass = vselect(chosen, mass, vsplat(0));
      histogram_2d_add_lanes(a->mass_by_flight, log10_of(mass),
                             log10_of(vload(pairs.fd + v, chosen)), chosen);
    }
    vstore(OF_EVENT(PairMasses, a->masses, at.event).mass + v, mass, at.live);
  }
}
KERNEL(scan, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->masses, &a->pairs);
  LAUNCH_ROWS(step, scan, a, &a->masses);
}
