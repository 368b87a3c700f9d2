#include "device/model/beamline.h"
#include "device/model/ecal_geometry.h"
#include "device/model/field.h"
#include "device/model/muon_geometry.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"
#include "test/unit/testing.h"

#include <sys/stat.h>

static const struct {
  const char *file, *table;
} BLOBS[] = {{BEAMLINE_BLOB, "Beamline"},         {VELO_BLOB, "VeloGeometry"},
             {UT_SECTORS_BLOB, "UtGeometry"},     {UT_BOARDS_BLOB, "UtGeometry"},
             {SCIFI_BLOB, "SciFiGeometry"},       {MUON_TABLES_BLOB, "MuonGeometry"},
             {MUON_CABLING_BLOB, "MuonGeometry"}, {ECAL_BLOB, "EcalGeometry"},
             {POLARITY_BLOB, "MagneticField"}};

/* A scratch folder for blobs, and a blob to tamper with. */
typedef struct {
  char path[64];
  Geometry geometry;
  Buffer blob;
} Folder;

static Path file_in(const Folder *folder, const char *file) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder->path, file);
  return path;
}

static void load(Folder *folder, const char *file, bool run3) {
  Error error;
  folder->blob.size = 0;
  assert_true(geometry_blob(&(Geometry){.run3_cabling = run3}, file, &folder->blob, &error));
}

static void save(const Folder *folder, const char *file) {
  const Path path = file_in(folder, file);
  FILE *out = fopen(path.text, "wb");
  assert_non_null(out);
  assert_int_equal(fwrite(folder->blob.data, 1, folder->blob.size, out), folder->blob.size);
  assert_int_equal(fclose(out), 0);
}

static void fill(Folder *folder, bool run3) {
  for (size_t i = 0; i < COUNT_OF(BLOBS); i++) {
    load(folder, BLOBS[i].file, run3);
    save(folder, BLOBS[i].file);
  }
}

static int make_folder(void **state) {
  Folder *folder = *state = allocate(1, sizeof *folder);
  snprintf(folder->path, sizeof folder->path, "%s/rossi-geometry-XXXXXX", P_tmpdir);
  folder->geometry.folder = mkdtemp(folder->path);
  return folder->geometry.folder ? 0 : -1;
}

static int remove_folder(void **state) {
  Folder *folder = *state;
  for (size_t i = 0; i < COUNT_OF(BLOBS); i++) {
    const Path path = file_in(folder, BLOBS[i].file);
    unlink(path.text);
  }
  const int status = rmdir(folder->path);
  buffer_free(&folder->blob);
  free(folder);
  return status;
}

static void *build(const char *name, Geometry geometry) {
  Error error;
  void *table = condition_build(name, &geometry, NULL, &error);
  if (table) return table;
  fail_msg("%s", error.message);
  abort(); /* not reached, which cmocka does not declare */
}

static void *build_real(const char *name) {
  const Path folder = sample_path("geometry");
  return build(name, (Geometry){.folder = folder.text});
}

static void expect_refusal(const Folder *folder, const char *file, const char *table,
                           const char *cause) {
  Error error;
  save(folder, file);
  assert_null(condition_build(table, &folder->geometry, NULL, &error));
  if (!strstr(error.message, file) || !strstr(error.message, cause))
    fail_msg("\"%s\" does not name %s and \"%s\"", error.message, file, cause);
}

static void assert_near(double value, double expected, double tolerance) {
  if (!(fabs(value - expected) <= tolerance)) fail_msg("%.6f is not %.6f", value, expected);
}

static void real_channels_are_where_lhcb_puts_them(UNUSED void **state) {
  SciFiGeometry *scifi = build_real("SciFiGeometry");
  const uint32_t id = scifi->link_channel[scifi_bank_row(scifi, 33)][0] + 31;
  assert_int_equal(id, 0x5981F);
  const SciFiMat *mat = &scifi->mats[scifi_mat_slot(id)];
  assert_near(mat->x0 + scifi_channel_u(mat, id, 1) * mat->dx_du, -2116.425, 1e-3);
  assert_near(mat->y_mirror + scifi_channel_u(mat, id, 1) * mat->dy_du, 23.702, 1e-3);
  free(scifi);

  UtGeometry *ut = build_real("UtGeometry");
  assert_int_equal(ut->lane_sector[78][5], 337);
  assert_int_equal(ut->sectors[337].channel_id, 0x444800);
  assert_near(ut->sectors[337].x0 + 489.5 * ut->sectors[337].dx, -146.9642, 1e-3);
  free(ut);

  MuonGeometry *muon = build_real("MuonGeometry");
  assert_int_equal(muon->channel_tile[muon->bank_first[8] + 546], 0x0233C043);
  const MuonTile pad = muon->tiles[muon_tile_index(&muon->grids[MUON_PADS][13], 1, 5, 13)];
  assert_near(pad.y, -1060.805, 1e-3);
  assert_near(pad.dy, 38.979, 1e-3);
  free(muon);

  EcalGeometry *ecal = build_real("EcalGeometry");
  assert_int_equal(ecal->card_cells[ecal->card_of_code[184]][20], 3780);
  assert_int_equal(ecal_cell_at(ecal, -1676, 396, 12650), 3780);
  assert_int_equal(ecal_cell_at(ecal, 0, 0, 12650), ECAL_NO_CELL);
  free(ecal);
}

/* Compares `count` floats at the start of each of `n` structs. */
static void assert_all_near(const void *a, const void *b, size_t n, size_t stride, size_t count,
                            double tolerance) {
  for (size_t at = 0; at < n * stride; at += stride)
    for (size_t i = 0; i < count; i++)
      assert_near(((const float *)((const char *)a + at))[i],
                  ((const float *)((const char *)b + at))[i], tolerance);
}

static void built_in_trackers_match_the_real_ones(UNUSED void **state) {
  VeloGeometry *velo[2] = {build_real("VeloGeometry"), build("VeloGeometry", (Geometry){0})};
  assert_all_near(velo[0], velo[1], 1, sizeof *velo[0], sizeof *velo[0] / sizeof(float), 1e-3);
  UtGeometry *ut[2] = {build_real("UtGeometry"), build("UtGeometry", (Geometry){0})};
  assert_all_near(ut[0]->sectors, ut[1]->sectors, UT_SECTORS, sizeof(UtSector), 9, 1e-3);
  SciFiGeometry *scifi[2] = {build_real("SciFiGeometry"), build("SciFiGeometry", (Geometry){0})};
  assert_all_near(scifi[0]->mats, scifi[1]->mats, SCIFI_MAT_SLOTS, sizeof(SciFiMat), 2, 0.02);
  assert_all_near(scifi[0]->mats, scifi[1]->mats, SCIFI_MAT_SLOTS, sizeof(SciFiMat), 12, 0.5);
  assert_memory_equal(scifi[0]->link_channel, scifi[1]->link_channel,
                      sizeof scifi[0]->link_channel);
  for (int i = 0; i < 2; i++) {
    free(velo[i]);
    free(ut[i]);
    free(scifi[i]);
  }
}

static unsigned neighbour_sum(const EcalGeometry *ecal, unsigned cell) {
  unsigned sum = 0;
  for (int i = 0; i < ECAL_MAX_NEIGHBOURS; i++) sum += ecal->neighbours[cell][i];
  return sum;
}

static void built_in_ecal_and_muon_stations_match_the_real_ones(UNUSED void **state) {
  EcalGeometry *ecal[2] = {build_real("EcalGeometry"), build("EcalGeometry", (Geometry){0})};
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    assert_near(ecal[0]->x[cell], ecal[1]->x[cell], 0.01);
    assert_near(ecal[0]->y[cell], ecal[1]->y[cell], 0.25);
    assert_near(ecal[0]->gain[cell] / ecal[1]->gain[cell], 1, 0.003);
    assert_int_equal(neighbour_sum(ecal[0], cell), neighbour_sum(ecal[1], cell));
  }
  MuonGeometry *muon[2] = {build_real("MuonGeometry"), build("MuonGeometry", (Geometry){0})};
  assert_memory_equal(muon[0]->grids, muon[1]->grids, sizeof muon[0]->grids);
  assert_all_near(muon[0]->station_z, muon[1]->station_z, 1, 1, MUON_STATIONS, 1);
  const size_t n_pads = muon[0]->grids[MUON_X_STRIPS][0].first_tile;
  assert_all_near(muon[0]->tiles, muon[1]->tiles, n_pads, sizeof(MuonTile), 2, 52);
  for (int i = 0; i < 2; i++) {
    free(ecal[i]);
    free(muon[i]);
  }
}

static void built_in_cabling_reads_out_every_muon_channel(UNUSED void **state) {
  for (int run3 = 0; run3 < 2; run3++) {
    MuonGeometry *muon = build("MuonGeometry", (Geometry){.run3_cabling = run3});
    unsigned channels = 0;
    for (uint32_t i = 0; i < muon->bank_first[muon->n_banks]; i++)
      channels += muon->channel_tile[i] != 0;
    assert_int_equal(channels, run3 ? 24288 : 16704);
    free(muon);
  }
}

static void built_in_run3_ut_shares_sectors_like_lhcb(UNUSED void **state) {
  UtGeometry *ut = build("UtGeometry", (Geometry){.run3_cabling = true});
  unsigned lanes[UT_SECTORS] = {0}, first_board[UT_SECTORS], shared = 0, on_two_boards = 0;
  for (unsigned slot = 0; slot < UT_MAX_BOARDS * UT_BOARD_LANES; slot++) {
    const unsigned board = slot / UT_BOARD_LANES, s = ut->lane_sector[board][slot % UT_BOARD_LANES];
    if (s == UT_NO_SECTOR) continue;
    if (lanes[s]++ == 0) first_board[s] = board;
    shared += lanes[s] == 2;
    on_two_boards += first_board[s] != board;
  }
  for (unsigned s = 0; s < UT_SECTORS; s++) assert_in_range(lanes[s], 1, 2);
  assert_int_equal(shared, 144);
  assert_true(on_two_boards >= 8);
  /* Its reversed sectors are counted from 511, and those of the cabling in order from 512. */
  UtGeometry *other = build("UtGeometry", (Geometry){.run3_cabling = true, .in_order = true});
  assert_all_near(ut->sectors, other->sectors, UT_SECTORS, sizeof(UtSector), 9, 1e-3);
  free(ut);
  free(other);
}

static void blob_of_the_wrong_length_is_refused(void **state) {
  Folder *folder = *state;
  for (int run3 = 0; run3 < 2; run3++) {
    fill(folder, run3);
    for (size_t i = 0; i < COUNT_OF(BLOBS); i++) {
      load(folder, BLOBS[i].file, run3);
      const size_t size = folder->blob.size, shorter[] = {0, 3, size / 2, size - 1};
      for (size_t k = 0; k < COUNT_OF(shorter); k++) {
        folder->blob.size = shorter[k];
        expect_refusal(folder, BLOBS[i].file, BLOBS[i].table, "truncated");
      }
      folder->blob.size = size;
      for (int k = 0; k < 50; k++) put_u8(&folder->blob, 0);
      expect_refusal(folder, BLOBS[i].file, BLOBS[i].table, "too long");
      folder->blob.size = size;
      save(folder, BLOBS[i].file);
    }
  }
}

#define MINUS_50_METRES 0xC7435000 /* as a float */

static void nonsense_is_refused_with_its_cause(void **state) {
  static const struct {
    unsigned blob;
    uint32_t offset, word;
    const char *cause;
  } CASES[] = {{0, 0, 0x42C80000, "aperture"},
               {1, 0, 51, "the number of modules is 51, not 52"},
               {1, 8, 0x7FC00000, "nan"},
               {1, 6392, 0, "sensor 0 has no rotation"},
               {2, 4 + 4192, 0, "sector 0 has an impossible"},
               {3, 0, 5000, "the number of boards is 5000"},
               {3, 8 + 175 * 172, 0x3FFFFF, "impossible or repeated"},
               {4, 224, 9, "version 9 is unknown"},
               {4, 232, 0x12345, "no SiPM"},
               {5, 12, 1000, "a grid of 1000 by 8"},
               {6, 0, 3, "it is of version 3"},
               {6, 20, 0x01C00000, "impossible or repeated"},
               {7, 24, 0x00010001, "cell 1 has two channels"},
               {8, 0, 0, "the polarity is 0"},
               {1, 8, MINUS_50_METRES, "the z of module 0 is -50000, not -1000 to 1500"},
               {2, 4 + 6 * 4192, MINUS_50_METRES, "the x of sector 0"},
               {4, 232 + 4 * 240, MINUS_50_METRES, "the x of the mat in slot 0"},
               {5, 156, 1 /* the least float */, "the half width of a tile of station 0"},
               {7, 16, MINUS_50_METRES, "the pedestal is -50000"}};
  Folder *folder = *state;
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    const char *file = BLOBS[CASES[i].blob].file;
    fill(folder, false);
    load(folder, file, false);
    memcpy(folder->blob.data + CASES[i].offset, &CASES[i].word, sizeof(uint32_t));
    expect_refusal(folder, file, BLOBS[CASES[i].blob].table, CASES[i].cause);
  }
}

/* Counts and versions are near the start of a blob. */
static void damaged_blob_gives_a_table_or_names_a_file(void **state) {
  Folder *folder = *state;
  uint32_t random = 1;
  for (int run3 = 0; run3 < 2; run3++) {
    for (size_t i = 0; i + 1 < COUNT_OF(BLOBS); i++) {
      fill(folder, run3);
      for (int trial = 0; trial < 16; trial++) {
        load(folder, BLOBS[i].file, run3);
        random = random * 1664525 + 1013904223;
        const size_t at = (random >> 8) % (trial % 2 ? 256 : UINT32_MAX) % folder->blob.size;
        folder->blob.data[at] ^= (uint8_t)(random >> 24 | 1);
        save(folder, BLOBS[i].file);
        Error error;
        void *table = condition_build(BLOBS[i].table, &folder->geometry, NULL, &error);
        assert_true(table || strstr(error.message, folder->path));
        free(table);
      }
    }
  }
}

static void long_beam_line_gives_its_slopes(void **state) {
  Folder *folder = *state;
  const float figures[] = {0.5f, -0.25f, 3, 0, 0, 0, 0, 0, 0, 400, -200};
  folder->blob.size = 0;
  put_u32(&folder->blob, 2);
  buffer_append(&folder->blob, figures, sizeof figures);
  save(folder, BEAMLINE_BLOB);
  Beamline *beam = build("Beamline", folder->geometry);
  const float expected[] = {0.5f, -0.25f, 3, 200e-6f, -100e-6f};
  assert_all_near(beam, expected, 1, 1, COUNT_OF(expected), 1e-9);
  free(beam);
  memcpy(folder->blob.data + 3 * sizeof(float), &(float){5e4f}, sizeof(float));
  expect_refusal(folder, BEAMLINE_BLOB, "Beamline", "z = 50000 mm");
}

/* Builds the field from the folder's blob, as if that were the shipped file of charges. */
static void *field_from(Folder *folder, Error *error) {
  assert_int_equal(mkdir(file_in(folder, "constants").text, 0700), 0);
  save(folder, "constants/field.txt");
  setenv("ROSSI_HOME", folder->path, true);
  void *field = condition_build("MagneticField", &(Geometry){0}, NULL, error);
  unsetenv("ROSSI_HOME");
  unlink(file_in(folder, "constants/field.txt").text);
  rmdir(file_in(folder, "constants").text);
  folder->blob.size = 0;
  return field;
}

static void field_charges_are_read_as_editors_write_them(void **state) {
  Folder *folder = *state;
  Error error;
  folder->blob.size = 0;
  buffer_printf(&folder->blob, "600 2000 4000 -1e5\n");
  void *plain = field_from(folder, &error);
  buffer_printf(&folder->blob, "\xef\xbb\xbf# x y z\r\n\r\n 600 2000 4000 -1e5 \r\n");
  void *edited = field_from(folder, &error);
  assert_true(plain && edited);
  assert_memory_equal(plain, edited, sizeof(MagneticField));
  free(plain);
  free(edited);
}

static void impossible_field_charges_are_refused(void **state) {
  Folder *folder = *state;
  Error error;
  folder->blob.size = 0;
  buffer_printf(&folder->blob, "0 0 4000 1\n"); /* on a node */
  assert_true(!field_from(folder, &error) && strstr(error.message, "at z = 4000 mm"));
  buffer_printf(&folder->blob, "600 2000 4000 1\n%c600 2000 5000 1\n", 0);
  assert_true(!field_from(folder, &error) && strstr(error.message, "byte 16 is a NUL"));
  for (int i = 0; i < 4097; i++) buffer_printf(&folder->blob, "600 2000 4000 1\n");
  assert_true(!field_from(folder, &error) && strstr(error.message, "more than 4096 charges"));
}

static void scifi_tail_shifts_its_channel(void **state) {
  enum { VERSION_OFFSET = 224, SHIFTED = 700 };
  Folder *folder = *state;
  load(folder, SCIFI_BLOB, true);
  folder->blob.data[VERSION_OFFSET] = 3;
  for (int i = -2 * SCIFI_LAYERS; i < SCIFI_MAT_SLOTS * SCIFI_MAT_CHANNELS; i++)
    put_float(&folder->blob, i == SHIFTED ? 0.25 : 0);
  save(folder, SCIFI_BLOB);
  SciFiGeometry *scifi = build("SciFiGeometry", folder->geometry);
  assert_true(scifi->has_x_shifts && scifi->has_link_map);
  assert_near(scifi->x_shift[SHIFTED], 0.25 * scifi->mats[1].dx_du, 1e-6);
  free(scifi);
}

static void oldest_blobs_need_no_version_word(void **state) {
  static const struct { unsigned blob, offset; } VERSION_WORDS[] = {{4, 224}, {7, 0}};
  Folder *folder = *state;
  for (size_t i = 0; i < COUNT_OF(VERSION_WORDS); i++) {
    const unsigned blob = VERSION_WORDS[i].blob, offset = VERSION_WORDS[i].offset;
    load(folder, BLOBS[blob].file, false);
    folder->blob.size -= sizeof(uint32_t);
    memmove(folder->blob.data + offset, folder->blob.data + offset + 4, folder->blob.size - offset);
    save(folder, BLOBS[blob].file);
    Error error;
    size_t size;
    void *expected = condition_build(BLOBS[blob].table, &(Geometry){0}, &size, &error);
    void *table = build(BLOBS[blob].table, folder->geometry);
    assert_memory_equal(table, expected, size);
    free(table);
    free(expected);
  }
}

static void id_follows_the_polarity_and_cabling_but_not_the_beam(void **state) {
  Folder *folder = *state;
  const uint64_t id = geometry_id(&(Geometry){0});
  fill(folder, false);
  load(folder, BEAMLINE_BLOB, false);
  folder->blob.data[0] = 1;
  save(folder, BEAMLINE_BLOB);
  assert_int_equal(geometry_id(&folder->geometry), id);
  assert_int_equal(geometry_id(&(Geometry){.polarity = -1}), id);
  assert_int_not_equal(geometry_id(&(Geometry){.polarity = 1}), id);
  assert_int_not_equal(geometry_id(&(Geometry){.run3_cabling = true}), id);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(real_channels_are_where_lhcb_puts_them),
      cmocka_unit_test(built_in_trackers_match_the_real_ones),
      cmocka_unit_test(built_in_ecal_and_muon_stations_match_the_real_ones),
      cmocka_unit_test(built_in_cabling_reads_out_every_muon_channel),
      cmocka_unit_test(built_in_run3_ut_shares_sectors_like_lhcb),
      cmocka_unit_test(blob_of_the_wrong_length_is_refused),
      cmocka_unit_test(nonsense_is_refused_with_its_cause),
      cmocka_unit_test(damaged_blob_gives_a_table_or_names_a_file),
      cmocka_unit_test(long_beam_line_gives_its_slopes),
      cmocka_unit_test(field_charges_are_read_as_editors_write_them),
      cmocka_unit_test(impossible_field_charges_are_refused),
      cmocka_unit_test(scifi_tail_shifts_its_channel),
      cmocka_unit_test(oldest_blobs_need_no_version_word),
      cmocka_unit_test(id_follows_the_polarity_and_cabling_but_not_the_beam),
  };
  return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
