/* Which long tracks the muon stations can speak for.
 *
 * The stations have a hole for the beam pipe and a gap between their halves, and are narrower than
 * the fan that the magnet makes. A muon that goes there leaves no hits, so that their absence says
 * nothing against it. The stations are projective, and a muon needs hits in the first two, so only
 * those are looked at. */
#include "device/model/flight.h"
#include "device/model/muon.h"

#define ALGORITHM muon_acceptance
#define HELP "Says which long tracks point at the chambers of M2 and M3."
#define SIGNATURE                                                                                 \
  INPUT(LongTracks, tracks, "the tracks")                                                         \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                          \
  CONDITION(MuonGeometry, geometry)                                                               \
  OUTPUT(MuonAcceptance, acceptance, "a row for each track")                                      \
  PROPERTY(float, margin_mm, 15, 0, 1e3f, "mm", "how far inside an edge a fast track must point") \
  PROPERTY(float, margin_mev_mm, 2.5e5f, 0, 1e7f, "MeV mm", "over p, added for scattering")
#include "stream/declare.h"

enum { STATIONS_NEEDED = 2 };

/* The half sizes of a station, of its hole, and of the gap at x = 0. */
typedef struct {
  float z, gap_x, hole_x, hole_y, edge_x, edge_y;
} Outline;

HOT const MuonTile *pad_at(const MuonGeometry *muon, const MuonGrid *pads, uint32_t column,
                           uint32_t row) {
  return &muon->tiles[muon_tile_index(pads, 0, column, row)];
}

HOT Outline outline_of(const MuonGeometry *muon, int station) {
  const MuonGrid *inner = &muon->grids[MUON_PADS][(ptrdiff_t)station * MUON_REGIONS];
  const MuonGrid *outer = inner + MUON_REGIONS - 1;
  const MuonTile *beside = pad_at(muon, inner, inner->columns, 0);
  const MuonTile *above = pad_at(muon, inner, 0, inner->rows);
  const MuonTile *corner = pad_at(muon, outer, 2 * outer->columns - 1, 2 * outer->rows - 1);
  const Outline outline = {muon->station_z[station], above->x - above->dx,
                           beside->x - beside->dx,   above->y - above->dy,
                           corner->x + corner->dx,   corner->y + corner->dy};
  return outline;
}

HOT vmask crosses(Outline station, const Flight *flight, vfloat margin) {
  const vfloat x = vabs(flight_x(flight, station.z)), y = vabs(flight_y(flight, station.z));
  const vfloat from_hole = vmax(x - station.hole_x, y - station.hole_y);
  const vfloat from_edge = vmin(vmin(station.edge_x - x, station.edge_y - y), x - station.gap_x);
  return vgt(vmin(from_hole, from_edge), margin);
}

DEVICE void point_at_stations(const Args *a, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const MuonAcceptance out = OF_EVENT(MuonAcceptance, a->acceptance, block->event);
  const Outline outlines[STATIONS_NEEDED] = {outline_of(a->geometry, 0),
                                             outline_of(a->geometry, 1)};
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst((int)tracks.rows - t);
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    const vfloat margin = vsqrt(vnorm2(vsplat(a->margin_mm), a->margin_mev_mm / flight.p));
    const vmask inside =
        vand(crosses(outlines[0], &flight, margin), crosses(outlines[1], &flight, margin));
    vstore_u8(out.misses_stations + t, viselect(inside, visplat(0), visplat(1)), valid);
  }
}
KERNEL(point_at_stations, 64, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->acceptance, &a->tracks);
  LAUNCH(step, point_at_stations, a);
}
