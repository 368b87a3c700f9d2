/* Pairs of clusters, taken as photons from the origin. A warp pairs each photon with all that
 * follow it: once to count the pairs, and once to write them. */
#include "device/fit/kinematics.h"
#include "device/model/calo.h"

#define ALGORITHM photon_pairs
#define HELP "Combines calorimeter clusters into pairs of photons."
#define SIGNATURE                                                                         \
  INPUT(EcalClusters, clusters, "the clusters")                                           \
  OPTIONAL_INPUT(ClusterMatches, matches, "if given, clusters with a track are left out") \
  CONDITION(EcalGeometry, geometry)                                                       \
  OUTPUT(PhotonPairs, pairs, "the pairs")                                                 \
  SAME_ROWS(matches, clusters)                                                            \
  ROW_NUMBERS(pairs.clusters, clusters)                                                   \
  PROPERTY(float, min_et_mev, 400, 0, 1e6, "MeV", "of each photon")                       \
  PROPERTY(float, min_seed_share, 0.7, 0, 1, "", "of each photon")                        \
  PROPERTY(float, min_mass_mev, 0, 0, 1e7, "MeV", "of the pair")                          \
  PROPERTY(float, max_mass_mev, 500, 0, 1e7, "MeV", "of the pair")                        \
  PROPERTY(int, max_pairs, 10000, 1, 1000000, "", "an event with more is flagged")
#include "stream/declare.h"

typedef struct {
  float *x, *y, *z; /* of the unit vector along each */
  float *energy;
  int32_t *cluster;
  int count;
} Photons;

DEVICE Photons select_photons(const Args *a, const EcalClusters *clusters, Block *block) {
  const ClusterMatches matches = OF_EVENT(ClusterMatches, a->matches, block->event);
  const int room = (int)clusters->rows + LANES;
  Photons photons = {SCRATCH(block, float, room),   SCRATCH(block, float, room),
                     SCRATCH(block, float, room),   SCRATCH(block, float, room),
                     SCRATCH(block, int32_t, room), 0};
  FOR_LANES_TOGETHER(c, clusters->rows) {
    const vmask valid = vfirst(clusters->rows - c), known = vfirst(matches.rows - c);
    const vmask charged = vand(known, vine(viload(matches.track + c, known), visplat(NO_TRACK)));
    const vmask hard = vgt(vload(clusters->et + c, valid), vsplat(a->min_et_mev));
    const vmask narrow = vge(vload(clusters->seed_share + c, valid), vsplat(a->min_seed_share));
    const Append at = block_append(vand(vand(hard, narrow), vnot(charged)), &photons.count);
    const vfloat x = vload(clusters->x + c, valid), y = vload(clusters->y + c, valid);
    const vfloat z = a->geometry->shower_z + a->geometry->dz_dy * y;
    const vfloat per_length = 1 / vsqrt(vfma(z, z, vnorm2(x, y)));
    vappend_padded(photons.x, x * per_length, at);
    vappend_padded(photons.y, y * per_length, at);
    vappend_padded(photons.z, z * per_length, at);
    vappend_padded(photons.energy, vload(clusters->energy + c, valid), at);
    viappend_padded(photons.cluster, viota(c), at);
  }
  block_sync();
  return photons;
}

/* E1 E2 |u1 - u2|^2, which unlike 2 E1 E2 (1 - cos) keeps its digits at small angles. */
HOT vfloat pair_mass2(const Photons *photons, int first, int second, vmask valid) {
  const vfloat dz = vload(photons->z + second, valid) - photons->z[first];
  const vfloat chord2 = vfma(dz, dz,
                             vnorm2(vload(photons->x + second, valid) - photons->x[first],
                                    vload(photons->y + second, valid) - photons->y[first]));
  return photons->energy[first] * vload(photons->energy + second, valid) * chord2;
}

HOT vmask in_window(const Args *a, vfloat mass2, vmask valid) {
  return vand(valid, vand(vge(mass2, vsplat(square(a->min_mass_mev))),
                          vlt(mass2, vsplat(square(a->max_mass_mev)))));
}

/* Gives the first row of each photon's pairs, and returns the number of all. */
DEVICE uint32_t place_pairs(const Args *a, const Photons *photons, uint32_t *first_row) {
  FOR_WARPS(first, photons->count) {
    int count = 0;
    FOR_CANDIDATES(second, first + 1, photons->count) {
      const vmask valid = vfirst(photons->count - second);
      count += warp_count(in_window(a, pair_mass2(photons, first, second, valid), valid));
    }
    if (warp_lane() == 0) first_row[first] = count;
  }
  return block_scan(first_row, first_row, photons->count);
}

DEVICE void count_pairs(const Args *a, Block *block) {
  const EcalClusters clusters = OF_EVENT(EcalClusters, a->clusters, block->event);
  const Photons photons = select_photons(a, &clusters, block);
  const uint32_t count = place_pairs(a, &photons, SCRATCH(block, uint32_t, photons.count));
  if (count > (uint32_t)a->max_pairs)
    flag_event(block, FLAG_OVERSIZED);
  else if (thread_index() == 0)
    *COUNTS(a->pairs, block->event) = count;
}
KERNEL(count_pairs, 128, 6)

HOT float pair_momentum(const Photons *photons, const float *axis, int first, int second) {
  return fmaf(photons->energy[first], axis[first], photons->energy[second] * axis[second]);
}

/* Leaves the pair's px, py and pz in `momentum`, and fills in what belongs to each photon. */
HOT void write_photons(const Photons *photons, const EcalClusters *clusters, int first, int second,
                       const PhotonPairs *pairs, int row, float *const momentum[3]) {
  momentum[0][row] = pair_momentum(photons, photons->x, first, second);
  momentum[1][row] = pair_momentum(photons, photons->y, first, second);
  momentum[2][row] = pair_momentum(photons, photons->z, first, second);
  const int both[2] = {photons->cluster[first], photons->cluster[second]};
  const int swapped = clusters->et[both[1]] > clusters->et[both[0]];
  UNROLL for (int i = 0; i < 2; i++) {
    pairs->clusters[row][i ^ swapped] = (uint16_t)both[i];
    pairs->et[row][i ^ swapped] = clusters->et[both[i]];
    pairs->regions[row][i ^ swapped] = clusters->region[both[i]];
  }
}

DEVICE void write_pairs(const Args *a, Block *block) {
  const PhotonPairs pairs = OF_EVENT(PhotonPairs, a->pairs, block->event);
  if (pairs.rows == 0) return;
  const EcalClusters clusters = OF_EVENT(EcalClusters, a->clusters, block->event);
  const Photons photons = select_photons(a, &clusters, block);
  uint32_t *first_row = SCRATCH(block, uint32_t, photons.count);
  int32_t *firsts = SCRATCH(block, int32_t, pairs.rows),
          *seconds = SCRATCH(block, int32_t, pairs.rows);
  float *const momentum[3] = {pairs.pt, pairs.eta, SCRATCH(block, float, pairs.rows)};
  place_pairs(a, &photons, first_row);
  FOR_WARPS(first, photons.count) {
    int end = (int)first_row[first];
    FOR_CANDIDATES(second, first + 1, photons.count) {
      const vmask valid = vfirst(photons.count - second);
      const vfloat mass2 = pair_mass2(&photons, first, second, valid);
      const Append at = warp_append(in_window(a, mass2, valid), &end);
      vappend(pairs.mass, vsqrt(mass2), at);
      viappend(firsts, visplat(first), at);
      viappend(seconds, viota(second), at);
    }
  }
  block_sync();
  FOR_ITEMS(row, pairs.rows)
    write_photons(&photons, &clusters, firsts[row], seconds[row], &pairs, row, momentum);
  block_sync();
  FOR_LANES(row, pairs.rows) {
    const vmask valid = vfirst(pairs.rows - row);
    const vfloat px = vload(momentum[0] + row, valid), py = vload(momentum[1] + row, valid);
    const vfloat pt = vsqrt(vnorm2(px, py));
    vstore(pairs.pt + row, pt, valid);
    vstore(pairs.eta + row, pseudorapidity(vload(momentum[2] + row, valid), pt), valid);
  }
}
KERNEL(write_pairs, 64, 8)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->pairs);
  LAUNCH(step, count_pairs, a);
  allocate_rows(step, &a->pairs);
  LAUNCH(step, write_pairs, a);
}
