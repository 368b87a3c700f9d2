/* The kinds of particle and how they decay, from constants/particles.txt. */
#pragma once

#include "base/error.h"
#include "host/sim/kinematics.h"

enum {
  PDG_ELECTRON = 11,
  PDG_MUON = 13,
  PDG_PHOTON = 22,
  PDG_PI_ZERO = 111,
  PDG_PION = 211,
  PDG_K_ZERO = 311,
  PDG_KAON = 321,
  PDG_NEUTRON = 2112,
  PDG_PROTON = 2212,
};

enum { MAX_SPECIES = 192, MAX_MODES = 32, SPECIES_NAME_SIZE = 32 };

typedef struct Species Species;

typedef struct {
  size_t count;
  const Species *daughters[MAX_DAUGHTERS];
} DecayMode;

struct Species {
  char name[SPECIES_NAME_SIZE];
  int32_t pdg;
  int32_t behaves_as; /* in matter: its own code, or for an exotic a muon's or a neutrino's */
  double charge, mass, width, ctau_mm;
  double min_mass; /* for a resonance, the least at which all its modes are open */
  const Species *conjugate;
  size_t n_modes;
  double weights[MAX_MODES];
  DecayMode modes[MAX_MODES];
};

typedef struct {
  size_t count;
  Species species[MAX_SPECIES];
  const Species *photon, *electron, *muon, *pion, *pi_zero, *kaon, *k_zero, *proton, *neutron;
} SpeciesTable;

/* Fills a zeroed table, which must then stay where it is. */
bool species_load(SpeciesTable *table, const char *constants, Error *error);

/* These give NULL for a particle that is not in the table. */
const Species *species_named(const SpeciesTable *table, const char *name);
const Species *species_with_pdg(const SpeciesTable *table, int32_t pdg);

void species_make_antiparticle(Species *particle, Species *anti, const char *name);

/* Gives it a line shape, or if it is too narrow for one, the lifetime that goes with this width. */
void species_set_width(Species *species, double width);

/* The species or its antiparticle, with equal chances. */
const Species *species_either_sign(const Species *species, Random *random);

/* The lowest mass that a species can have if it is to give daughters that weigh `threshold`. */
double species_min_mass(const Species *species, double threshold);

/* A mass from the species' line shape, no lower than `low` and no higher than `high`. */
double species_draw_mass(const Species *species, double low, double high, Random *random);

/* Whether a particle flies far enough to meet material, so that transport must follow it. One
 * that notices neither matter nor the field goes straight to its decay, however far that is. */
bool species_is_long_lived(const Species *species);

bool pdg_is_neutrino(int32_t pdg);
bool pdg_is_hadron(int32_t pdg);
bool pdg_is_heavy_boson(int32_t pdg);

/* A quark, a gluon, a diquark, or a generator's string or cluster of them. */
bool pdg_is_parton(int32_t pdg);

/* Whether this is a hadron with a quark or antiquark of this flavour. */
enum { QUARK_CHARM = 4, QUARK_BEAUTY = 5 };
bool pdg_has_quark(int32_t pdg, int quark);
