/* Straight tracks are shot through the detector, and the banks are decoded again. */
#include "host/sim/readout.h"

#include "host/conditions/conditions.h"
#include "host/sim/maths.h"
#include "test/unit/readout/decoders.h"
#include "test/unit/testing.h"

enum { TRACKS = 150, MUON = 13, PHOTON = 22, PION = 211 };

typedef struct {
  Tables tables;
  Detector *detector;
  Readout *readout;
  Random random;
  Buffer banks, hits;
  Crossing tracks[TRACKS]; /* at z = 0 */
} Bench;

static Bench *open_bench(Geometry geometry, BankVersions versions) {
  Error error;
  Bench *bench = allocate(1, sizeof *bench);
  bench->detector = detector_open(&geometry, versions, &error);
  if (!bench->detector) fail_msg("%s", error.message);
  bench->tables = (Tables){condition_build("VeloGeometry", &geometry, NULL, &error),
                           condition_build("UtGeometry", &geometry, NULL, &error),
                           condition_build("SciFiGeometry", &geometry, NULL, &error),
                           condition_build("MuonGeometry", &geometry, NULL, &error),
                           condition_build("EcalGeometry", &geometry, NULL, &error)};
  bench->readout = readout_create(bench->detector, sim_kernels_best());
  bench->random = random_seeded(1, 0);
  readout_begin_event(bench->readout);
  return bench;
}

static void close_bench(Bench *bench) {
  void *tables[] = {bench->tables.velo, bench->tables.ut, bench->tables.scifi, bench->tables.muon,
                    bench->tables.ecal};
  for (size_t i = 0; i < COUNT_OF(tables); i++) free(tables[i]);
  readout_destroy(bench->readout);
  detector_close(bench->detector);
  buffer_free(&bench->banks);
  buffer_free(&bench->hits);
  free(bench);
}

/* Through the planes of the kinds whose bit is set. */
static void shoot(Bench *bench, Crossing track, unsigned kinds) {
  size_t n_planes;
  const Plane *planes = detector_planes(bench->detector, &n_planes);
  for (const Plane *plane = planes; plane < planes + n_planes; plane++) {
    if (plane->z < 0 || !(kinds >> plane->kind & 1)) continue;
    Crossing crossing = track;
    crossing.x += track.tx * (float)plane->z;
    crossing.y += track.ty * (float)plane->z;
    readout_cross(bench->readout, plane, &crossing);
  }
}

static Crossing aim(Bench *bench, uint32_t particle, int pdg) {
  const double slope = random_between(&bench->random, 0.04, 0.22);
  double cosine, sine;
  random_azimuth(&bench->random, &cosine, &sine);
  return (Crossing){.particle = particle,
                    .pdg = pdg,
                    .charge = pdg != PHOTON,
                    .mass = pdg == PHOTON ? 0 : 140,
                    .p = 20000,
                    .tx = (float)(slope * cosine),
                    .ty = (float)(slope * sine)};
}

static void shoot_tracks(Bench *bench, int pdg, unsigned kinds) {
  for (uint32_t i = 0; i < TRACKS; i++) shoot(bench, bench->tracks[i] = aim(bench, i, pdg), kinds);
}

static void finish(Bench *bench) {
  bench->banks.size = 0;
  readout_finish_event(bench->readout, &bench->random, &bench->banks);
}

/* The hits of the banks of one type, which must have this version. */
static const Hit *decode(Bench *bench, uint8_t type, uint8_t version, size_t *count) {
  bench->hits.size = 0;
  size_t offset = 0;
  for (Bank bank; bank_next(bench->banks.data, bench->banks.size, &offset, &bank);) {
    if (bank.type != type) continue;
    assert_int_equal(bank.version, version);
    decode_bank(&bench->tables, &bank, &bench->hits);
  }
  assert_int_equal(offset, bench->banks.size);
  *count = bench->hits.size / sizeof(Hit);
  return (const Hit *)buffer_reserve(&bench->hits, 0) - *count;
}

static const Hit *find_hit(const Hit *hits, size_t count, uint32_t id) {
  for (size_t i = 0; i < count; i++)
    if (hits[i].id == id) return &hits[i];
  return NULL;
}

static double residual(const Hit *hit, const Crossing *track) {
  const double z = hit->z / (1 - hit->dz_dy * track->ty);
  return hit->x + hit->dx_dy * track->ty * z - track->tx * z;
}

/* Every link names a decoded hit, nearly every crossing gives one, and 68% of them are between one
 * half and three halves of `resolution` from their track. */
static void check_tracker(Geometry geometry, BankVersions versions, PlaneKind kind, uint8_t type,
                          uint8_t version, double resolution) {
  Bench *bench = open_bench(geometry, versions);
  shoot_tracks(bench, PION, 1U << kind);
  finish(bench);
  size_t n_hits, n_links, very_close = 0, close = 0;
  const Hit *hits = decode(bench, type, version, &n_hits);
  const HitLink *links = readout_links(bench->readout, &n_links);
  for (size_t i = 0; i < n_links; i++) {
    const Hit *hit = find_hit(hits, n_hits, links[i].lhcbid);
    assert_non_null(hit);
    const double distance = fabs(residual(hit, &bench->tracks[links[i].particle]));
    very_close += distance < resolution / 2;
    close += distance < resolution * 3 / 2;
    for (size_t j = 0; j < i; j++) assert_memory_not_equal(&links[i], &links[j], sizeof *links);
  }
  size_t crossed;
  readout_touches(bench->readout, &crossed);
  assert_true(crossed > 3 * TRACKS);
  assert_in_range(n_links, crossed * 95 / 100, crossed * 105 / 100);
  assert_in_range(n_links * 68 / 100, very_close, close);
  close_bench(bench);
}

static void velo_hits_are_on_their_tracks_in_every_version(UNUSED void **state) {
  for (uint8_t version = 2; version <= 4; version++)
    check_tracker((Geometry){0}, (BankVersions){.velo_clusters = version}, PLANE_VELO,
                  BANK_VELO_CLUSTERS, version, 0.012);
}

static void ut_hits_are_on_their_tracks_in_every_version(UNUSED void **state) {
  for (int run3 = 0; run3 < 2; run3++)
    for (uint8_t version = 3; version <= 4; version++)
      check_tracker((Geometry){.run3_cabling = run3}, (BankVersions){.ut = version}, PLANE_UT,
                    BANK_UT, version, 0.04);
}

static void scifi_hits_are_on_their_tracks_in_every_version(UNUSED void **state) {
  for (uint8_t version = 4; version <= 8; version++)
    check_tracker((Geometry){.run3_cabling = version >= 7}, (BankVersions){.scifi = version},
                  PLANE_SCIFI, BANK_SCIFI, version, 0.1);
}

static void real_geometry_gives_the_versions_of_its_sample(UNUSED void **state) {
  const Path folder = sample_path("geometry");
  const Geometry real = {.folder = folder.text};
  check_tracker(real, (BankVersions){0}, PLANE_VELO, BANK_VELO_CLUSTERS, 3, 0.012);
  check_tracker(real, (BankVersions){0}, PLANE_UT, BANK_UT, 3, 0.04);
  check_tracker(real, (BankVersions){0}, PLANE_SCIFI, BANK_SCIFI, 6, 0.1);
}

/* Steep tracks in a crowd make wide clusters, and overflow their links. */
static void crowded_scifi_links_name_only_hits_that_are_sent(UNUSED void **state) {
  for (uint8_t version = 4; version <= 8; version++) {
    Bench *bench =
        open_bench((Geometry){.run3_cabling = version >= 7}, (BankVersions){.scifi = version});
    size_t n_planes, n_hits, n_links;
    const Plane *plane = detector_planes(bench->detector, &n_planes);
    while (plane->kind != PLANE_SCIFI) plane++;
    for (uint32_t i = 0; i < 1000; i++) {
      Crossing crossing = aim(bench, i, PION);
      crossing.x = (float)random_between(&bench->random, 0, 2000);
      crossing.y = 500;
      crossing.tx = (float)random_gaussian(&bench->random);
      readout_cross(bench->readout, plane, &crossing);
    }
    finish(bench);
    const Hit *hits = decode(bench, BANK_SCIFI, version, &n_hits);
    const HitLink *links = readout_links(bench->readout, &n_links);
    assert_true(n_links > 500);
    for (size_t i = 0; i < n_links; i++) assert_non_null(find_hit(hits, n_hits, links[i].lhcbid));
    close_bench(bench);
  }
}

static bool is_alone(const Hit *pixels, size_t count, uint32_t sensor, uint32_t word) {
  for (size_t i = 0; i < count; i++) {
    const int column = abs((int)(pixels[i].id >> 9 & 511) - (int)(word >> 14 & 511));
    const int row = abs((int)(pixels[i].id >> 2 & 63) - (int)(word >> 8 & 63));
    if ((pixels[i].id >> 18 & 255) == sensor && max_int(column, row) == 1) return false;
  }
  return true;
}

static void super_pixels_are_isolated_only_without_neighbours(UNUSED void **state) {
  Bench *bench = open_bench((Geometry){0}, (BankVersions){0});
  shoot_tracks(bench, PION, 1U << PLANE_VELO);
  finish(bench);
  size_t count, offset = 0, kinds[2] = {0};
  const Hit *pixels = decode(bench, BANK_VELO_PIXELS, 2, &count);
  for (Bank bank; bank_next(bench->banks.data, bench->banks.size, &offset, &bank);) {
    for (size_t at = 4; bank.type == BANK_VELO_PIXELS && at < bank.size; at += 4) {
      const uint32_t word = load_u32(bank.payload + at);
      assert_int_equal(word >> 31, is_alone(pixels, count, bank.source, word));
      kinds[word >> 31]++;
    }
  }
  assert_true(kinds[0] > 100 && kinds[1] > 100);
  close_bench(bench);
}

static void super_pixels_lie_under_the_clusters_in_every_version(UNUSED void **state) {
  for (uint8_t version = 2; version <= 4; version++) {
    Bench *bench =
        open_bench((Geometry){0}, (BankVersions){.velo_pixels = version, .velo_clusters = 2});
    shoot_tracks(bench, PION, 1U << PLANE_VELO);
    finish(bench);
    size_t n_pixels, n_links, found = 0;
    const Hit *pixels = decode(bench, BANK_VELO_PIXELS, version, &n_pixels);
    const HitLink *links = readout_links(bench->readout, &n_links);
    for (size_t i = 0; i < n_links; i++)
      found += find_hit(pixels, n_pixels, links[i].lhcbid) != NULL;
    assert_true(found > n_links * 9 / 10); /* the centroid of a bent cluster can be on no pixel */
    assert_in_range(n_pixels, n_links * 14 / 10, n_links * 22 / 10);
    close_bench(bench);
  }
}

/* Marks the pixels that are connected to this one, by the definition. */
static void flood(const Hit *pixels, size_t count, size_t from, bool *reached) {
  reached[from] = true;
  for (size_t i = 0; i < count; i++) {
    const int columns =
        abs((int)(pixels[i].id >> 8 & 0x3FFFF) - (int)(pixels[from].id >> 8 & 0x3FFFF));
    const int rows = abs((int)(pixels[i].id & 255) - (int)(pixels[from].id & 255));
    if (!reached[i] && max_int(columns, rows) <= 1) flood(pixels, count, i, reached);
  }
}

/* Steep tracks in a crowd give clusters of every shape, which several particles share. */
static void clusters_are_the_connected_pixels(UNUSED void **state) {
  Bench *bench = open_bench((Geometry){0}, (BankVersions){0});
  size_t n_planes, n_pixels, n_clusters, n_links, connected = 0;
  const Plane *plane = detector_planes(bench->detector, &n_planes);
  for (uint32_t i = 0; i < 600; i++) {
    Crossing crossing = aim(bench, i % 200, PION);
    crossing.x = (float)random_between(&bench->random, -24, -18);
    crossing.y = (float)random_between(&bench->random, 5, 11);
    crossing.tx = (float)random_gaussian(&bench->random);
    crossing.ty = (float)random_gaussian(&bench->random);
    readout_cross(bench->readout, plane, &crossing);
  }
  finish(bench);
  const Hit *pixels = decode(bench, BANK_VELO_PIXELS, 2, &n_pixels);
  bool *reached = allocate(n_pixels, sizeof *reached);
  for (size_t i = 0; i < n_pixels; i++) {
    connected += !reached[i];
    if (!reached[i]) flood(pixels, n_pixels, i, reached);
  }
  decode(bench, BANK_VELO_CLUSTERS, 3, &n_clusters);
  assert_int_equal(n_clusters, connected);
  const HitLink *links = readout_links(bench->readout, &n_links);
  assert_true(n_clusters > 50 && n_links > n_clusters * 3 / 2);
  for (size_t i = 0; i < n_links; i++)
    for (size_t j = 0; j < i; j++) assert_memory_not_equal(&links[i], &links[j], sizeof *links);
  free(reached);
  close_bench(bench);
}

static bool tile_covers(const MuonGeometry *muon, const Hit *hit, const Crossing *track) {
  const MuonGrid *grid = &muon->grids[muon_tile_kind(muon, hit->id)][muon_zone(hit->id)];
  const MuonTile *tile = &muon->tiles[muon_tile_index(grid, muon_quarter(hit->id),
                                                      muon_column(hit->id), muon_row(hit->id))];
  return fabs(track->tx * hit->z - hit->x) < tile->dx + 5 &&
         fabs(track->ty * hit->z - hit->y) < tile->dy + 5;
}

static void check_muons(Geometry geometry, uint8_t version) {
  Bench *bench = open_bench(geometry, (BankVersions){0});
  shoot_tracks(bench, MUON, 1U << PLANE_MUON);
  finish(bench);
  size_t count, found = 0;
  const Hit *hits = decode(bench, BANK_MUON, version, &count);
  for (const Crossing *track = bench->tracks; track < bench->tracks + TRACKS; track++) {
    unsigned kinds[MUON_STATIONS] = {0};
    for (size_t i = 0; i < count; i++)
      if (tile_covers(bench->tables.muon, &hits[i], track))
        kinds[muon_zone(hits[i].id) / MUON_REGIONS] |=
            1U << muon_tile_kind(bench->tables.muon, hits[i].id);
    const unsigned strips = 1U << MUON_X_STRIPS | 1U << MUON_Y_STRIPS;
    for (int s = 0; s < MUON_STATIONS; s++)
      found += kinds[s] & 1U << MUON_PADS || kinds[s] == strips;
  }
  assert_true(found > MUON_STATIONS * TRACKS * 95 / 100);
  assert_true(count < 3 * found);
  close_bench(bench);
}

static void muons_fire_their_strips_in_both_versions(UNUSED void **state) {
  check_muons((Geometry){0}, 2);
  check_muons((Geometry){.run3_cabling = true}, 3);
  const Path folder = sample_path("geometry");
  check_muons((Geometry){.folder = folder.text}, 2);
}

static void check_photons(Geometry geometry, uint8_t type, uint8_t version) {
  Bench *bench = open_bench(geometry, (BankVersions){.ecal = version});
  for (int i = 0; i < 20; i++) {
    const Crossing photon = aim(bench, 0, PHOTON);
    readout_begin_event(bench->readout);
    shoot(bench, photon, 1U << PLANE_ECAL);
    finish(bench);
    size_t count;
    const Hit *cells = decode(bench, type, version, &count);
    assert_int_equal(count, ECAL_CELLS);
    double energy = 0, x = 0, y = 0;
    for (const Hit *cell = cells; cell < cells + count; cell++) {
      const double dx = cell->x - photon.tx * cell->z, dy = cell->y - photon.ty * cell->z;
      if (fabs(dx) > 180 || fabs(dy) > 180) continue;
      energy += cell->energy;
      x += cell->energy * dx;
      y += cell->energy * dy;
    }
    assert_in_range((unsigned)energy, 17500, 22500);
    assert_true(fabs(x / energy) < 45 && fabs(y / energy) < 45);
  }
  close_bench(bench);
}

static void photons_leave_their_energy_in_every_version(UNUSED void **state) {
  check_photons((Geometry){0}, BANK_ECAL_PACKED, 2);
  for (uint8_t version = 4; version <= 6; version++)
    check_photons((Geometry){.run3_cabling = true}, BANK_CALO, version);
  const Path folder = sample_path("geometry");
  check_photons((Geometry){.folder = folder.text}, BANK_ECAL_PACKED, 2);
}

static void empty_event_has_noise_but_no_links(UNUSED void **state) {
  Bench *bench = open_bench((Geometry){0}, (BankVersions){0});
  Crossing unusable = aim(bench, 0, PION), late = unusable;
  unusable.tx = NAN;
  late.delay_ns = 30;
  shoot(bench, unusable, ~0U);
  shoot(bench, late, ~0U);
  finish(bench);
  size_t count;
  decode(bench, BANK_VELO_CLUSTERS, 3, &count);
  assert_int_equal(count, 0);
  decode(bench, BANK_UT, 3, &count);
  assert_in_range(count, 35, 100);
  decode(bench, BANK_SCIFI, 6, &count);
  assert_in_range(count, 400, 620);
  readout_links(bench->readout, &count);
  assert_int_equal(count, 0);
  close_bench(bench);
}

/* Enough particles, some at wild angles, to fill VELO sensors and UT lanes to their limits. */
static void flood_gives_well_formed_banks(UNUSED void **state) {
  Bench *bench = open_bench((Geometry){.run3_cabling = true}, (BankVersions){0});
  size_t n_planes, count;
  const Plane *planes = detector_planes(bench->detector, &n_planes);
  for (const Plane *plane = planes; plane < planes + n_planes; plane++) {
    for (int i = 0; plane->number == 0 && i < 8000; i++) {
      Crossing crossing = aim(bench, 0, PION);
      const double size = plane->kind == PLANE_VELO ? 20 : plane->z / 30;
      crossing.x = (float)(-size * random_uniform(&bench->random));
      crossing.y = (float)(size * random_uniform(&bench->random));
      crossing.tx = (i % 100 ? 3.0f : 300.0f) * (float)random_gaussian(&bench->random);
      readout_cross(bench->readout, plane, &crossing);
    }
  }
  finish(bench);
  const uint8_t banks[][2] = {{BANK_VELO_PIXELS, 4}, {BANK_VELO_CLUSTERS, 4}, {BANK_UT, 4},
                              {BANK_SCIFI, 8},       {BANK_MUON, 3},          {BANK_CALO, 5}};
  for (size_t i = 0; i < COUNT_OF(banks); i++) {
    decode(bench, banks[i][0], banks[i][1], &count);
    assert_true(count > 0);
  }
  close_bench(bench);
}

static void event_does_not_depend_on_the_one_before(UNUSED void **state) {
  Bench *benches[2];
  for (int i = 0; i < 2; i++) {
    Bench *bench = benches[i] = open_bench((Geometry){0}, (BankVersions){0});
    for (int event = i; event >= 0; event--) {
      bench->random = random_seeded(2, event);
      readout_begin_event(bench->readout);
      shoot_tracks(bench, PION, ~0U);
      finish(bench);
    }
  }
  assert_int_equal(benches[0]->banks.size, benches[1]->banks.size);
  assert_memory_equal(benches[0]->banks.data, benches[1]->banks.data, benches[0]->banks.size);
  for (int i = 0; i < 2; i++) close_bench(benches[i]);
}

static void version_that_the_cabling_cannot_carry_is_refused(UNUSED void **state) {
  Error error;
  assert_null(detector_open(&(Geometry){0}, (BankVersions){.scifi = 8}, &error));
  assert_string_equal(
      error.message,
      "SciFi banks of version 8 cannot be written: this geometry takes versions 4 to 6");
  assert_null(detector_open(&(Geometry){0}, (BankVersions){.muon = 3}, &error));
  assert_null(detector_open(&(Geometry){.run3_cabling = true}, (BankVersions){.ecal = 2}, &error));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(velo_hits_are_on_their_tracks_in_every_version),
      cmocka_unit_test(ut_hits_are_on_their_tracks_in_every_version),
      cmocka_unit_test(scifi_hits_are_on_their_tracks_in_every_version),
      cmocka_unit_test(real_geometry_gives_the_versions_of_its_sample),
      cmocka_unit_test(crowded_scifi_links_name_only_hits_that_are_sent),
      cmocka_unit_test(super_pixels_are_isolated_only_without_neighbours),
      cmocka_unit_test(super_pixels_lie_under_the_clusters_in_every_version),
      cmocka_unit_test(clusters_are_the_connected_pixels),
      cmocka_unit_test(muons_fire_their_strips_in_both_versions),
      cmocka_unit_test(photons_leave_their_energy_in_every_version),
      cmocka_unit_test(empty_event_has_noise_but_no_links),
      cmocka_unit_test(flood_gives_well_formed_banks),
      cmocka_unit_test(event_does_not_depend_on_the_one_before),
      cmocka_unit_test(version_that_the_cabling_cannot_carry_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
