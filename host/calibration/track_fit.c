/* The method is Millepede's: a track's own unknowns, here its momentum and its scattering, go into
 * the covariance of its residuals, and only the geometry's are left.
 *
 * The field and the matter are known only roughly. Their errors grow as 1/p and a shift does not,
 * so each plane has further unknowns that take them up. */
#include "host/calibration/track_fit.h"

#include "device/portable/compiler.h"

enum { MODEL_TERMS = 7 };
enum { FIRST_VELO = SCIFI_QUARTERS, FIRST_MODEL = FIRST_VELO + 3 };
enum { UNKNOWNS = FIRST_MODEL + TRACK_PLANES * MODEL_TERMS, HIT_UNKNOWNS = 1 + 3 + MODEL_TERMS };
enum { MIN_TRACKS_IN_UT = 100 };

#define UT_ERROR_MM 0.06
#define SCIFI_ERROR_MM 0.1
#define BEND_ERROR 0.1 /* far more than a track's momentum is wrong by */
#define VELO_Z_MM 300.0
#define VELO_SLOPE_ERROR 1e-4
#define UNIT_SLOPE 0.1
#define WIDE_MM 2.0 /* a prior that only keeps the equations solvable */
#define VELO_SYSTEMATIC_MM \
  0.002 /* of the VELO's place: modules a little out of line tilt its tracks */

/* Where tracks scatter, and by how many MeV: the VELO's foil and window, RICH 1, the UT, the air in
 * the magnet, and the SciFi's stations. */
static const struct {
  double z, kick;
} SCATTERERS[] = {{600, 2.5},  {1700, 3},   {2500, 3},   {5000, 1.5}, {7860, 1.8},
                  {8000, 1.8}, {8540, 1.8}, {8680, 1.8}, {9230, 1.8}};

static double lever(const TrackHit *hit, double z) { return hit->z > z ? hit->z - z : 0; }

static double covariance(const FollowedTrack *track, const TrackHit *a, const TrackHit *b) {
  const double per_mev = track->bend / UNIT_MOMENTUM_MEV;
  double kinks = VELO_SLOPE_ERROR * VELO_SLOPE_ERROR * lever(a, VELO_Z_MM) * lever(b, VELO_Z_MM);
  for (size_t i = 0; i < COUNT_OF(SCATTERERS); i++) {
    const double angle = SCATTERERS[i].kick * per_mev;
    kinks += angle * angle * lever(a, SCATTERERS[i].z) * lever(b, SCATTERERS[i].z);
  }
  const double own = a != b ? 0 : a->quarter == NO_QUARTER ? UT_ERROR_MM : SCIFI_ERROR_MM;
  return own * own + kinks * (1 + (double)a->dx_dy * b->dx_dy) +
         BEND_ERROR * BEND_ERROR * a->per_bend * b->per_bend;
}

/* The unknowns that a hit's residual depends on, and by how much. */
typedef struct {
  size_t unknown[HIT_UNKNOWNS];
  double slope[HIT_UNKNOWNS];
} Gradient;

static Gradient gradient_of(const FollowedTrack *track, const TrackHit *hit) {
  const double k = track->bend, tx = track->tx / UNIT_SLOPE, ty = track->ty / UNIT_SLOPE;
  const bool in_scifi = hit->quarter != NO_QUARTER;
  const double velo[3] = {1, -hit->dx_dy, hit->dx_dy * track->ty - track->tx};
  /* The first is for a layer that is out of place in z. */
  const double model[MODEL_TERMS] = {
      in_scifi ? hit->slope : 0, k, k * tx * tx, k * ty * ty, k * tx * ty, k * k * tx, k * k * ty};
  Gradient gradient = {{in_scifi ? (size_t)hit->quarter : 0}, {in_scifi ? -1 : 0}};
  for (size_t i = 0; i < 3; i++) {
    gradient.unknown[1 + i] = FIRST_VELO + i;
    gradient.slope[1 + i] = velo[i];
  }
  for (size_t i = 0; i < MODEL_TERMS; i++) {
    gradient.unknown[4 + i] = FIRST_MODEL + (size_t)hit->plane * MODEL_TERMS + i;
    gradient.slope[4 + i] = model[i];
  }
  return gradient;
}

/* Leaves minus the inverse of the residuals' covariance, and returns their chi2. */
static double invert_covariance(const FollowedTrack *track, Equations *own) {
  const TrackHit *hits = track->hits;
  own->n = (size_t)track->n_hits;
  for (size_t i = 0; i < own->n; i++) {
    *right_side(own, i) = hits[i].residual;
    for (size_t j = 0; j <= i; j++)
      *term(own, i, j) = *term(own, j, i) = covariance(track, &hits[i], &hits[j]);
  }
  for (size_t i = 0; i < own->n; i++) sweep(own, i);
  double chi2 = 0;
  for (size_t i = 0; i < own->n; i++) chi2 += hits[i].residual * *right_side(own, i);
  return chi2;
}

/* Adds to the upper triangle. Cauchy's weight takes ghosts out, and favours no track where all fit
 * badly. */
static void add_track(Equations *all, const FollowedTrack *track, Equations *own) {
  const double weight = 1 / (1 + invert_covariance(track, own) / (2 * track->n_hits));
  if (!(weight > 0 && weight <= 1)) return;
  Gradient gradients[TRACK_PLANES];
  for (size_t i = 0; i < own->n; i++) gradients[i] = gradient_of(track, &track->hits[i]);
  for (size_t i = 0; i < own->n; i++) {
    double weighted[UNKNOWNS + 1] = {[UNKNOWNS] = weight * *right_side(own, i)};
    for (size_t j = 0; j < own->n; j++)
      for (size_t b = 0; b < HIT_UNKNOWNS; b++)
        weighted[gradients[j].unknown[b]] -= weight * *term(own, i, j) * gradients[j].slope[b];
    for (size_t a = 0; a < HIT_UNKNOWNS; a++) {
      double *restrict row = term(all, gradients[i].unknown[a], 0);
      for (size_t b = gradients[i].unknown[a]; b <= UNKNOWNS; b++)
        row[b] += gradients[i].slope[a] * weighted[b];
    }
  }
}

TrackFit fit_tracks(const Buffer *followed_tracks) {
  const FollowedTrack *tracks = (const FollowedTrack *)followed_tracks->data;
  const size_t count = followed_tracks->size / sizeof *tracks;
  TrackFit fit = {.equations = equations_create(UNKNOWNS)};
  Equations own = equations_create(TRACK_PLANES);
  for (size_t t = 0; t < count; t++) {
    add_track(&fit.equations, &tracks[t], &own);
    fit.tracks_in_ut += tracks[t].hits[0].quarter == NO_QUARTER;
  }
  equations_free(&own);
  for (size_t u = 0; u < UNKNOWNS; u++)
    for (size_t v = 0; v < u; v++) *term(&fit.equations, u, v) = *term(&fit.equations, v, u);
  for (size_t u = FIRST_MODEL; u < UNKNOWNS; u++) sweep_with_prior(&fit.equations, u, WIDE_MM);
  return fit;
}

void fitted_velo_shift(const TrackFit *fit, Estimate shift[3]) {
  Equations all = equations_copy(&fit->equations);
  for (size_t u = 0; u < FIRST_MODEL; u++) sweep_with_prior(&all, u, WIDE_MM);
  for (size_t axis = 0; axis < 3; axis++) {
    const double error = error_of(&all, FIRST_VELO + axis) + VELO_SYSTEMATIC_MM;
    shift[axis] = fit->tracks_in_ut < MIN_TRACKS_IN_UT
                      ? NOT_MEASURED
                      : (Estimate){value_of(&all, FIRST_VELO + axis), error, 0};
  }
  equations_free(&all);
}

Equations quarter_equations(const TrackFit *fit, const double velo_shift[3]) {
  const Equations *all = &fit->equations, quarters = equations_create(SCIFI_QUARTERS);
  for (size_t q = 0; q < SCIFI_QUARTERS; q++) {
    memcpy(term(&quarters, q, 0), term(all, q, 0), SCIFI_QUARTERS * sizeof(double));
    *right_side(&quarters, q) = *right_side(all, q);
    for (size_t axis = 0; axis < 3; axis++)
      *right_side(&quarters, q) -= *term(all, q, FIRST_VELO + axis) * velo_shift[axis];
  }
  return quarters;
}
