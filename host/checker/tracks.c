/* Efficiencies, ghosts, resolutions and identification, for one kind of track in one event. */
#include "host/checker/totals.h"

#include <stdlib.h>

/* A particle made this near a collision is prompt: its true impact parameter is 0. */
#define PROMPT_DISTANCE_MM 1e-3

/* What became of a true particle. */
typedef struct {
  uint32_t n_tracks;
  uint64_t purity, hit_efficiency; /* summed over its tracks, in fixed point */
  const CheckedTrack *best;        /* the purest, and the first on a tie */
  double best_purity;
  bool is_muon, is_electron; /* some track of its says so */
} Outcome;

static void record_match(Outcome *outcome, const TrueParticle *particle, const Match *match,
                         const CheckedTrack *track, TruthDetector detector) {
  outcome->n_tracks++;
  outcome->purity += to_fixed_point(match->purity);
  if (particle->n_hits[detector])
    outcome->hit_efficiency +=
        to_fixed_point((double)match->own[detector] / particle->n_hits[detector]);
  if (!outcome->best || match->purity > outcome->best_purity) {
    outcome->best = track;
    outcome->best_purity = match->purity;
  }
  outcome->is_muon |= track->is_muon;
  outcome->is_electron |= track->is_electron;
}

static void count_categories(TrackTotals *totals, uint64_t categories, const Outcome *outcome) {
  for (; categories; categories &= categories - 1) {
    CategoryTotals *category = &totals->categories[__builtin_ctzll(categories)];
    share_add(&category->found, outcome->n_tracks > 0);
    category->matches += outcome->n_tracks;
    category->purity += outcome->purity;
    category->hit_efficiency += outcome->hit_efficiency;
  }
}

static void count_tag(IdentificationTotals *totals, const TrueParticle *particle, int64_t pdg,
                      bool tagged) {
  const bool is_right = llabs(particle->pdg) == pdg;
  share_add(is_right ? &totals->right : &totals->wrong, tagged);
  if (is_right && particle->from_b) share_add(&totals->right_from_b, tagged);
  if (is_right && particle->from_strange) share_add(&totals->right_strange, tagged);
}

static bool is_prompt(const TrueParticle *particle, const Truth *truth) {
  for (const TrueVertex *v = truth->vertices; v < truth->vertices + truth->n_vertices; v++)
    if (hypot(hypot(v->x - particle->x, v->y - particle->y), v->z - particle->z) <
        PROMPT_DISTANCE_MM)
      return true;
  return false;
}

static void add_pull(Distribution *pulls, double residual, double variance) {
  if (variance != 0) distribution_add(pulls, residual / sqrt(variance));
}

static size_t ip_bin(float pt) {
  size_t bin = 0;
  while (bin + 1 < N_IP_BINS && pt >= (float)IP_PT_EDGES_MEV[bin + 1]) bin++;
  return bin;
}

/* The truth holds only the state at production, so that is taken in a straight line to the fit's z.
 */
static void compare_state(TrackTotals *totals, const TrueParticle *particle,
                          const CheckedTrack *track, const Truth *truth) {
  const CheckedState *state = &track->state;
  const double slope = 1 / sinh((double)particle->eta), dz = (double)state->z - particle->z;
  const double tx = slope * cos((double)particle->phi), ty = slope * sin((double)particle->phi);
  add_pull(&totals->pulls[PULL_X], state->x - (particle->x + tx * dz), state->variance_x);
  add_pull(&totals->pulls[PULL_Y], state->y - (particle->y + ty * dz), state->variance_y);
  add_pull(&totals->pulls[PULL_TX], state->tx - tx, state->variance_tx);
  add_pull(&totals->pulls[PULL_TY], state->ty - ty, state->variance_ty);
  if (track->p != 0)
    add_pull(&totals->pulls[PULL_Q_OVER_P],
             track->charge / track->p - particle->charge / particle->p, state->variance_q_over_p);
  if (!is_prompt(particle, truth)) return;
  const size_t bin = ip_bin(particle->pt);
  distribution_add(&totals->ip[bin].x, state->x - state->tx * dz - particle->x);
  distribution_add(&totals->ip[bin].y, state->y - state->ty * dz - particle->y);
  if (state->ip != 0) distribution_add(&totals->ip[bin].to_vertex, state->ip);
}

/* Electrons are left out of resolutions, since they radiate. There is no cut on pseudorapidity. */
static bool enters_resolutions(const TrueParticle *particle, CheckedKind kind) {
  const bool needs_velo = kind == CHECKED_VELO || kind == CHECKED_LONG;
  return (needs_velo ? particle->is_long : particle->in_scifi) &&
         llabs(particle->pdg) != PDG_ELECTRON;
}

static void compare_track(TrackTotals *totals, const TrueParticle *particle,
                          const CheckedTrack *track, const Truth *truth) {
  if (track->p != 0) distribution_add(&totals->momentum, 1 - (double)track->p / particle->p);
  if (track->charge != 0) share_add(&totals->wrong_charge, track->charge * particle->charge < 0);
  if (track->has_state) compare_state(totals, particle, track, truth);
}

void check_tracks(Checker *checker, const Truth *truth, const CheckedEvent *event,
                  CheckedKind kind) {
  TrackTotals *totals = &checker->totals.tracks[kind];
  IdentificationTotals *muons = &checker->totals.muons, *electrons = &checker->totals.electrons;
  const bool tags_muons = kind == CHECKED_LONG && event->muon_id_ran;
  const bool tags_electrons = kind == CHECKED_LONG && event->electron_id_ran;
  totals->events++;
  muons->events += tags_muons;
  electrons->events += tags_electrons;

  Outcome *outcomes = buffer_resize(&checker->scratch, truth->n_particles * sizeof *outcomes);
  memset(outcomes, 0, checker->scratch.size);
  for (uint32_t t = 0; t < event->tracks[kind].count; t++) {
    const CheckedTrack *track = &event->tracks[kind].tracks[t];
    size_t n_matches;
    const Match *matches = matcher_match(&checker->matcher, track, &n_matches);
    for (const Match *match = matches; match < matches + n_matches; match++)
      record_match(&outcomes[match->particle], &truth->particles[match->particle], match, track,
                   kind == CHECKED_VELO ? TRUTH_VELO : TRUTH_SCIFI);
    share_add(&totals->ghosts, !n_matches);
    if (track->p > HARD_P_MEV && track->pt > HARD_PT_MEV)
      share_add(&totals->hard_ghosts, !n_matches);
    if (!n_matches && tags_muons) share_add(&muons->ghosts, track->is_muon);
    if (!n_matches && tags_electrons) share_add(&electrons->ghosts, track->is_electron);
  }

  for (uint32_t p = 0; p < truth->n_particles; p++) {
    const TrueParticle *particle = &truth->particles[p];
    const Outcome *outcome = &outcomes[p];
    count_categories(totals, categories_of(particle), outcome);
    if (!outcome->best) continue;
    if (enters_resolutions(particle, kind)) compare_track(totals, particle, outcome->best, truth);
    if (tags_muons) count_tag(muons, particle, PDG_MUON, outcome->is_muon);
    /* A delta ray shares hits with the hadron that made it, and so matches its track too. */
    if (tags_electrons && (particle->is_long || llabs(particle->pdg) != PDG_ELECTRON))
      count_tag(electrons, particle, PDG_ELECTRON, outcome->is_electron);
  }
}
