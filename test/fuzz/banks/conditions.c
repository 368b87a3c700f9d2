/* The geometry and conditions blobs, and the field's constants. A table that is accepted must hold
 * only indices that are in range, and a simulated event is then decoded or triggered with it.
 *
 * An input is a byte that chooses the file, one of options, and then the file itself if it is a
 * small one, else edits to the built-in one. */
#include "host/conditions/conditions.h"

#include "base/resources.h"
#include "device/model/ecal_geometry.h"
#include "device/model/field.h"
#include "device/model/muon_geometry.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "host/conditions/blob.h"
#include "test/fuzz/banks/edits.h"
#include "test/fuzz/banks/rig.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define FIELD_FILE "constants/field.txt"
enum { RUN3_CABLING = 1, WHOLE_TRIGGER = 6, MAX_EDITS = 6 };

static void check_ut(const void *table) {
  const UtGeometry *ut = table;
  for (size_t board = 0; board < UT_MAX_BOARDS; board++)
    for (size_t lane = 0; lane < UT_BOARD_LANES; lane++)
      REQUIRE(ut->lane_sector[board][lane] < UT_SECTORS ||
              ut->lane_sector[board][lane] == UT_NO_SECTOR);
}

static void check_scifi(const void *table) {
  const SciFiGeometry *scifi = table;
  bool taken[SCIFI_SIPM_PLACES] = {0};
  for (size_t row = 0; row <= SCIFI_MAX_BANKS; row++) {
    for (size_t link = 0; link < SCIFI_BANK_LINKS; link++) {
      const bool connected = scifi->link_channel[row][link] != SCIFI_NO_LINK;
      REQUIRE(connected == (scifi->banks[row].links >> link & 1));
      if (!connected) continue;
      const int32_t whole = scifi->banks[row].code,
                    code = whole ? whole : scifi->link_code[row][link];
      const uint32_t slot = scifi_mat_slot(scifi->link_channel[row][link]);
      const uint32_t stretch = code & (SCIFI_BACKWARDS - 1);
      const uint32_t *own = &scifi->first_stretch[slot / SCIFI_QUARTER_SLOTS / 2];
      REQUIRE(row < scifi->n_banks && slot < SCIFI_MAT_SLOTS && scifi->mats[slot].height != 0);
      REQUIRE(own[0] <= stretch && stretch < own[1] && taken[stretch] == (whole && link > 0));
      taken[stretch] = true;
    }
  }
}

static void check_muon(const void *table) {
  const MuonGeometry *muon = table;
  REQUIRE(muon->n_banks <= MUON_MAX_BANKS && muon->bank_first[muon->n_banks] <= MUON_MAX_CHANNELS);
  for (uint32_t channel = 0; channel < muon->bank_first[muon->n_banks]; channel++) {
    const uint32_t bit = muon->channel_bit[channel], strip = bit % MUON_SECTOR_BITS;
    if (bit == MUON_NO_BIT) continue;
    REQUIRE(bit / MUON_SECTOR_BITS < muon->first_sector[MUON_STATIONS]);
    const MuonSector *sector = &muon->sectors[bit / MUON_SECTOR_BITS];
    const uint32_t tile = strip < MUON_FIRST_Y_BIT
                              ? sector->first_x + strip
                              : sector->first_y + (strip - MUON_FIRST_Y_BIT) * sector->y_stride;
    REQUIRE(tile < MUON_MAX_TILES && muon->tiles[tile].id == muon->channel_tile[channel]);
  }
}

static void check_ecal(const void *table) {
  const EcalGeometry *ecal = table;
  for (size_t cell = 0; cell < ECAL_CELLS; cell++) {
    REQUIRE(ecal->cell_channel[cell] <= ecal->n_cards * ECAL_CARD_CHANNELS);
    REQUIRE(ecal->cell_place[cell] / ECAL_CARD_CHANNELS ==
            ecal->cell_channel[cell] / ECAL_CARD_CHANNELS);
    for (size_t i = 0; i < ECAL_MAX_NEIGHBOURS; i++) {
      const int step = ecal_steps(ecal, (int)cell)[i];
      REQUIRE(ecal->neighbours[cell][i] <= ECAL_NO_CELL);
      REQUIRE(ecal->neighbours[cell][i] == (step ? (int)cell + step : ECAL_NO_CELL));
    }
  }
  for (size_t code = 0; code < ECAL_CARD_CODES; code++)
    REQUIRE(ecal->card_of_code[code] < ecal->n_cards ||
            ecal->card_of_code[code] == ECAL_UNKNOWN_CARD);
  for (size_t source = 0; source < ECAL_SOURCES; source++)
    for (size_t slot = 0; slot < ECAL_SOURCE_SLOTS; slot++)
      REQUIRE(ecal->card_of_slot[source][slot] < ecal->n_cards ||
              ecal->card_of_slot[source][slot] >= ECAL_EMPTY_SLOT);
}

static void check_field(const void *table) {
  const float *values = table;
  for (size_t i = 0; i < sizeof(MagneticField) / sizeof *values; i++) REQUIRE(isfinite(values[i]));
}

typedef struct {
  const char *name, *table;
  bool is_large;
  void (*check)(const void *table);
  const char *partner; /* the other blob of its table */
} File;

enum { BEAMLINE, POLARITY, FIELD, VELO, UT, UT_BOARDS, SCIFI, MUON, MUON_CABLING, ECAL, N_FILES };
static const File FILES[N_FILES] = {
    {BEAMLINE_BLOB, .table = "Beamline"},
    {POLARITY_BLOB, .table = NULL},
    {FIELD_FILE, "MagneticField", .check = check_field},
    {VELO_BLOB, "VeloGeometry", .is_large = true},
    {UT_SECTORS_BLOB, "UtGeometry", true, check_ut, UT_BOARDS_BLOB},
    {UT_BOARDS_BLOB, "UtGeometry", true, check_ut, UT_SECTORS_BLOB},
    {SCIFI_BLOB, "SciFiGeometry", true, .check = check_scifi},
    {MUON_TABLES_BLOB, "MuonGeometry", true, check_muon, MUON_CABLING_BLOB},
    {MUON_CABLING_BLOB, "MuonGeometry", true, check_muon, MUON_TABLES_BLOB},
    {ECAL_BLOB, "EcalGeometry", true, .check = check_ecal}};

static char scratch[] = P_tmpdir "/rossi-fuzz-XXXXXX";

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place) {
  return remove(path);
}

static void remove_scratch(void) { nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static void write_file(const char *folder, const char *name, const Buffer *bytes) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  unlink(path.text); /* a file that is cut and written again would be flushed to the disk */
  FILE *file = fopen(path.text, "wb");
  REQUIRE(file && fwrite(bytes->data, 1, bytes->size, file) == bytes->size && fclose(file) == 0);
}

/* A file has a folder of its own for each cabling, where its partner lies ready. */
typedef struct {
  char folder[sizeof scratch + 32];
  Buffer sound, landmarks;
} Site;

static const Site *site_of(size_t number, bool run3_cabling) {
  static Site sites[N_FILES][2];
  static bool has_scratch;
  Site *site = &sites[number][run3_cabling];
  if (site->folder[0]) return site;
  if (!has_scratch) REQUIRE((has_scratch = mkdtemp(scratch)) && atexit(remove_scratch) == 0);
  Error error;
  snprintf(site->folder, sizeof site->folder, "%s/%zu-%d/constants", scratch, number, run3_cabling);
  REQUIRE(make_folders(site->folder, &error));
  *strrchr(site->folder, '/') = '\0';
  const File *file = &FILES[number];
  const Geometry nominal = {.run3_cabling = run3_cabling};
  if (!file->is_large) return site;
  if (file->partner) {
    REQUIRE(geometry_blob(&nominal, file->partner, &site->sound, &error));
    write_file(site->folder, file->partner, &site->sound);
    site->sound.size = 0;
  }
  REQUIRE(geometry_blob(&nominal, file->name, &site->sound, &error));
  find_landmarks(&site->sound, &site->landmarks);
  return site;
}

static Rig *rig_for(bool whole_trigger) {
  static Rig *trigger, *decoders;
  if (whole_trigger) return trigger ? trigger : (trigger = rig_open("hlt1_pp", NULL));
  static const char yaml[] =
      "{format: 1, algorithms: [{name: velo, type: velo_decode}, {name: ut, type: ut_decode}, "
      "{name: scifi, type: scifi_decode}, {name: muon, type: muon_decode}, "
      "{name: ecal, type: ecal_decode}]}";
  return decoders ? decoders : (decoders = rig_open(fuzz_file(yaml, strlen(yaml)), NULL));
}

static const BankList *simulated_event(bool run3_cabling) {
  static BankList lists[2];
  BankList *list = &lists[run3_cabling];
  if (list->n_banks) return list;
  Buffer body = {0}, input = {0};
  simulate_banks(run3_cabling, (BankVersions){0}, &body);
  input_add_detectors(&input, &body);
  banks_from_input(list, input.data, input.size, MAX_INPUT_BYTES);
  buffer_free(&body);
  buffer_free(&input);
  return list;
}

/* The field's constants are among the shipped files, so the folder stands in for those. */
static void *build_field(const char *folder, size_t *size, Error *error) {
  char *home = getenv("ROSSI_HOME") ? copy_string(getenv("ROSSI_HOME")) : NULL;
  setenv("ROSSI_HOME", folder, true);
  void *table = condition_build("MagneticField", &(Geometry){.polarity = 1}, size, error);
  REQUIRE((home ? setenv("ROSSI_HOME", home, true) : unsetenv("ROSSI_HOME")) == 0);
  free(home);
  return table;
}

static void check_polarity(const char *folder, const Buffer *bytes) {
  const Geometry geometry = {.folder = folder, .run_folder = folder};
  int polarity;
  Error error;
  const bool is_unit = bytes->size == 4 && fabsf(float_from_bits(load_u32(bytes->data))) == 1;
  REQUIRE(geometry_polarity(&geometry, &polarity, &error) == is_unit);
  REQUIRE(is_unit ? polarity == (bytes->data[3] >> 7 ? -1 : 1) : !!strstr(error.message, folder));
  REQUIRE(!is_unit ||
          geometry_id(&geometry) != geometry_id(&(Geometry){folder, .polarity = -polarity}));
}

static void check_table(const File *file, const char *folder, uint8_t options) {
  Error error;
  Condition table = {.type = file->table};
  table.data = file == &FILES[FIELD] ? build_field(folder, &table.size, &error)
                                     : condition_build(file->table, &(Geometry){.folder = folder},
                                                       &table.size, &error);
  if (!table.data) {
    REQUIRE(strstr(error.message, folder));
    return;
  }
  if (file->check) file->check(table.data);
  const bool whole_trigger = (options & WHOLE_TRIGGER) == WHOLE_TRIGGER;
  if (whole_trigger || file->is_large)
    rig_run(rig_for(whole_trigger), simulated_event(options & RUN3_CABLING),
            (Trial){.run3_cabling = options & RUN3_CABLING, .changed = table});
  free(table.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Buffer bytes;
  if (size < 2) return 0;
  const File *file = &FILES[data[0] % N_FILES];
  const Site *site = site_of(data[0] % N_FILES, data[1] & RUN3_CABLING);
  bytes.size = 0;
  if (file->is_large) {
    buffer_append(&bytes, site->sound.data, site->sound.size);
    for (size_t i = 0; i < (size - 2) / sizeof(Edit) && i < MAX_EDITS; i++) {
      Edit edit;
      memcpy(&edit, data + 2 + i * sizeof edit, sizeof edit);
      apply_edit(&bytes, &site->landmarks, edit);
    }
  } else {
    buffer_append(&bytes, data + 2, size - 2);
  }
  write_file(site->folder, file->name, &bytes);
  if (file->table)
    check_table(file, site->folder, data[1]);
  else
    check_polarity(site->folder, &bytes);
  return 0;
}

static void add_seed(Seeds *seeds, unsigned file, uint8_t options, const void *rest, size_t size) {
  Buffer input = {0};
  buffer_append(&input, (uint8_t[]){(uint8_t)file, options}, 2);
  buffer_append(&input, rest, size);
  seeds_add(seeds, input.data, input.size);
  buffer_free(&input);
}

/* The versions of the blobs that the built-in detector does not write. */
static void add_other_versions(Seeds *seeds) {
  enum { APPEND = INSERT_WORDS + FROM_END * EDIT_KINDS, SCIFI_VERSION = 56, TAIL = 24 };
  static const struct {
    uint8_t file, options, n_edits;
    Edit edits[3];
  } VERSIONS[] = {
      {VELO, WHOLE_TRIGGER, 1, {{.value = 5, .kind = APPEND}}},
      {UT,
       0,
       2,
       {{.value = 1U << 31 | 1, .kind = SET_HALF_WORD}, {.more = UT_SECTORS - 1, .kind = APPEND}}},
      {SCIFI, 0, 1, {{SCIFI_VERSION, .kind = REMOVE_WORDS}}},
      {SCIFI, 0, 2, {{SCIFI_VERSION, .value = 2}, {.more = TAIL - 1, .kind = APPEND}}},
      {SCIFI,
       RUN3_CABLING,
       3,
       {{SCIFI_VERSION, .value = 3},
        {.more = TAIL - 1, .kind = APPEND},
        {0, 0x3E800000 /* 0.25 */, SCIFI_MAT_SLOTS * 4 - 1, SCIFI_MAT_CHANNELS / 4 - 1, APPEND}}},
      {ECAL, 0, 1, {{.kind = REMOVE_WORDS}}},
      {ECAL, RUN3_CABLING, 2, {{.value = 5}, {.value = 2, .more = 2, .kind = APPEND}}}};
  for (size_t v = 0; v < COUNT_OF(VERSIONS); v++)
    add_seed(seeds, VERSIONS[v].file, VERSIONS[v].options, VERSIONS[v].edits,
             VERSIONS[v].n_edits * sizeof(Edit));
}

void fuzz_make_seeds(Seeds *seeds) {
  static const float beam[12] = {0, 0.5f, -0.25f, 3, [10] = 400, -200}, down = -1;
  static const char charges[] = "# x y z strength\n600 2000 4000 -6.5e5\n";
  add_seed(seeds, BEAMLINE, 0, beam + 1, 2 * sizeof(float));
  add_seed(seeds, BEAMLINE, WHOLE_TRIGGER, beam, sizeof beam);
  add_seed(seeds, POLARITY, 0, &down, sizeof down);
  add_seed(seeds, FIELD, 0, charges, strlen(charges));
  add_seed(seeds, FIELD, WHOLE_TRIGGER, charges, strlen(charges));
  const Edit count = {.place = 3, .kind = ADD_TO_WORD + AT_LANDMARK * EDIT_KINDS};
  const Edit figures = {2000, float_bits(1), .more = 100, .kind = SCALE_FLOAT};
  for (unsigned file = VELO; file < N_FILES; file++) {
    add_seed(seeds, file, RUN3_CABLING, &count, sizeof count);
    add_seed(seeds, file, 0, &count, sizeof count);
    add_seed(seeds, file, WHOLE_TRIGGER, &figures, sizeof figures);
  }
  add_other_versions(seeds);
}
