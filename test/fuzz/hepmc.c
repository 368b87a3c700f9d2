/* A HepMC file is refused with its name, or gives collisions that the simulator can trust: finite
 * numbers, a species for all that it must follow, and each mother before her daughters. */
#include "host/sim/hepmc.h"
#include "test/fuzz/fuzz.h"

#include <string.h>
#include <zlib.h>

static const SpeciesTable *species_table(void) {
  static SpeciesTable table;
  Error error;
  REQUIRE(table.count || species_load(&table, &error));
  return &table;
}

static bool is_finite(Vector v) { return isfinite(v.x) && isfinite(v.y) && isfinite(v.z); }

static void check_collision(const Buffer *particles) {
  Event event = {0};
  event_begin(&event, 1, 1);
  const Source source = event_add_collision(&event, (Point){{0, 0, 1}, 2});
  hepmc_add_collision(particles, &event, &source);
  REQUIRE(event.particles.size == particles->size);
  for (uint32_t i = 0; i < event_size(&event); i++) {
    const Particle *particle = event_particle(&event, i);
    REQUIRE(particle->species || particle->decayed);
    REQUIRE(particle->mother == NO_PARTICLE ||
            (particle->mother < i && event_particle(&event, particle->mother)->decayed));
    REQUIRE(is_finite(particle->momentum) && is_finite(particle->origin.position));
    REQUIRE(isfinite(particle->mass) && isfinite(particle->origin.ct));
    REQUIRE(!particle->decayed || isfinite(particle->proper_ct));
  }
  event_free(&event);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  Error error;
  Buffer particles = {0};
  HepmcReader *reader = hepmc_open(path, species_table(), &error);
  bool ok = reader != NULL;
  while (ok && (ok = hepmc_next(reader, &particles, &error)) && particles.size)
    check_collision(&particles);
  REQUIRE(ok || strncmp(error.message, path, strlen(path)) == 0);
  hepmc_close(reader);
  buffer_free(&particles);
  return 0;
}

static void add_gzipped(Seeds *seeds, const char *text) {
  const char *path = fuzz_file("", 0);
  gzFile file = gzopen(path, "wb");
  REQUIRE(gzputs(file, text) > 0 && gzclose(file) == Z_OK);
  Buffer bytes = {0};
  Error error;
  REQUIRE(buffer_read_file(&bytes, path, SIZE_MAX, &error));
  seeds_add(seeds, bytes.data, bytes.size);
  buffer_free(&bytes);
}

#define START "HepMC::Asciiv3-START_EVENT_LISTING\n"
#define END "HepMC::Asciiv3-END_EVENT_LISTING\n"
#define PION "E 1 0 1\nP 1 0 211 1 2 3 4 0.14 1\n"

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds,
                 START "W default\nE 0 3 6 @ 0 0 1 1\nU GEV MM\nA 0 x 1\n"
                       "P 1 0 2212 0 0 7e3 7e3 0.938 4\nV -1 0 [1]\n"
                       "P 2 -1 511 1 2 50 50.3 5.28 2\nV -2 0 [2,1] @ 0.1 0.2 5 5.1\n"
                       "P 3 -2 310 1 1 20 20 0.497 2\nP 4 -2 -13 0 1 30 30 0.1 1\n"
                       "P 5 3 211 1 0 9 9 0.14 1\nV -3 0 []\nP 6 -3 22 1 0 9 9 0 1\n" PION END);
  seeds_add_text(seeds, "\xEF\xBB\xBFHepMC::Version 3\r\n\r\nE 1 0 1\r\nU MEV CM\r\n"
                        "P 1 0 22 1 2 3 4 0 1\r\n" END START PION END);
  add_gzipped(seeds, START PION END);
}
