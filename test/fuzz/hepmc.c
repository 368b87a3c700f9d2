/* A HepMC file is refused with its name, or gives collisions that the simulator can trust: finite
 * numbers, a species for all that it must follow, and each mother before her daughters. */
#include "host/sim/import.h"
#include "test/fuzz/fuzz.h"

#include <string.h>
#include <zlib.h>

static const SpeciesTable *species_table(void) {
  static SpeciesTable table;
  Error error;
  REQUIRE(table.count || species_load(&table, NULL, &error));
  return &table;
}

static bool is_finite(Vector v) { return isfinite(v.x) && isfinite(v.y) && isfinite(v.z); }

/* Decays the generator's long-lived particles on the spot, so that their products are checked. */
static void check_collision(const Imported *imported) {
  Event event = {0};
  event_begin(&event, 1, 1);
  imported_add_to_event(imported, (Point){{0, 0, 1}, 2}, &event);
  REQUIRE(event.particles.size == imported->particles.size);
  for (uint32_t i = 0; i < event_size(&event); i++) {
    const Particle *particle = event_particle(&event, i);
    REQUIRE(particle->species || particle->decayed);
    REQUIRE(particle->collision < event_collision_count(&event));
    REQUIRE(particle->mother == NO_PARTICLE ||
            (particle->mother < i && event_particle(&event, particle->mother)->decayed));
    REQUIRE(is_finite(particle->momentum) && is_finite(particle->origin.position));
    REQUIRE(isfinite(particle->mass) && isfinite(particle->origin.ct));
    REQUIRE(!particle->decayed || isfinite(particle->proper_ct));
    if (particle->products) event_decay(&event, i, particle->origin, particle->momentum);
  }
  event_free(&event);
}

static void import_all(const char *path, const char *signal) {
  Error error;
  Imported imported = {0};
  Importer *importer = importer_open(path, signal, species_table(), &error);
  bool ok = importer != NULL, ended = false;
  while (ok && (ok = importer_next(importer, &imported, &ended, &error)) && !ended)
    check_collision(&imported);
  REQUIRE(ok || strncmp(error.message, path, strlen(path)) == 0);
  importer_close(importer);
  imported_free(&imported);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  import_all(path, NULL);
  import_all(path, "B0 -> (KS0 -> pi+ pi-) mu+ mu-");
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
  seeds_add_text(seeds, START "E 2 2 8\nP 8 3 -211 1 0 9 9 0.14 999\nP 1 0 511 1 2 50 50 5.28 889\n"
                              "P 2 1 -511 1 2 50 50 5.28 777\nP 3 2 310 1 1 20 20 0.497 777\n"
                              "P 4 2 443 0 1 30 30 3.1 2\nP 5 4 13 0 1 9 9 0.1 1\n"
                              "P 6 4 -13 0 1 9 9 0.1 1\nP 7 3 211 1 0 9 9 0.14 1\n" END);
  seeds_add_text(seeds, "HepMC::IO_GenEvent-START_EVENT_LISTING\nE 1 0 0 0 0 0 0 2\nU GEV MM\n"
                        "V -7 0 0 0 9 9 0 1\nP 3 22 0 1 9 9 0 1 0 0 0\nV -1 0 0 0 5 0 1 2\n"
                        "P 1 2212 0 0 7e3 7e3 1 4 0 0 -1\nP 2 111 0 1 9 9 0.1 2 0 0 -7\n"
                        "P 4 1000822080 0 0 9 9 193 1 0 0 0\n"
                        "HepMC::IO_GenEvent-END_EVENT_LISTING\nHepMC::IO_GenEvent-COMMENT\nE\n");
  add_gzipped(seeds, START PION END);
}
