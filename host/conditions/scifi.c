/* scifi_geometry.bin: counts, the cabling, 13 arrays of figures for the mats and, in file versions
 * 2 and 3, a shift for each channel. Odd file versions cable each link on its own; even ones give
 * only each bank's first channel. */
#include "device/model/scifi_geometry.h"
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"

#include <stdlib.h>

enum { NEWEST_VERSION = 3, FIRST_VERSION_WITH_TAIL = 2 };
enum { LAYER_SLOTS = SCIFI_MAT_SLOTS / SCIFI_LAYERS, MODULE_MATS = 4, MAX_QUARTER_MODULES = 6 };

#define MAX_SLOPE 0.2f
#define MAX_MAT_DZ 30.0f    /* mm from the layer's z */
#define MAX_SHIFT 5.0f      /* mm */
#define MIN_LAYER_GAP 10.0f /* mm */

static const Plausible LAYER_Z = {7000, 11000}, MAT_X = {-5000, 5000}, MIRROR_Y = {-1000, 1000};
static const Plausible LENGTH = {500, 5000}, PITCH = {0.05f, 1}, DIE_GAP_WIDTH = {0, 5};

/* The arrays, in file order. M is the middle of a mat's mirror edge, and E points across it. */
enum { MX, MY, MZ, EX, EY, EZ, U0, HALF_PITCH, DIE_GAP, SIPM_PITCH, DX_DY, DZ_DY, HEIGHT, FIGURES };

static SciFiMat mat_from_figures(const double f[FIGURES]) {
  const double y_mirror = f[MY] + f[U0] * f[EY];
  return (SciFiMat){
      .x0 = (float)(f[MX] + f[U0] * f[EX] - f[DX_DY] * y_mirror),
      .dx_du = (float)(f[EX] - f[DX_DY] * f[EY]),
      .z0 = (float)(f[MZ] + f[U0] * f[EZ] - f[DZ_DY] * y_mirror),
      .dz_du = (float)(f[EZ] - f[DZ_DY] * f[EY]),
      .half_pitch = (float)f[HALF_PITCH],
      .die_gap = (float)f[DIE_GAP],
      .sipm_pitch = (float)f[SIPM_PITCH],
      .y_mirror = (float)y_mirror,
      .dy_du = (float)f[EY],
      .height = (float)f[HEIGHT],
      .dx_dy = (float)f[DX_DY],
      .dz_dy = (float)f[DZ_DY],
  };
}

static bool is_sound_mat(const SciFiMat *mat, unsigned slot) {
  const bool top = slot / SCIFI_QUARTER_SLOTS % 4 >= 2;
  const float sipm_width = 2 * SCIFI_SIPM_CHANNELS * mat->half_pitch + mat->die_gap;
  return (top ? mat->height > 0 : mat->height < 0) && fabsf(fabsf(mat->dx_du) - 1) < MAX_SLOPE &&
         fabsf(mat->dx_dy) < MAX_SLOPE && fabsf(mat->dz_dy) < MAX_SLOPE &&
         fabsf(mat->dz_du) < MAX_SLOPE && fabsf(mat->dy_du) < MAX_SLOPE && mat->half_pitch > 0 &&
         mat->die_gap >= 0 && sipm_width <= mat->sipm_pitch && mat->sipm_pitch < 2 * sipm_width;
}

static void parse_mats(Blob *blob, SciFiGeometry *scifi, const uint32_t modules[SCIFI_QUARTERS]) {
  blob_expect(blob, "the number of mat slots", blob_u32(blob), SCIFI_MAT_SLOTS);
  double(*figures)[FIGURES] = allocate(SCIFI_MAT_SLOTS, sizeof *figures);
  for (unsigned array = 0; array < FIGURES; array++)
    for (unsigned slot = 0; slot < SCIFI_MAT_SLOTS; slot++) figures[slot][array] = blob_float(blob);
  for (unsigned slot = 0; slot < SCIFI_MAT_SLOTS; slot++) {
    if (slot % SCIFI_QUARTER_SLOTS / MODULE_MATS >= modules[slot / SCIFI_QUARTER_SLOTS]) continue;
    const SciFiMat mat = scifi->mats[slot] = mat_from_figures(figures[slot]);
    const float steps[] = {mat.x0, mat.half_pitch * mat.dx_du, mat.die_gap * mat.dx_du,
                           mat.sipm_pitch * mat.dx_du};
    memcpy(scifi->x_steps[slot], steps, sizeof steps);
    blob_require(blob, is_sound_mat(&scifi->mats[slot], slot),
                 "the mat in slot %u has an impossible direction, length or pitch", slot);
    blob_within(blob, "the x of the mat in slot", slot, mat.x0, MAT_X);
    blob_within(blob, "the y of the mat in slot", slot, mat.y_mirror, MIRROR_Y);
    blob_within(blob, "the length of the mat in slot", slot, fabsf(mat.height), LENGTH);
    blob_within(blob, "the pitch of the mat in slot", slot, 2 * mat.half_pitch, PITCH);
    blob_within(blob, "the die gap of the mat in slot", slot, mat.die_gap, DIE_GAP_WIDTH);
  }
  free(figures);
}

static void average_layer(Blob *blob, SciFiGeometry *scifi, unsigned layer) {
  const SciFiMat *mats = &scifi->mats[layer * LAYER_SLOTS];
  double count = 0, z = 0, dx_dy = 0, dz_dy = 0;
  for (unsigned i = 0; i < LAYER_SLOTS; i++) { /* empty slots are all zero */
    count += mats[i].height != 0;
    z += mats[i].z0;
    dx_dy += mats[i].dx_dy;
    dz_dy += mats[i].dz_dy;
  }
  scifi->layer_z[layer] = (float)(z / count);
  scifi->layer_dx_dy[layer] = (float)(dx_dy / count);
  scifi->layer_dz_dy[layer] = (float)(dz_dy / count);
  for (unsigned i = 0; i < LAYER_SLOTS; i++)
    blob_require(blob,
                 mats[i].height == 0 || fabsf(mats[i].z0 - scifi->layer_z[layer]) < MAX_MAT_DZ,
                 "the mats of layer %u are not at one z", layer);
  blob_require(blob,
               layer == 0 || scifi->layer_z[layer] > scifi->layer_z[layer - 1] + MIN_LAYER_GAP,
               "layer %u is not downstream of the one before it", layer);
  blob_within(blob, "the z of layer", layer, scifi->layer_z[layer], LAYER_Z);
}

static void add_bank(Blob *blob, SciFiGeometry *scifi, uint32_t row, uint32_t source) {
  uint8_t *entry = &scifi->row_of_source[source % SCIFI_SOURCE_KEYS];
  blob_require(blob, source <= UINT16_MAX && *entry == SCIFI_NO_BANK,
               "source id %#x is impossible or repeated", source);
  *entry = (uint8_t)row;
  scifi->source_of_row[row] = source;
}

/* `word` is the first word of the cabling, which the caller has had to read. */
static void parse_cabling(Blob *blob, SciFiGeometry *scifi, uint32_t word) {
  memset(scifi->row_of_source, SCIFI_NO_BANK, sizeof scifi->row_of_source);
  for (uint32_t row = 0; row < scifi->n_banks; row++) {
    if (row > 0) word = blob_u32(blob);
    add_bank(blob, scifi, row, scifi->has_link_map ? word : row);
    for (uint32_t link = 0; link < SCIFI_BANK_LINKS; link++)
      scifi->link_channel[row][link] = word + link * SCIFI_SIPM_CHANNELS;
  }
  if (scifi->has_link_map)
    blob_read(blob, scifi->link_channel, scifi->n_banks * sizeof scifi->link_channel[0]);
}

static bool is_real_sipm(const SciFiGeometry *scifi, uint32_t channel_id) {
  const uint32_t slot = scifi_mat_slot(channel_id);
  return channel_id % SCIFI_SIPM_CHANNELS == 0 && slot < SCIFI_MAT_SLOTS &&
         scifi->mats[slot].height != 0;
}

/* In a link map, an id of no station marks a link that is not connected. Without a map, a bank's
 * last links may run past the end of its quarter. */
static void check_links(Blob *blob, SciFiGeometry *scifi) {
  for (uint32_t row = 0; row < scifi->n_banks; row++) {
    for (uint32_t link = 0; link < SCIFI_BANK_LINKS; link++) {
      uint32_t *channel_id = &scifi->link_channel[row][link];
      if (is_real_sipm(scifi, *channel_id)) continue;
      blob_require(blob, scifi->has_link_map ? *channel_id < SCIFI_FIRST_CHANNEL : link > 0,
                   "link %u of bank %u starts at channel %#x, where there is no SiPM", link, row,
                   *channel_id);
      *channel_id = SCIFI_NO_LINK;
    }
  }
}

/* Without a link map, the spare links of a bank would read the first SiPMs of the next. */
static void cut_spare_links(SciFiGeometry *scifi) {
  for (uint32_t row = 0; row < scifi->n_banks; row++) {
    for (uint32_t other = 0; other < scifi->n_banks; other++) {
      const uint32_t gap = scifi->link_channel[other][0] - scifi->link_channel[row][0];
      for (uint32_t link = gap / SCIFI_SIPM_CHANNELS; link > 0 && link < SCIFI_BANK_LINKS; link++)
        scifi->link_channel[row][link] = SCIFI_NO_LINK;
    }
  }
}

/* SiPMs are ordered by their mats, which lie side by side, and within a mat by its direction. */
static uint32_t sipm_place(const SciFiGeometry *scifi, uint32_t channel_id) {
  enum { HALF_SLOTS = LAYER_SLOTS / 2, MAT_SIPMS = SCIFI_MAT_CHANNELS / SCIFI_SIPM_CHANNELS };
  const uint32_t slot = scifi_mat_slot(channel_id), half_layer = slot / HALF_SLOTS;
  const SciFiMat *mat = &scifi->mats[slot];
  uint32_t mats_before = 0;
  for (uint32_t other = half_layer * HALF_SLOTS; other < (half_layer + 1) * HALF_SLOTS; other++)
    mats_before += scifi->mats[other].height != 0 && scifi->mats[other].x0 < mat->x0;
  const uint32_t sipm = channel_id / SCIFI_SIPM_CHANNELS % MAT_SIPMS;
  return half_layer * SCIFI_HALF_LAYER_SIPMS + mats_before * MAT_SIPMS +
         (mat->dx_du > 0 ? sipm : MAT_SIPMS - 1 - sipm);
}

static bool runs_backwards(const SciFiGeometry *scifi, uint32_t channel_id) {
  return scifi->mats[scifi_mat_slot(channel_id)].dx_du < 0;
}

/* Whether a bank's links, from the first on, read SiPMs whose ids and places follow one another. */
static bool is_one_stretch(const SciFiGeometry *scifi, uint32_t row) {
  const uint32_t *ids = scifi->link_channel[row], links = scifi->banks[row].links;
  if (links == 0 || (links & (links + 1)) != 0) return false;
  const uint32_t first = sipm_place(scifi, ids[0]);
  const bool backwards = runs_backwards(scifi, ids[0]);
  for (uint32_t link = 1; links >> link; link++) {
    const uint32_t place = sipm_place(scifi, ids[link]);
    if (ids[link] != ids[0] + link * SCIFI_SIPM_CHANNELS ||
        runs_backwards(scifi, ids[link]) != backwards ||
        place != (backwards ? first - link : first + link) ||
        place / SCIFI_HALF_LAYER_SIPMS != first / SCIFI_HALF_LAYER_SIPMS)
      return false;
  }
  return true;
}

typedef struct {
  bool connected;
  uint8_t row, link;
} Reader;

/* Finds the link that reads the SiPM in each place. */
static bool find_readers(Blob *blob, SciFiGeometry *scifi, Reader readers[SCIFI_SIPM_PLACES]) {
  for (uint32_t row = 0; row < scifi->n_banks; row++) {
    for (uint32_t link = 0; link < SCIFI_BANK_LINKS; link++) {
      if (scifi->link_channel[row][link] == SCIFI_NO_LINK) continue;
      Reader *reader = &readers[sipm_place(scifi, scifi->link_channel[row][link])];
      if (!blob_require(blob, !reader->connected, "link %u of bank %u has another link's SiPM",
                        link, row))
        return false;
      *reader = (Reader){true, (uint8_t)row, (uint8_t)link};
      scifi->banks[row].links |= 1U << link;
    }
  }
  return true;
}

static void find_stretches(Blob *blob, SciFiGeometry *scifi) {
  Reader readers[SCIFI_SIPM_PLACES] = {0};
  if (!find_readers(blob, scifi, readers)) return;
  bool whole[SCIFI_MAX_BANKS];
  for (uint32_t row = 0; row < scifi->n_banks; row++) whole[row] = is_one_stretch(scifi, row);
  uint32_t n_stretches = 0, n_ordered = 0;
  for (uint32_t place = 0; place < SCIFI_SIPM_PLACES; place++) {
    const Reader reader = readers[place];
    if (reader.connected && (!whole[reader.row] || reader.link == 0)) {
      const uint32_t id = scifi->link_channel[reader.row][reader.link];
      const int32_t code = (int32_t)(id / SCIFI_SIPM_CHANNELS << SCIFI_SIPM_SHIFT | n_stretches++) |
                           (runs_backwards(scifi, id) ? SCIFI_BACKWARDS : 0);
      if (whole[reader.row]) {
        scifi->banks[reader.row].code = code;
        scifi->bank_order[n_ordered++] = reader.row;
      } else {
        scifi->link_code[reader.row][reader.link] = code;
      }
    }
    scifi->first_stretch[place / SCIFI_HALF_LAYER_SIPMS + 1] = n_stretches;
  }
  for (uint32_t row = 0; row < scifi->n_banks; row++)
    if (!whole[row]) scifi->bank_order[n_ordered++] = (uint8_t)row;
}

static void parse_tail(Blob *blob, SciFiGeometry *scifi) {
  blob_skip(blob, sizeof scifi->layer_z + sizeof scifi->layer_dx_dy); /* known from the mats */
  if (blob_left(blob) == 0) return;
  for (size_t i = 0; i < COUNT_OF(scifi->x_shift); i++) {
    const float shift = blob_float(blob) * scifi->mats[i / SCIFI_MAT_CHANNELS].dx_du;
    if (shift == 0) continue;
    blob_require(blob, fabsf(shift) < MAX_SHIFT, "channel %#zx is shifted by %g mm",
                 SCIFI_FIRST_CHANNEL + i, (double)shift);
    scifi->x_shift[i] = shift;
    scifi->has_x_shifts = 1;
  }
}

static void parse_counts(Blob *blob, uint32_t modules[SCIFI_QUARTERS]) {
  blob_expect(blob, "the number of stations", blob_u32(blob), 3);
  blob_expect(blob, "the number of layers in a station", blob_u32(blob), 4);
  blob_expect(blob, "the number of layers", blob_u32(blob), SCIFI_LAYERS);
  blob_expect(blob, "the number of quarters in a layer", blob_u32(blob), 4);
  blob_expect(blob, "the number of quarters", blob_u32(blob), SCIFI_QUARTERS);
  uint32_t mats = 0;
  for (unsigned q = 0; q < SCIFI_QUARTERS; q++) {
    modules[q] = blob_u32(blob);
    blob_require(blob, modules[q] >= 1 && modules[q] <= MAX_QUARTER_MODULES,
                 "quarter %u has %u modules", q, modules[q]);
    mats += modules[q] * MODULE_MATS;
  }
  blob_expect(blob, "the number of mats in a module", blob_u32(blob), MODULE_MATS);
  blob_expect(blob, "the number of mats", blob_u32(blob), mats);
}

static void parse_scifi(Blob *blob, void *table) {
  SciFiGeometry *scifi = table;
  uint32_t modules[SCIFI_QUARTERS];
  parse_counts(blob, modules);
  scifi->n_banks = blob_u32(blob);
  blob_require(blob, scifi->n_banks >= 1 && scifi->n_banks <= SCIFI_MAX_BANKS,
               "the number of banks is %u, not 1 to %d", scifi->n_banks, SCIFI_MAX_BANKS);
  const uint32_t word = blob_u32(blob);
  const bool has_version = word != SCIFI_FIRST_CHANNEL; /* the oldest files go straight on */
  const uint32_t version = has_version ? word : 0;
  if (!blob_require(blob, version <= NEWEST_VERSION, "version %u is unknown", version)) return;
  scifi->has_link_map = version % 2;
  parse_cabling(blob, scifi, has_version ? blob_u32(blob) : word);
  parse_mats(blob, scifi, modules);
  if (blob->failed) return;
  for (unsigned layer = 0; layer < SCIFI_LAYERS; layer++) average_layer(blob, scifi, layer);
  check_links(blob, scifi);
  if (!scifi->has_link_map) cut_spare_links(scifi);
  find_stretches(blob, scifi);
  if (version >= FIRST_VERSION_WITH_TAIL) parse_tail(blob, scifi);
}

static bool build_scifi(const Geometry *geometry, void *table, Error *error) {
  return blob_parse(geometry, SCIFI_BLOB, parse_scifi, table, error);
}

CONDITION_TYPE(SciFiGeometry, build_scifi);
