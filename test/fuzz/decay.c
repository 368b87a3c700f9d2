/* The text of a decay is refused, or gives two chains whose decays conserve charge and energy. */
#include "host/sim/event.h"
#include "test/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void decay_all(const Chain *chain) {
  Event event = {0};
  event_begin(&event, 1, 0);
  const Source source = event_add_collision(&event, (Point){{0, 0, 0}, 0});
  event_add(&event, &source, chain->links->species, (Vector){100, 0, 1e4})->chain = chain->links;
  for (uint32_t i = 0; i < event_size(&event); i++) {
    const Particle mother = *event_particle(&event, i);
    REQUIRE(isfinite(vector_length(mother.momentum)));
    if (!mother.chain || !isfinite(mother.species->ctau_mm)) continue;
    const uint32_t first = event_size(&event);
    event_decay(&event, i, source.point, mother.momentum);
    double charge = mother.species->charge, spare = mother.mass;
    for (uint32_t d = first; d < event_size(&event); d++) {
      charge -= event_particle(&event, d)->species->charge;
      spare -= event_particle(&event, d)->mass;
    }
    REQUIRE(charge == 0 && spare >= -1e-6);
  }
  event_free(&event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static SpeciesTable table;
  Error error;
  REQUIRE(table.count > 0 || species_load(&table, NULL, &error));
  char *text = allocate(size + 1, 1);
  if (size) memcpy(text, data, size);
  Chain *chains = allocate(2, sizeof *chains);
  if (!chain_parse(chains, text, &table, &error))
    REQUIRE(strstr(error.message, "decay '"));
  else if (chain_can_be_made(chains, &error))
    for (int sign = 0; sign < 2; sign++) decay_all(&chains[sign]);
  free(chains);
  free(text);
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds, "psi(2S)->(J/psi->mu+ mu-)pi+ pi-");
  seeds_add_text(seeds, "B_s~0 -> phi (f(0)(980) -> pi+ pi-)");
  seeds_add_text(seeds, "H0 -> (X[mass=2.5GeV, ctau=1 m] -> mu+ mu-) (X -> e+ e-)");
  seeds_add_text(seeds, "Z0[width=1] -> S+[mass=9e3,pdg=1000015] (S-[tau=2ns] -> mu- N[mass=1])");
  seeds_add_text(seeds, "Q[mass=4000,charge=1] -> D+[lifetime=9] rho0[width=3keV]");
}
