#include "host/checker/categories.h"

#include <stdlib.h>

enum { PDG_K_SHORT = 310, PDG_LAMBDA = 3122, MIN_ETA = 2, MAX_ETA = 5 };

enum {
  VELO = 1 << 0,
  UT = 1 << 1,
  LONG = 1 << 2,
  DOWNSTREAM = 1 << 3, /* in the UT and the SciFi but not in the VELO */
  ELECTRON = 1 << 4,
  NOT_ELECTRON = 1 << 5,
  STRANGE = 1 << 6,
  FROM_K_SHORT = 1 << 7,
  FROM_LAMBDA = 1 << 8,
  FROM_B = 1 << 9,
  FROM_D = 1 << 10,
  SIGNAL = 1 << 11,
  POSITIVE = 1 << 12,
  NEGATIVE = 1 << 13,
  HARD = 1 << 14,
  P_5_GEV = 1 << 15,
  PT_1_GEV = 1 << 16,
  PT_2_GEV = 1 << 17,
};

enum {
  FOR_VELO = 1 << CHECKED_VELO,
  FOR_LONG = 1 << CHECKED_LONG,
  FOR_SCIFI = 1 << CHECKED_SEEDS | FOR_LONG,
  FOR_DOWNSTREAM = 1 << CHECKED_SEEDS | 1 << CHECKED_DOWNSTREAM,
  FOR_ALL_LONG = FOR_VELO | FOR_SCIFI,
};

const Category CATEGORIES[] = {
    {"velo", FOR_VELO, NOT_ELECTRON | VELO},
    {"velo_ut", FOR_VELO, NOT_ELECTRON | VELO | UT},
    {"velo_ut_p5", FOR_VELO, NOT_ELECTRON | VELO | UT | P_5_GEV},
    {"long", FOR_ALL_LONG, NOT_ELECTRON | LONG},
    {"long_p5", FOR_ALL_LONG, NOT_ELECTRON | LONG | P_5_GEV},
    {"long_p3_pt0.5", FOR_ALL_LONG, NOT_ELECTRON | LONG | HARD},
    {"long_p5_pt1", FOR_SCIFI, NOT_ELECTRON | LONG | P_5_GEV | PT_1_GEV},
    {"long_pt2", FOR_SCIFI, NOT_ELECTRON | LONG | PT_2_GEV},
    {"long_positive", FOR_SCIFI, NOT_ELECTRON | LONG | POSITIVE},
    {"long_negative", FOR_SCIFI, NOT_ELECTRON | LONG | NEGATIVE},
    {"long_strange", FOR_ALL_LONG, NOT_ELECTRON | LONG | STRANGE},
    {"long_strange_p5", FOR_ALL_LONG, NOT_ELECTRON | LONG | STRANGE | P_5_GEV},
    {"long_from_b", FOR_ALL_LONG, NOT_ELECTRON | LONG | FROM_B},
    {"long_from_b_p5", FOR_ALL_LONG, NOT_ELECTRON | LONG | FROM_B | P_5_GEV},
    {"long_from_b_p3_pt0.5", FOR_SCIFI, NOT_ELECTRON | LONG | FROM_B | HARD},
    {"long_from_d", FOR_ALL_LONG, NOT_ELECTRON | LONG | FROM_D},
    {"long_from_d_p5", FOR_SCIFI, NOT_ELECTRON | LONG | FROM_D | P_5_GEV},
    {"long_signal", FOR_ALL_LONG, LONG | SIGNAL},
    {"long_electrons", FOR_ALL_LONG, ELECTRON | LONG},
    {"long_electrons_p5", FOR_ALL_LONG, ELECTRON | LONG | P_5_GEV},
    {"long_electrons_from_b", FOR_ALL_LONG, ELECTRON | LONG | FROM_B},
    {"long_electrons_from_b_p5", FOR_SCIFI, ELECTRON | LONG | FROM_B | P_5_GEV},
    {"down", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM},
    {"down_p5", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | P_5_GEV},
    {"down_positive", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | POSITIVE},
    {"down_negative", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | NEGATIVE},
    {"down_strange", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | STRANGE},
    {"down_strange_p5", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | STRANGE | P_5_GEV},
    {"down_k_short_p5", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | FROM_K_SHORT | P_5_GEV},
    {"down_lambda_p5", FOR_DOWNSTREAM, NOT_ELECTRON | DOWNSTREAM | FROM_LAMBDA | P_5_GEV},
    {"down_signal", FOR_DOWNSTREAM, DOWNSTREAM | SIGNAL},
};
_Static_assert(COUNT_OF(CATEGORIES) == N_CATEGORIES && N_CATEGORIES <= 64, "one bit a category");

static bool is_from(const TrueParticle *particle, int64_t pdg) {
  return particle->from_strange && llabs(particle->mother_pdg) == pdg;
}

/* None outside the acceptance, which every category asks for. */
static uint32_t traits_of(const TrueParticle *particle) {
  if (!(particle->eta > MIN_ETA && particle->eta < MAX_ETA)) return 0;
  uint32_t traits = llabs(particle->pdg) == PDG_ELECTRON ? ELECTRON : NOT_ELECTRON;
  if (particle->in_velo) traits |= VELO;
  if (particle->in_ut) traits |= UT;
  if (particle->is_long) traits |= LONG;
  if (particle->is_downstream && !particle->in_velo) traits |= DOWNSTREAM;
  if (particle->from_strange) traits |= STRANGE;
  if (is_from(particle, PDG_K_SHORT)) traits |= FROM_K_SHORT;
  if (is_from(particle, PDG_LAMBDA)) traits |= FROM_LAMBDA;
  if (particle->from_b) traits |= FROM_B;
  if (particle->from_d) traits |= FROM_D;
  if (particle->from_signal) traits |= SIGNAL;
  if (particle->charge > 0) traits |= POSITIVE;
  if (particle->charge < 0) traits |= NEGATIVE;
  if (particle->p > HARD_P_MEV && particle->pt > HARD_PT_MEV) traits |= HARD;
  if (particle->p > 5000) traits |= P_5_GEV;
  if (particle->pt > 1000) traits |= PT_1_GEV;
  if (particle->pt > 2000) traits |= PT_2_GEV;
  return traits;
}

uint64_t categories_of(const TrueParticle *particle) {
  const uint32_t traits = traits_of(particle);
  uint64_t categories = 0;
  for (size_t c = 0; traits && c < N_CATEGORIES; c++)
    if ((CATEGORIES[c].traits & ~traits) == 0) categories |= UINT64_C(1) << c;
  return categories;
}
