/* Cone jets of long tracks and neutral clusters.
 *
 * The hardest particle that is left starts a cone. The cone moves once, to the centre of its
 * transverse momentum, and then takes its particles away. Sums are in whole MeV, so that their
 * order does not matter. */
#include "device/fit/kinematics.h"
#include "device/model/calo.h"
#include "device/model/flight.h"

#define ALGORITHM cone_jets
#define HELP "Finds cone jets of long tracks and neutral calorimeter clusters."
#define SIGNATURE                                                                           \
  INPUT(LongTracks, tracks, "the charged particles")                                        \
  INPUT(VeloStates, velo_states, "those that the tracks were made from")                    \
  INPUT(EcalClusters, clusters, "the clusters")                                             \
  INPUT(ClusterMatches, matches, "which of the clusters are neutral")                       \
  OUTPUT(Jets, jets, "the jets, in order of their hardest particle")                        \
  SAME_ROWS(matches, clusters)                                                              \
  ANY_ROWS(matches.track)                                                                   \
  PROPERTY(float, radius, 0.5, 0.05, 1.5, "", "of a cone, in eta and phi")                  \
  PROPERTY(float, min_seed_pt_mev, 1500, 1, 1e6, "MeV", "of a particle that starts a cone") \
  PROPERTY(float, min_pt_mev, 5000, 0, 1e7, "MeV", "of a jet")                              \
  PROPERTY(float, max_ghost_score, 0.5, 0, 1, "", "of a track")                             \
  PROPERTY(int, max_jets, 64, 1, 1000, "", "an event with more is flagged")
#include "stream/declare.h"

/* A particle counts for at most this, and less if the sums could otherwise overflow. */
#define MAX_PARTICLE_PT_MEV 1e6f
#define MAX_SUM_MEV 1e9f

/* Tracks, then clusters. One that is left out, or taken by a cone, has no pt. */
typedef struct {
  float *pt, *eta, *phi;
  int n_tracks, count;
} Particles;

DEVICE Particles collect_particles(const Args *a, Block *block) {
  const LongTracks tracks = OF_EVENT(LongTracks, a->tracks, block->event);
  const VeloStates velo = OF_EVENT(VeloStates, a->velo_states, block->event);
  const EcalClusters clusters = OF_EVENT(EcalClusters, a->clusters, block->event);
  const ClusterMatches matches = OF_EVENT(ClusterMatches, a->matches, block->event);
  const int count = (int)(tracks.rows + clusters.rows);
  const Particles all = {SCRATCH(block, float, count), SCRATCH(block, float, count),
                         SCRATCH(block, float, count), (int)tracks.rows, count};
  const float most = min_float(MAX_PARTICLE_PT_MEV, MAX_SUM_MEV / (float)(count + 1));
  FOR_LANES(t, tracks.rows) {
    const vmask valid = vfirst(tracks.rows - t);
    const Flight flight = load_flight(&tracks, &velo, t, valid);
    const vfloat tx = vgather(velo.tx, flight.velo_track, valid);
    const vfloat ty = vgather(velo.ty, flight.velo_track, valid);
    const vmask real = vle(vload(tracks.ghost_score + t, valid), vsplat(a->max_ghost_score));
    vstore(all.pt + t, vselect(real, vclamp(flight.p * sine_to_beam(tx, ty), 0, most), vsplat(0)),
           valid);
    vstore(all.eta + t, pseudorapidity(vsplat(1), vsqrt(vnorm2(tx, ty))), valid);
    vstore(all.phi + t, vatan2(ty, tx), valid);
  }
  FOR_LANES(c, clusters.rows) {
    const vmask valid = vfirst(clusters.rows - c);
    const vmask neutral =
        vieq(viload(matches.track + c, vfirst(matches.rows - c)), visplat(NO_TRACK));
    const int row = all.n_tracks + c;
    vstore(all.pt + row, vclamp(vload(clusters.total_et + c, vand(valid, neutral)), 0, most),
           valid);
    vstore(all.eta + row, vload(clusters.eta + c, valid), valid);
    vstore(all.phi + row, vload(clusters.phi + c, valid), valid);
  }
  block_sync();
  return all;
}

/* Returns -1 if none is hard enough. */
HOT int find_seed(const Args *a, const Particles *all) {
  vfloat hardest = vsplat(a->min_seed_pt_mev);
  vint seed = visplat(-1);
  FOR_LANES(p, all->count) {
    const vfloat pt = vload(all->pt + p, vfirst(all->count - p));
    seed = viselect(vgt(pt, hardest), viota(p), seed);
    hardest = vmax(pt, hardest);
  }
  return block_arg_min(-hardest, seed);
}

HOT vfloat wrap_phi(vfloat phi) {
  return vselect(vgt(phi, vsplat(PI)), phi - 2 * PI,
                 vselect(vlt(phi, vsplat(-PI)), phi + 2 * PI, phi));
}

typedef struct {
  float pt, eta, phi;
  int n_tracks, n_clusters;
} Cone;

/* The seed always belongs, so that every cone takes at least one particle. */
HOT Cone fill_cone(const Args *a, const Particles *all, int seed, float eta, float phi, bool take) {
  vint pt_sum = visplat(0), eta_sum = pt_sum, phi_sum = pt_sum, n_tracks = pt_sum, n_all = pt_sum;
  block_sync();
  FOR_LANES(p, all->count) {
    const vmask valid = vfirst(all->count - p);
    const vfloat d_eta = vload(all->eta + p, valid) - eta;
    const vfloat d_phi = wrap_phi(vload(all->phi + p, valid) - phi);
    const vmask inside =
        vor(vlt(vnorm2(d_eta, d_phi), vsplat(square(a->radius))), vieq(viota(p), visplat(seed)));
    const vfloat pt = vload(all->pt + p, vand(valid, inside));
    const vint counted = viselect(vgt(pt, vsplat(0)), visplat(1), visplat(0));
    pt_sum += vto_int(pt + 0.5f);
    eta_sum += vto_int(pt * d_eta);
    phi_sum += vto_int(pt * d_phi);
    n_tracks += viselect(vfirst(all->n_tracks - p), counted, visplat(0));
    n_all += counted;
    if (take) vstore(all->pt + p, vsplat(0), vand(valid, inside));
  }
  Cone cone;
  cone.pt = (float)block_sum(pt_sum);
  cone.eta = eta + (float)block_sum(eta_sum) / cone.pt;
  const vfloat centre = wrap_phi(vsplat(phi + (float)block_sum(phi_sum) / cone.pt));
  cone.phi = LANE(centre, 0);
  cone.n_tracks = take ? block_sum(n_tracks) : 0;
  cone.n_clusters = take ? block_sum(n_all) - cone.n_tracks : 0;
  return cone;
}

DEVICE void find_jets(const Args *a, Block *block) {
  const Jets jets = OF_EVENT(Jets, a->jets, block->event);
  const Particles all = collect_particles(a, block);
  int count = 0;
  for (int seed = find_seed(a, &all); seed >= 0; seed = find_seed(a, &all)) {
    const Cone first = fill_cone(a, &all, seed, all.eta[seed], all.phi[seed], false);
    const Cone jet = fill_cone(a, &all, seed, first.eta, first.phi, true);
    if (jet.pt < a->min_pt_mev) continue;
    if (count == a->max_jets) {
      flag_event(block, FLAG_OVERSIZED);
      return;
    }
    if (thread_index() == 0) {
      jets.pt[count] = jet.pt;
      jets.eta[count] = jet.eta;
      jets.phi[count] = jet.phi;
      jets.n_tracks[count] = (uint16_t)jet.n_tracks;
      jets.n_clusters[count] = (uint16_t)jet.n_clusters;
    }
    count++;
  }
  if (thread_index() == 0) *jets.counts = count;
}
KERNEL(find_jets, 64, 4)

HOST void run(Step *step, Args *a) {
  const Capacity capacity = {0, 1, (uint32_t)a->max_jets};
  reserve_rows(step, &a->jets, &a->tracks, capacity);
  LAUNCH(step, find_jets, a);
  compact_rows(step, &a->jets);
}
