/* Each half sees the beam where its own tracks pass closest to each other. That needs no vertex, so
 * it works however far apart the halves are. Only z is measured with vertices. */
#include "host/calibration/velo_halves.h"

#include "device/portable/compiler.h"

#define BEAM_WIDTH_MM 0.03
#define FIRST_REACH_MM 1.5 /* how far off the beam may be */
#define REACH_SHRINKS 0.6  /* in each round */
#define OUTLIER_ERRORS 3.5 /* a track further from the beam has no weight */
enum { ROUNDS = 16, MIN_TRACKS = 100, MIN_VERTICES = 10, FEW_EVENTS = 10 };

/* The least shifts that are applied, in mm. */
static const double LEAST_SHIFT[3] = {0.004, 0.004, 0.03};
#define LEAST_COMMON_SHIFT 0.05 /* of both halves alike, which may as well be the UT's */
#define DOUBT_ERRORS 3.0 /* to give up a simple account of halves that are known to be apart */

typedef struct {
  double xx, xy, yy;
} Matrix;

typedef struct {
  double x, y;
} Pair;

static void add_outer(Matrix *matrix, Pair v, double weight) {
  matrix->xx += weight * v.x * v.x;
  matrix->xy += weight * v.x * v.y;
  matrix->yy += weight * v.y * v.y;
}

static double determinant(Matrix m) { return m.xx * m.yy - m.xy * m.xy; }

static Pair solve(Matrix m, Pair v) {
  return (Pair){(m.yy * v.x - m.xy * v.y) / determinant(m),
                (m.xx * v.y - m.xy * v.x) / determinant(m)};
}

typedef struct {
  Matrix weights, slopes; /* of the pull: over the residual, and with respect to it */
  Pair pull;
  Matrix scatter; /* of the events' pulls. Tracks of one event share its collisions */
  size_t tracks, events;
} Sums;

/* With Tukey's weights, for errors that are widened by `reach`. */
static Sums sum_tracks(const Buffer *list, uint32_t half, Pair beam, double reach) {
  const HalfTrack *tracks = (const HalfTrack *)list->data;
  const size_t count = list->size / sizeof *tracks;
  Sums sums = {0};
  Pair event = {0, 0};
  for (size_t t = 0; t < count; t++) {
    const Pair across = {tracks[t].sine, -tracks[t].cosine};
    const double residual = tracks[t].distance - across.x * beam.x - across.y * beam.y;
    const double weight = 1 / (tracks[t].variance + BEAM_WIDTH_MM * BEAM_WIDTH_MM + reach * reach);
    const double out = residual * residual * weight / (OUTLIER_ERRORS * OUTLIER_ERRORS);
    if (tracks[t].half == half && out < 1) {
      const double tukey = weight * (1 - out) * (1 - out);
      add_outer(&sums.weights, across, tukey);
      add_outer(&sums.slopes, across, weight * (1 - out) * (1 - 5 * out));
      event.x += tukey * residual * across.x;
      event.y += tukey * residual * across.y;
      sums.tracks++;
    }
    if (t + 1 < count && tracks[t + 1].event == tracks[t].event) continue;
    sums.pull = (Pair){sums.pull.x + event.x, sums.pull.y + event.y};
    add_outer(&sums.scatter, event, 1);
    sums.events++;
    event = (Pair){0, 0};
  }
  return sums;
}

/* The error comes from how events differ, and is widened where they are too few to show that. */
static double error_along(const Sums *sums, Pair axis) {
  const Pair v = solve(sums->slopes, axis);
  const Matrix s = sums->scatter;
  return sqrt(s.xx * v.x * v.x + 2 * s.xy * v.x * v.y + s.yy * v.y * v.y) *
         (1 + (double)FEW_EVENTS / (double)sums->events);
}

static void fit_beam(const Buffer *tracks, uint32_t half, Pair beam, Estimate seen[2]) {
  seen[0] = seen[1] = NOT_MEASURED;
  Sums sums;
  double reach = FIRST_REACH_MM;
  for (int round = 0; round < ROUNDS; round++) {
    sums = sum_tracks(tracks, half, beam, reach);
    if (sums.tracks < MIN_TRACKS || !(determinant(sums.weights) > 0)) return;
    const Pair step = solve(sums.weights, sums.pull);
    beam = (Pair){beam.x + step.x, beam.y + step.y};
    reach *= REACH_SHRINKS;
  }
  /* Tracks that have no common line give no peak, and one event has no scatter. */
  if (!(sums.slopes.xx > 0 && determinant(sums.slopes) > 0) || sums.events < 3) return;
  seen[0] = (Estimate){beam.x, error_along(&sums, (Pair){1, 0}), 0};
  seen[1] = (Estimate){beam.y, error_along(&sums, (Pair){0, 1}), 0};
}

static Estimate fit_z(const Buffer *list, double applied) {
  const VertexOffset *vertices = (const VertexOffset *)list->data;
  const size_t count = list->size / sizeof *vertices;
  double pull = 0, weight = 0, scatter = 0;
  for (size_t v = 0; v < count; v++) {
    pull += vertices[v].pull;
    weight += vertices[v].weight;
    scatter += (double)vertices[v].pull * vertices[v].pull;
  }
  if (count < MIN_VERTICES || !(weight > 0)) return NOT_MEASURED;
  return estimate_of(applied + pull / weight, sqrt(scatter) / weight, LEAST_SHIFT[2]);
}

VeloPlaces velo_places_unknown(void) {
  VeloPlaces places;
  for (int axis = 0; axis < 3; axis++) {
    places.halves[0][axis] = places.halves[1][axis] = NOT_MEASURED;
    places.apart[axis] = places.together[axis] = NOT_MEASURED;
    if (axis < 2) places.beam[axis] = places.beam_in_velo[axis] = NOT_MEASURED;
  }
  return places;
}

void measure_halves(VeloPlaces *places, const double beam[2], const Buffer *half_tracks,
                    const Buffer *vertex_offsets) {
  const Pair start = {beam[0] + places->beam[0].applied, beam[1] + places->beam[1].applied};
  Estimate seen[2][2];
  for (uint32_t half = 0; half < 2; half++) fit_beam(half_tracks, half, start, seen[half]);
  for (int axis = 0; axis < 2; axis++) {
    Estimate *c = &seen[0][axis], *a = &seen[1][axis];
    c->found -= beam[axis] + places->halves[0][axis].applied;
    a->found -= beam[axis] + places->halves[1][axis].applied;
    const double error = sqrt(a->error * a->error + c->error * c->error);
    if (isfinite(error)) {
      places->apart[axis] = estimate_of(c->found - a->found, error, LEAST_SHIFT[axis]);
      places->beam_in_velo[axis] = (Estimate){(a->found + c->found) / 2, error / 2, 0};
    } else {
      places->apart[axis] = NOT_MEASURED;
      places->beam_in_velo[axis] = isfinite(a->error) ? *a : isfinite(c->error) ? *c : NOT_MEASURED;
    }
  }
  places->apart[2] =
      fit_z(vertex_offsets, places->halves[1][2].applied - places->halves[0][2].applied);
}

static Estimate beam_given(const VeloPlaces *places, int axis, double together) {
  const Estimate *seen = &places->beam_in_velo[axis];
  if (!isfinite(seen->error)) return NOT_MEASURED;
  return estimate_of(seen->found + together, seen->error, LEAST_SHIFT[axis]);
}

/* The mean shift of the halves. The simplest accounts are that they moved equally and oppositely,
 * or that only one did. The UT chooses among them, and a beam that is then in its place counts for
 * DOUBT_ERRORS. Both halves move by their own amounts only if the UT fits none of these. */
static double choose_together(const VeloPlaces *places, int axis) {
  const double apart = places->apart[axis].applied, simple[] = {0, apart / 2, -apart / 2};
  const Estimate *seen = &places->together[axis];
  double best = 0, least_cost = INFINITY;
  for (size_t i = 0; i < COUNT_OF(simple); i++) {
    const bool moves_beam = axis < 2 && beam_given(places, axis, simple[i]).applied != 0;
    const double pull = (simple[i] - seen->found) / seen->error;
    const double cost = pull * pull + (moves_beam ? DOUBT_ERRORS * DOUBT_ERRORS : 0);
    if (cost >= least_cost) continue;
    least_cost = cost;
    best = simple[i];
  }
  if (axis == 2) return best; /* the UT's own z is not known well enough to move both by */
  if (!apart) return estimate_of(seen->found, seen->error, LEAST_COMMON_SHIFT).applied;
  return fabs(seen->found - best) > DOUBT_ERRORS * seen->error ? seen->found : best;
}

void place_halves(VeloPlaces *places) {
  for (int axis = 0; axis < 3; axis++) {
    const double together = choose_together(places, axis);
    const Estimate *apart = &places->apart[axis];
    for (int half = 0; half < 2; half++) {
      const double share = half ? 0.5 : -0.5;
      places->halves[half][axis] = (Estimate){together + share * apart->found, apart->error,
                                              together + share * apart->applied};
    }
    if (axis < 2) places->beam[axis] = beam_given(places, axis, together);
  }
}
