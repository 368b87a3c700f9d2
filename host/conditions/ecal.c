/* ecal_geometry.bin: the cards' channels, the cells' neighbours, centres and gains, and the planes.
 * Version 3 finds a card by its code; versions 4 and 5 by its source and slot. Each list follows
 * its 32-bit length. */
#include "host/conditions/blob.h"
#include "host/conditions/conditions.h"
#include "host/conditions/ecal_areas.h"

enum {
  OLDEST_VERSION = 3,
  NEWEST_VERSION = 5,
  UNVERSIONED_FIRST_CODE = 129,
  EMPTY_SLOT_ROW = 9999
};

#define MAX_PEDESTAL 4096.0f /* the range of the ADC */
#define MAX_CELL_SIZE 500.0f /* mm */

static const Plausible PLANE_Z = {11000, 15000}, PLANE_SLOPE = {-0.2f, 0.2f};
static const Plausible OFFSET = {-20000, 20000}, GAIN = {0, 1e4f};

/* Reads the channels of all cards, and returns their number. Codes that do not exist have rows of
 * zeros, which would read as cell 0. */
static uint32_t parse_cards(Blob *blob, EcalGeometry *ecal, uint32_t first_code) {
  static const uint16_t MISSING[ECAL_CARD_CHANNELS] = {0};
  const uint32_t length = blob_u32(blob), n_cards = length / ECAL_CARD_CHANNELS;
  if (!blob_require(blob,
                    length % ECAL_CARD_CHANNELS == 0 && n_cards <= ECAL_MAX_CARDS &&
                        first_code <= ECAL_CARD_CODES - n_cards,
                    "a map of %u channels from card %u is impossible", length, first_code))
    return 0;
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) ecal->cell_channel[cell] = (uint16_t)length;
  for (uint32_t card = 0; card < n_cards; card++) {
    uint16_t cells[ECAL_CARD_CHANNELS];
    blob_read(blob, cells, sizeof cells);
    if (memcmp(cells, MISSING, sizeof cells) == 0) continue;
    if (!ecal->has_sources) ecal->card_of_code[first_code + card] = (uint16_t)card;
    for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
      const uint16_t cell = cells[channel];
      if (cell >= ECAL_CELLS) continue;
      blob_require(blob, ecal->cell_channel[cell] == length, "cell %d has two channels", cell);
      ecal->cell_channel[cell] = (uint16_t)(card * ECAL_CARD_CHANNELS + channel);
      ecal->card_cells[card][channel] = cell;
    }
  }
  return n_cards;
}

static bool has_neighbour(const EcalGeometry *ecal, unsigned cell, unsigned other) {
  for (int i = 0; i < ECAL_MAX_NEIGHBOURS; i++)
    if (ecal->neighbours[cell][i] == other) return true;
  return false;
}

/* A list may have gaps. The files of 2021 fill it up with zeros, so a 0 is cell 0 only the first
 * time, and if cell 0 has this one for its neighbour in turn. */
static void parse_neighbours(Blob *blob, EcalGeometry *ecal) {
  blob_expect(blob, "the number of neighbours", blob_u32(blob), ECAL_CELLS * ECAL_MAX_NEIGHBOURS);
  for (unsigned cell = 0; cell <= ECAL_NO_CELL; cell++)
    for (int i = 0; i < ECAL_MAX_NEIGHBOURS; i++) ecal->neighbours[cell][i] = ECAL_NO_CELL;
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    for (unsigned i = 0, count = 0; i < ECAL_MAX_NEIGHBOURS; i++) {
      const uint16_t other = blob_u16(blob);
      if (other == ECAL_BLOB_NO_CELL) continue;
      if (other == 0 && (!has_neighbour(ecal, 0, cell) || has_neighbour(ecal, cell, 0))) continue;
      if (blob_require(blob, other < ECAL_CELLS && other != cell,
                       "cell %u has the impossible neighbour %u", cell, other))
        ecal->neighbours[cell][count++] = other;
    }
  }
}

/* In whole mm, so that equal distances are equal. */
static float cell_distance(const EcalGeometry *ecal, unsigned cell, unsigned other) {
  return roundf(fabsf(ecal->x[other] - ecal->x[cell]) + fabsf(ecal->y[other] - ecal->y[cell]));
}

static void sort_neighbours(EcalGeometry *ecal, unsigned cell) {
  uint16_t *others = ecal->neighbours[cell];
  for (int i = 1; i < ECAL_MAX_NEIGHBOURS && others[i] != ECAL_NO_CELL; i++) {
    const uint16_t other = others[i];
    const float distance = cell_distance(ecal, cell, other);
    int place = i;
    for (; place > 0 && cell_distance(ecal, cell, others[place - 1]) > distance; place--)
      others[place] = others[place - 1];
    others[place] = other;
  }
}

static void parse_cells(Blob *blob, EcalGeometry *ecal) {
  parse_neighbours(blob, ecal);
  blob_expect(blob, "the number of coordinates", blob_u32(blob), 2 * ECAL_CELLS);
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    ecal->x[cell] = blob_float(blob);
    ecal->y[cell] = blob_float(blob);
    blob_within(blob, "the x of cell", cell, ecal->x[cell], OFFSET);
    blob_within(blob, "the y of cell", cell, ecal->y[cell], OFFSET);
  }
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) sort_neighbours(ecal, cell);
  blob_expect(blob, "the number of gains", blob_u32(blob), ECAL_CELLS);
  blob_floats(blob, ecal->gain, ECAL_CELLS);
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    blob_require(blob, ecal->gain[cell] >= 0, "cell %u has a negative gain", cell);
    blob_within(blob, "the gain of cell", cell, ecal->gain[cell], GAIN);
  }
}

/* The blob's plane of the shower maximum is only 3 radiation lengths deep. The centre of an
 * electron's or a photon's shower lies ln(E / critical energy) + 1 deep: 7.5 of the 25, at 7 GeV.
 */
#define SHOWER_DEPTH_SHARE 0.3f

static void parse_frame(Blob *blob, EcalGeometry *ecal) {
  float transform[3][4], planes[3][4]; /* a plane is A x + B y + C z + D = 0 */
  blob_expect(blob, "the length of the transform", blob_u32(blob), 12);
  for (int i = 0; i < 3; i++) blob_floats(blob, transform[i], 4);
  memcpy(ecal->to_face, transform, sizeof ecal->to_face);
  blob_expect(blob, "the length of the planes", blob_u32(blob), 12);
  float z[3] = {0};
  for (int i = 0; i < 3; i++) {
    blob_floats(blob, planes[i], 4);
    if (!blob_require(blob, fabsf(planes[i][2]) > 0.9f, "a plane does not face the beam")) return;
    z[i] = -planes[i][3] / planes[i][2];
    blob_within(blob, "the z of plane", i, z[i], PLANE_Z);
    blob_within(blob, "the tilt of plane", i, planes[i][1] / planes[i][2], PLANE_SLOPE);
  }
  ecal->front_z = z[0];
  ecal->shower_z = z[0] + SHOWER_DEPTH_SHARE * (z[2] - z[0]);
  ecal->back_z = z[2];
  ecal->dz_dy = -planes[1][1] / planes[1][2];
  blob_require(blob, z[0] <= z[1] && z[1] < z[2], "its planes are not in order of z");

  const float cell_size = blob_float(blob);
  if (!blob_require(blob, cell_size > 1 && cell_size < MAX_CELL_SIZE, "the cell size is %g mm",
                    (double)cell_size))
    return;
  ecal_lay_out_areas(cell_size, ecal->areas);
  blob_expect(blob, "the number of area bounds", blob_u32(blob), ECAL_AREAS + 1);
  for (int a = 0; a < ECAL_AREAS; a++)
    blob_expect(blob, "an area's first cell", blob_u32(blob), ecal->areas[a].first_cell);
  blob_expect(blob, "the end of the last area", blob_u32(blob), ECAL_CELLS);
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++)
    blob_require(blob, ecal_cell_at(ecal, ecal->x[cell], ecal->y[cell], ecal->shower_z) == cell,
                 "cell %u is not at its place in the grid", cell);
}

/* A source that has any slot has all three: LHCb leaves those after its last board unset. */
static void add_source(uint16_t cards[ECAL_SOURCE_SLOTS]) {
  for (int slot = 0; slot < ECAL_SOURCE_SLOTS; slot++)
    if (cards[slot] == ECAL_UNKNOWN_CARD) cards[slot] = ECAL_EMPTY_SLOT;
}

static void parse_slots(Blob *blob, EcalGeometry *ecal) {
  const uint32_t length = blob_u32(blob);
  if (!blob_require(blob, length <= ECAL_SOURCES * ECAL_SOURCE_SLOTS, "it has too many sources"))
    return;
  bool has_board[ECAL_SOURCES * ECAL_SOURCE_SLOTS] = {0}, cabled[ECAL_MAX_CARDS] = {0};
  for (uint32_t i = 0; i < length; i++) has_board[i] = blob_u32(blob) != 0;
  blob_expect(blob, "the number of slots", blob_u32(blob), length);
  for (uint32_t i = 0; i < length; i++) {
    const uint32_t row = blob_u32(blob);
    if (row == UINT32_MAX) continue;
    uint16_t *cards = ecal->card_of_slot[i / ECAL_SOURCE_SLOTS];
    add_source(cards);
    if (row == EMPTY_SLOT_ROW || !has_board[i]) continue;
    if (!blob_require(blob, row < ecal->n_cards && !cabled[row],
                      "slot %u has card %u, which is impossible or repeated", i, row))
      return;
    cabled[row] = true;
    cards[i % ECAL_SOURCE_SLOTS] = (uint16_t)row;
  }
}

static void bundle_cells(EcalGeometry *ecal) {
  for (const EcalArea *area = ecal->areas; area < ecal->areas + ECAL_AREAS; area++)
    for (unsigned cell = area->first_cell; cell < ECAL_CELLS; cell++) /* later areas overwrite */
      ecal->cells[cell] =
          (EcalCell){ecal->x[cell], ecal->y[cell], area->cell_size, ecal->gain[cell]};
}

static void find_steps(EcalGeometry *ecal) {
  for (int cell = 0, count = 0; cell <= ECAL_NO_CELL; cell++) {
    int16_t *steps = ecal->steps[count];
    for (int i = 0; i < ECAL_MAX_NEIGHBOURS; i++) {
      const int other = ecal->neighbours[cell][i];
      steps[i] = (int16_t)(other == ECAL_NO_CELL ? 0 : other - cell);
    }
    count += count == 0 || memcmp(steps, ecal->steps[count - 1], sizeof *ecal->steps) != 0;
    ecal->steps_of_cell[cell] = (uint16_t)(count - 1);
  }
}

/* Channels without a cell come last. */
static void order_card(EcalGeometry *ecal, unsigned card) {
  const uint16_t *cells = ecal->card_cells[card];
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    unsigned before = 0;
    for (unsigned other = 0; other < ECAL_CARD_CHANNELS; other++)
      before +=
          cells[other] < cells[channel] || (cells[other] == cells[channel] && other < channel);
    ecal->card_order[card][before] = (uint8_t)channel;
    if (cells[channel] != ECAL_NO_CELL)
      ecal->cell_place[cells[channel]] = (uint16_t)(card * ECAL_CARD_CHANNELS + before);
  }
}

static void find_places(EcalGeometry *ecal) {
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) /* until a card is found to have it */
    ecal->cell_place[cell] = (uint16_t)(ecal->n_cards * ECAL_CARD_CHANNELS + cell % ECAL_RUN_CELLS);
  for (unsigned card = 0; card < ecal->n_cards; card++) order_card(ecal, card);
  ecal->has_runs = 1;
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    const unsigned run = cell / ECAL_RUN_CELLS, along = cell % ECAL_RUN_CELLS;
    if (along == 0) ecal->run_place[run] = ecal->cell_place[cell];
    if (ecal->cell_place[cell] != ecal->run_place[run] + along) ecal->has_runs = 0;
  }
}

static void parse_ecal(Blob *blob, void *table) {
  EcalGeometry *ecal = table;
  memset(ecal->card_of_code, 0xFF, sizeof ecal->card_of_code);
  memset(ecal->card_of_slot, 0xFF, sizeof ecal->card_of_slot);
  for (int card = 0; card < ECAL_MAX_CARDS; card++)
    for (int channel = 0; channel < ECAL_CARD_CHANNELS; channel++)
      ecal->card_cells[card][channel] = ECAL_NO_CELL;
  const uint32_t word = blob_u32(blob);
  const bool has_version = word != UNVERSIONED_FIRST_CODE;
  const uint32_t version = has_version ? word : OLDEST_VERSION;
  const uint32_t first_code = has_version ? blob_u32(blob) : word;
  blob_require(blob, version >= OLDEST_VERSION && version <= NEWEST_VERSION,
               "version %u is unknown", version);
  ecal->has_sources = version > OLDEST_VERSION;
  blob_expect(blob, "the number of channels of a card", blob_u32(blob), ECAL_CARD_CHANNELS);
  blob_expect(blob, "the number of cells", blob_u32(blob), ECAL_CELLS);
  ecal->pedestal = blob_float(blob);
  blob_require(blob, fabsf(ecal->pedestal) < MAX_PEDESTAL, "the pedestal is %g counts",
               (double)ecal->pedestal);
  ecal->n_cards = parse_cards(blob, ecal, first_code);
  parse_cells(blob, ecal);
  parse_frame(blob, ecal);
  bundle_cells(ecal);
  find_steps(ecal);
  find_places(ecal);
  if (ecal->has_sources) parse_slots(blob, ecal);
  if (version == NEWEST_VERSION) /* corrections for LHCb's own clusters */
    blob_skip(blob, blob_u32(blob) * sizeof(float));
}

static bool build_ecal(const Geometry *geometry, void *table, Error *error) {
  return blob_parse(geometry, ECAL_BLOB, parse_ecal, table, error);
}

CONDITION_TYPE(EcalGeometry, build_ecal);
