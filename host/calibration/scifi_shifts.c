/* One pattern of shifts cannot be seen: if each layer moves in proportion to its distance from the
 * magnet, every track fits as well as before, with another momentum. Tracks keep to the top or the
 * bottom, so each has such a weak mode.
 *
 * What decides it is that most parts stay put, or move with others. If some amount of the weak mode
 * leaves many shifts zero or alike, that is no accident. Otherwise the least shifts are taken. */
#include "host/calibration/scifi_shifts.h"

#define MAGNET_Z_MM 5300.0
#define WEAK_MODE_MM 1.5 /* the most that is tried, at the middle layer */
#define WEAK_MODE_STEP_MM 0.002
#define NO_ACCIDENT 10.0 /* the logarithm of a likelihood ratio */
/* Clusters are rounded towards higher channels, whose direction differs between quarters. */
#define SYSTEMATIC_MM 0.006
#define LEAST_SHIFT_MM 0.02
#define WIDE_MM 2.0        /* a prior that only keeps the equations solvable */
#define WORST_ERROR_MM 0.3 /* a shift with a larger error is not measured */
#define PLAIN_ERRORS 3.0   /* for a shift that the next pass checks, or one of many */

enum { MANY_QUARTERS = 6 }; /* are beyond PLAIN_ERRORS by chance once in 1e8 times */
enum { FIRST_WEAK = SCIFI_QUARTERS };

/* How far the weak mode of the bottom (0) or the top (1) moves each quarter. */
typedef struct {
  double moves[2][SCIFI_QUARTERS];
} WeakModes;

/* A quarter without tracks is no part of them. */
static WeakModes weak_modes(const Equations *changes, const SciFiGeometry *scifi) {
  WeakModes weak = {0};
  for (size_t q = 0; q < SCIFI_QUARTERS; q++)
    if (*term(changes, q, q) * WORST_ERROR_MM * WORST_ERROR_MM > 1)
      weak.moves[q % 4 / 2][q] =
          (scifi->layer_z[q / 4] - MAGNET_Z_MM) / (scifi->layer_z[SCIFI_LAYERS / 2] - MAGNET_Z_MM);
  return weak;
}

static double dot(const double *a, const double *b) {
  double sum = 0;
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) sum += a[q] * b[q];
  return sum;
}

/* Of the whole shifts. The last two unknowns take up what little the tracks seem to say of the weak
 * modes, which is only the error of the field. */
static Equations whole_equations(const Equations *changes, const WeakModes *weak,
                                 const Estimate *shifts) {
  Equations fit = equations_create(FIRST_WEAK + 2);
  double applied[SCIFI_QUARTERS], right[SCIFI_QUARTERS];
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) applied[q] = shifts[q].applied;
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    const double *row = term(changes, q, 0);
    memcpy(term(&fit, q, 0), row, SCIFI_QUARTERS * sizeof *row);
    *right_side(&fit, q) = right[q] = *right_side(changes, q) + dot(row, applied);
    for (size_t w = 0; w < 2; w++)
      *term(&fit, q, FIRST_WEAK + w) = *term(&fit, FIRST_WEAK + w, q) = dot(row, weak->moves[w]);
  }
  for (size_t w = 0; w < 2; w++) {
    *right_side(&fit, FIRST_WEAK + w) = dot(right, weak->moves[w]);
    for (size_t v = 0; v < 2; v++)
      *term(&fit, FIRST_WEAK + w, FIRST_WEAK + v) =
          dot(term(&fit, FIRST_WEAK + w, 0), weak->moves[v]);
  }
  return fit;
}

/* The shifts that have no part along a weak mode. */
static void fit_least_shifts(const Equations *changes, const WeakModes *weak, Estimate *shifts) {
  const double stiffness = 1e6; /* 1 / mm^2 */
  Equations fit = whole_equations(changes, weak, shifts);
  for (size_t w = 0; w < 2; w++)
    for (size_t q = 0; q < SCIFI_QUARTERS; q++)
      for (size_t r = 0; r < SCIFI_QUARTERS; r++)
        *term(&fit, q, r) += stiffness * weak->moves[w][q] * weak->moves[w][r];
  for (size_t u = 0; u < fit.n; u++) sweep_with_prior(&fit, u, WIDE_MM);
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    const double error = error_of(&fit, q);
    shifts[q] =
        (Estimate){value_of(&fit, q), sqrt(error * error + SYSTEMATIC_MM * SYSTEMATIC_MM), 0};
    if (!(error < WORST_ERROR_MM)) shifts[q] = NOT_MEASURED;
  }
  equations_free(&fit);
}

/* Without its constant factor. */
static double gaussian(double x, double variance) {
  const double chi2 = x * x / variance, far = 50;
  return chi2 < far ? exp(-chi2 / 2) / sqrt(variance) : 0;
}

/* The measured shifts of the top or the bottom, with some amount of its weak mode. */
typedef struct {
  size_t count, layer[SCIFI_QUARTERS];
  double shift[SCIFI_QUARTERS], variance[SCIFI_QUARTERS];
} Trial;

static Trial trial_of(const Estimate *shifts, const double *mode, double amount) {
  Trial trial = {0};
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    if (mode[q] == 0 || !isfinite(shifts[q].error)) continue;
    trial.shift[trial.count] = shifts[q].found + amount * mode[q];
    trial.variance[trial.count] = shifts[q].error * shifts[q].error;
    trial.layer[trial.count++] = q / 4;
  }
  return trial;
}

static double spread_about(const Trial *trial, double centre) {
  double sum = 0;
  for (size_t i = 0; i < trial->count; i++)
    sum += (trial->shift[i] - centre) * (trial->shift[i] - centre) + trial->variance[i];
  return sum / (double)trial->count;
}

/* This and the next two are logarithms of likelihoods. The shifts are at random about `centre`. */
static double if_at_random(const Trial *trial, double centre) {
  return -(double)trial->count * (log(spread_about(trial, centre)) + 1) / 2;
}

static double if_all_together(const Trial *trial) {
  double sum = 0;
  for (size_t i = 0; i < trial->count; i++) sum += trial->shift[i];
  return if_at_random(trial, sum / (double)trial->count);
}

/* Half are at random. The others are zero, or as large as one in another layer. */
static double if_many_alike(const Trial *trial) {
  const double spread = spread_about(trial, 0), *shift = trial->shift, *variance = trial->variance;
  double sum = 0;
  for (size_t i = 0; i < trial->count; i++) {
    double others = 0;
    for (size_t j = 0; j < trial->count; j++)
      if (trial->layer[j] != trial->layer[i])
        others += gaussian(fabs(shift[i]) - fabs(shift[j]), variance[i] + variance[j]);
    const double either_sign = others / (double)(2 * trial->count);
    sum +=
        log(gaussian(shift[i], spread) / 2 + (gaussian(shift[i], variance[i]) + either_sign) / 4);
  }
  return sum;
}

/* Where nothing has clearly moved, there is nothing to explain. */
static double likeliest_amount(const Estimate *shifts, const double *mode) {
  const Trial least = trial_of(shifts, mode, 0);
  bool has_moved = false;
  for (size_t i = 0; i < least.count; i++)
    has_moved |= estimate_of(least.shift[i], sqrt(least.variance[i]), LEAST_SHIFT_MM).applied != 0;
  if (!has_moved) return 0;
  const int steps = (int)(WEAK_MODE_MM / WEAK_MODE_STEP_MM);
  double best = 0, highest = if_at_random(&least, 0) + NO_ACCIDENT;
  for (int step = -steps; step <= steps; step++) {
    const Trial trial = trial_of(shifts, mode, step * WEAK_MODE_STEP_MM);
    const double here = fmax(if_all_together(&trial), if_many_alike(&trial));
    if (!(here > highest)) continue;
    highest = here;
    best = step * WEAK_MODE_STEP_MM;
  }
  return best;
}

static bool is_suspect(Estimate shift) {
  return fabs(shift.found) > fmax(PLAIN_ERRORS * shift.error, LEAST_SHIFT_MM);
}

void choose_shifts(const Equations *changes, const SciFiGeometry *scifi,
                   Estimate shifts[SCIFI_QUARTERS]) {
  const WeakModes weak = weak_modes(changes, scifi);
  fit_least_shifts(changes, &weak, shifts);
  const double amounts[] = {likeliest_amount(shifts, weak.moves[0]),
                            likeliest_amount(shifts, weak.moves[1])};
  size_t suspects = 0;
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    const size_t w = q % 4 / 2;
    shifts[q] = estimate_of(shifts[q].found + amounts[w] * weak.moves[w][q], shifts[q].error,
                            LEAST_SHIFT_MM);
    suspects += is_suspect(shifts[q]);
  }
  for (size_t q = 0; suspects >= MANY_QUARTERS && q < SCIFI_QUARTERS; q++)
    if (is_suspect(shifts[q])) shifts[q].applied = shifts[q].found;
}

enum { BINS = 50, PEAK_BINS = 4 };
#define BIN_MM (2.0 * NEARBY_MM / BINS)

static double window_sum(const uint32_t *bins, int first) {
  double sum = 0;
  for (int bin = first; bin < first + PEAK_BINS; bin++) sum += bins[bin];
  return sum;
}

/* Where the hits crowd most, or 0 unless that is clearly more than they do on the tracks. */
static double distant_peak(const uint32_t *bins) {
  const int middle = (BINS - PEAK_BINS) / 2;
  int best = middle;
  for (int first = 0; first + PEAK_BINS <= BINS; first++)
    if (window_sum(bins, first) > window_sum(bins, best)) best = first;
  const double peak = window_sum(bins, best), on_tracks = window_sum(bins, middle);
  const bool apart = best <= middle - PEAK_BINS || best >= middle + PEAK_BINS;
  const bool clear = peak - on_tracks > PLAIN_ERRORS * sqrt(peak + on_tracks);
  return apart && clear ? (best - middle) * BIN_MM : 0;
}

bool follow_distant_peaks(const Buffer *nearby_hits, Estimate shifts[SCIFI_QUARTERS]) {
  const NearbyHit *hits = (const NearbyHit *)nearby_hits->data;
  uint32_t bins[SCIFI_QUARTERS][BINS] = {0};
  for (size_t h = 0; h < nearby_hits->size / sizeof *hits; h++)
    bins[hits[h].quarter][min_int((int)((hits[h].residual + NEARBY_MM) / BIN_MM), BINS - 1)]++;
  bool moved = false;
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    const double peak = distant_peak(bins[q]);
    if (peak == 0) continue;
    shifts[q] = (Estimate){shifts[q].applied - peak, BIN_MM, shifts[q].applied - peak};
    moved = true;
  }
  return moved;
}
