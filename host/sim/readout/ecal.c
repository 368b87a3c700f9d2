/* The ECal's response and banks. An electron or a photon leaves all its energy in a narrow shower.
 * A hadron may start a wide one at some depth, and leaves part of its energy; otherwise a charged
 * particle only ionises. lanes/ecal.h shares a shower out among the cells. */
#include "host/conditions/blob.h"
#include "host/sim/readout/damage.h"

#include <stdlib.h>

#define STOCHASTIC_TERM 3.16 /* sqrt(MeV): 10% at 1 GeV */
#define CONSTANT_TERM 0.01
#define EM_RADIUS 13.0        /* mm: 90% is then within the Moliere radius */
#define NARROWEST_HADRON 18.0 /* mm: the radius, when neutral pions take most of the energy */
#define WIDEST_HADRON 75.0
#define INTERACTION_LENGTHS 1.1 /* from front to back */
#define LEAST_SEEN 0.4          /* of the energy of a hadron that showers at the front */
#define MOST_SEEN 1.2
#define IONISATION_MEV 330.0 /* of a fast particle from front to back */

enum { PDG_ELECTRON = 11, PDG_MUON = 13, PDG_LAST_LEPTON = 18, PDG_PHOTON = 22 };
enum { IONISATION_STEPS = 3, NO_PLACE = -1 };
enum { PACKED_VERSION = 2 }; /* versions 4 to 6 are Calo banks */

static void measure_cells(EcalLayout *layout) {
  const EcalGeometry *ecal = layout->geometry;
  for (int place = 0; place < GRID_PLACES; place++) {
    const EcalArea *area = &ecal->areas[place / (GRID_SIDE * GRID_SIDE)];
    const uint32_t cell = ecal_grid_cell(area, place % GRID_SIDE - area->half_columns,
                                         place / GRID_SIDE % GRID_SIDE - area->half_rows);
    if (cell == ECAL_NO_CELL) continue;
    layout->place_of_cell[cell] = (uint16_t)place;
    layout->per_gain[cell] = ecal->gain[cell] > 0 ? 1 / ecal->gain[cell] : 0;
  }
}

static bool prepare_ecal(void *memory, const void *table, BankVersions versions, double *plane_z,
                         Error *error) {
  EcalLayout *layout = memory;
  const EcalGeometry *ecal = layout->geometry = table;
  plane_z[0] = ecal->front_z;
  measure_cells(layout);
  if (ecal->has_sources)
    return choose_version("ECal", versions.ecal, 5, 4, 6, &layout->version, error);
  return choose_version("ECal", versions.ecal, PACKED_VERSION, PACKED_VERSION, PACKED_VERSION,
                        &layout->version, error);
}

/* A particle on its way through the calorimeter. */
typedef struct {
  const EcalLayout *layout;
  const EcalGeometry *ecal;
  Readout *readout;
  const Crossing *crossing;
} Passage;

/* In the grids' coordinates. */
typedef struct {
  float x, y;
} Spot;

static inline Spot spot_at(const Passage *passage, double depth) {
  const Crossing *crossing = passage->crossing;
  const float dz = (float)depth + passage->ecal->dz_dy * crossing->y;
  const float x = crossing->x + crossing->tx * dz, y = crossing->y + crossing->ty * dz;
  const float z = passage->ecal->front_z + dz;
  const float *a = passage->ecal->to_face[0], *b = passage->ecal->to_face[1];
  return (Spot){a[0] * x + a[1] * y + a[2] * z + a[3], b[0] * x + b[1] * y + b[2] * z + b[3]};
}

static inline bool is_within(Spot spot, float cell_size, int columns, int rows) {
  return max_float(fabsf(spot.x) - (float)columns * cell_size,
                   fabsf(spot.y) - (float)rows * cell_size) < 0;
}

/* Where its cell is in the grids, or NO_PLACE. Each area lies in the hole of the one before. */
static inline int place_of(const EcalGeometry *ecal, Spot spot) {
  const EcalArea *area = ecal->areas;
  int a = 0;
  for (int i = 0; i < ECAL_AREAS; i++)
    a += is_within(spot, area[i].cell_size, area[i].hole_columns, area[i].hole_rows);
  if (a == ECAL_AREAS || !is_within(spot, area->cell_size, area->half_columns, area->half_rows))
    return NO_PLACE;
  const int column = (int)(spot.x / area[a].cell_size + (float)area[a].half_columns);
  const int row = (int)(spot.y / area[a].cell_size + (float)area[a].half_rows);
  return (a * GRID_SIDE + min_int(row, GRID_SIDE - 1)) * GRID_SIDE + min_int(column, GRID_SIDE - 1);
}

static void shower(const Passage *passage, double depth, double radius, double energy) {
  const Spot spot = spot_at(passage, depth);
  passage->readout->kernels->add_shower(passage->layout,
                                        &(Shower){spot.x, spot.y, (float)radius, (float)energy},
                                        passage->readout->grids);
}

static void ionise(const Passage *passage, double depth, double energy) {
  for (int step = 0; step < IONISATION_STEPS; step++) {
    const int place =
        place_of(passage->ecal, spot_at(passage, depth * ((step + 0.5) / IONISATION_STEPS)));
    if (place != NO_PLACE) passage->readout->grids[place] += (float)(energy / IONISATION_STEPS);
  }
}

/* As deposits.h describes it. */
static double ionisation(const Crossing *crossing, Random *random) {
  const double peak = LOSS_PEAK_START + LOSS_PEAK_WIDTH * random_uniform(random);
  const double tail = LOSS_TAIL_SCALE / (LOSS_RAREST + random_uniform(random));
  const double slowness = sim_min(1 + sim_square(crossing->mass / crossing->p), MAX_SLOWNESS);
  return sim_square(crossing->charge) * slowness * (peak + tail);
}

static double sampled(double energy, Random *random) {
  const double variance = sim_square(STOCHASTIC_TERM) * energy + sim_square(CONSTANT_TERM * energy);
  return sim_max(0, energy + sqrt(variance) * random_gaussian(random));
}

/* For a hadron or a muon. The later a shower starts, the more of it leaks out at the back. */
static void penetrate(const Passage *passage, bool is_hadron, double kinetic, Random *random) {
  const double length = passage->ecal->back_z - passage->ecal->front_z;
  const double start = is_hadron ? sim_min(random_exponential(random) / INTERACTION_LENGTHS, 1) : 1;
  const double lost =
      sim_min(IONISATION_MEV * start * ionisation(passage->crossing, random), kinetic);
  if (lost > 0) ionise(passage, start * length, lost);
  if (start == 1) return;
  const double share = sqrt(1 - start) * random_between(random, LEAST_SEEN, MOST_SEEN);
  const double radius = random_between(random, NARROWEST_HADRON, WIDEST_HADRON);
  shower(passage, length * (1 + 2 * start) / 3, radius, sampled(share * (kinetic - lost), random));
}

static void enter(const Passage *passage, Random *random) {
  const Crossing *crossing = passage->crossing;
  const int species = abs(crossing->pdg);
  const double kinetic =
      sqrt(sim_square(crossing->p) + sim_square(crossing->mass)) - crossing->mass;
  const double shower_depth = passage->ecal->shower_z - passage->ecal->front_z;
  if (place_of(passage->ecal, spot_at(passage, shower_depth)) == NO_PLACE) return;
  if (species == PDG_ELECTRON || species == PDG_PHOTON)
    shower(passage, shower_depth, EM_RADIUS, sampled(kinetic, random));
  else if (species == PDG_MUON || species > PDG_LAST_LEPTON)
    penetrate(passage, species != PDG_MUON, kinetic, random);
  else
    return; /* a neutrino */
  *(Arrival *)buffer_push(&passage->readout->arrivals, sizeof(Arrival)) =
      (Arrival){crossing->particle, crossing->x, crossing->y, crossing->p};
}

static void cross_ecal(const void *memory, Readout *readout, const Crossing *crossings,
                       size_t count, Random *random) {
  const EcalLayout *layout = memory;
  memset(readout->grids, 0, sizeof readout->grids);
  for (const Crossing *at = crossings; at < crossings + count; at++)
    enter(&(Passage){layout, layout->geometry, readout, at}, random);
}

/* The banks hold every cell. Packed banks give each channel 4 or 12 bits, filled in from the least
 * significant bit. Calo banks give each 12, from the most significant. */
enum { PACKED_BANK_CARDS = 7 };
enum { SHORT_BITS = 4, SHORT_OFFSET = 8, LONG_BITS = 12, LONG_OFFSET = 256, TRIGGER_WORDS = 3 };

static int adc_of(const int16_t *adc, uint16_t cell) {
  return cell == ECAL_NO_CELL ? 0 : adc[cell];
}

static bool has_cells(const uint16_t cells[ECAL_CARD_CHANNELS]) {
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++)
    if (cells[channel] != ECAL_NO_CELL) return true;
  return false;
}

/* A header, no trigger part, a word that marks the long fields, and the fields. */
static void pack_card(Buffer *payload, uint32_t code, const uint16_t *cells, const int16_t *adc) {
  uint32_t words[ECAL_CARD_CHANNELS * LONG_BITS / 32 + 1] = {0}, pattern = 0, bits = 0;
  uint64_t pending = 0; /* the word being filled, and what has run over */
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    const int value = adc_of(adc, cells[channel]);
    const uint32_t is_long = (uint32_t)(value + SHORT_OFFSET) >= 2 * SHORT_OFFSET;
    const uint32_t field = value + SHORT_OFFSET + is_long * (LONG_OFFSET - SHORT_OFFSET);
    const uint32_t width = SHORT_BITS + is_long * (LONG_BITS - SHORT_BITS);
    pending |= (uint64_t)field << bits % 32;
    words[bits / 32] = (uint32_t)pending;
    pending >>= (bits % 32 + width) & 32;
    pattern |= is_long << channel;
    bits += width;
  }
  words[bits / 32] = (uint32_t)pending;
  const uint32_t field_bytes = (bits + 31) / 32 * 4;
  put_u32(payload, (field_bytes + 4) << 7 | code << 14);
  put_u32(payload, pattern);
  buffer_append(payload, words, field_bytes);
}

static void write_packed(Readout *readout, const EcalGeometry *ecal, const int16_t *adc,
                         Buffer *out) {
  uint32_t source = 0, n_cards = 0;
  for (uint32_t code = 0; code < ECAL_CARD_CODES; code++) {
    const uint16_t card = ecal->card_of_code[code];
    if (card == ECAL_UNKNOWN_CARD || !has_cells(ecal->card_cells[card])) continue;
    pack_card(&readout->payload, code, ecal->card_cells[card], adc);
    if (++n_cards % PACKED_BANK_CARDS == 0)
      flush_bank(readout, BANK_ECAL_PACKED, PACKED_VERSION, source++, out);
  }
  if (readout->payload.size) flush_bank(readout, BANK_ECAL_PACKED, PACKED_VERSION, source, out);
}

/* `cells` is NULL for an empty slot. */
static void put_slot(Buffer *payload, const uint16_t *cells, const int16_t *adc, bool big_endian) {
  uint64_t pending = 0;
  for (unsigned channel = 0, bits = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    pending = pending << LONG_BITS | (cells ? adc_of(adc, cells[channel]) + LONG_OFFSET : 0);
    bits += LONG_BITS;
    if (bits < 32) continue;
    bits -= 32;
    const uint32_t word = (uint32_t)(pending >> bits);
    put_u32(payload, big_endian ? __builtin_bswap32(word) : word);
  }
}

static void write_calo(Readout *readout, const EcalGeometry *ecal, const int16_t *adc,
                       uint8_t version, Buffer *out) {
  for (uint32_t source = 0; source < ECAL_SOURCES; source++) {
    const uint16_t *cards = ecal->card_of_slot[source];
    if (cards[0] == ECAL_UNKNOWN_CARD) continue;
    for (unsigned i = 0; version < 6 && i < TRIGGER_WORDS; i++) put_u32(&readout->payload, 0);
    for (unsigned slot = 0; slot < ECAL_SOURCE_SLOTS; slot++) {
      const uint16_t *cells = cards[slot] < ECAL_MAX_CARDS ? ecal->card_cells[cards[slot]] : NULL;
      put_slot(&readout->payload, cells, adc, version == 4);
    }
    flush_bank(readout, BANK_CALO, version, SUBSYSTEM_ECAL << SUBSYSTEM_SHIFT | source, out);
  }
}

static void finish_ecal(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const EcalLayout *layout = memory;
  const EcalGeometry *ecal = layout->geometry;
  int16_t adc[ECAL_CELLS];
  float energy[ECAL_CELLS], total = 0;
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++)
    total += energy[cell] = readout->grids[layout->place_of_cell[cell]];
  readout->shower_energy = total;
  readout->kernels->digitise_cells(layout, energy, (uint32_t)random_bits(random), adc);
  damage_cells(readout, adc);
  if (layout->version == PACKED_VERSION)
    write_packed(readout, ecal, adc, out);
  else
    write_calo(readout, ecal, adc, layout->version, out);
}

static void list_ecal(const void *memory, Buffer *list) {
  const EcalGeometry *ecal = ((const EcalLayout *)memory)->geometry;
  uint16_t source_of_card[ECAL_MAX_CARDS] = {0};
  for (uint32_t code = 0, n_cards = 0; code < ECAL_CARD_CODES; code++) {
    const uint16_t card = ecal->card_of_code[code];
    if (card != ECAL_UNKNOWN_CARD && has_cells(ecal->card_cells[card]))
      source_of_card[card] = (uint16_t)(n_cards++ / PACKED_BANK_CARDS);
  }
  for (uint32_t slot = 0; slot < ECAL_SOURCES * ECAL_SOURCE_SLOTS; slot++) {
    const uint32_t source = slot / ECAL_SOURCE_SLOTS;
    const uint16_t card = ecal->card_of_slot[source][slot % ECAL_SOURCE_SLOTS];
    if (card < ECAL_MAX_CARDS)
      source_of_card[card] = (uint16_t)(SUBSYSTEM_ECAL << SUBSYSTEM_SHIFT | source);
  }
  for (uint32_t cell = 0; cell < ECAL_CELLS; cell++) {
    const uint32_t card = ecal->cell_channel[cell] / ECAL_CARD_CHANNELS;
    if (card < ecal->n_cards) add_channels(list, (Targets){cell, 1, cell, source_of_card[card]});
  }
}

const Subdetector ECAL_READOUT = {"EcalGeometry", sizeof(EcalLayout), 1,        prepare_ecal,
                                  cross_ecal,     finish_ecal,        list_ecal};
