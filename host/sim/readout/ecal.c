/* The ECal's response and banks. An electron or a photon leaves all its energy in a narrow shower.
 * A hadron may start a wide one at some depth, and leaves part of its energy; otherwise a charged
 * particle only ionises. Across a shower the energy falls as 1 / (r^2 + radius^2)^2. */
#include "host/conditions/blob.h"
#include "host/sim/readout/damage.h"

#include <stdlib.h>

#define STOCHASTIC_TERM 3.16 /* sqrt(MeV): 10% at 1 GeV */
#define CONSTANT_TERM 0.01
#define NOISE_ADC 1.27
#define EM_RADIUS 13.0        /* mm: 90% is then within the Moliere radius */
#define NARROWEST_HADRON 18.0 /* mm: the radius, when neutral pions take most of the energy */
#define WIDEST_HADRON 75.0
#define REACH 5.0               /* radii: where a shower is cut off */
#define INTERACTION_LENGTHS 1.1 /* from front to back */
#define LEAST_SEEN 0.4          /* of the energy of a hadron that showers at the front */
#define MOST_SEEN 1.2
#define IONISATION_MEV 330.0 /* of a fast particle from front to back */

enum { PDG_ELECTRON = 11, PDG_MUON = 13, PDG_LAST_LEPTON = 18, PDG_PHOTON = 22 };
enum { MAX_WINDOW = 64, IONISATION_STEPS = 3, LOWEST_ADC = -256, HIGHEST_ADC = 3839 };
enum { PACKED_VERSION = 2 }; /* versions 4 to 6 are Calo banks */

typedef struct {
  const EcalGeometry *geometry;
  uint8_t version;
} EcalLayout;

static bool prepare_ecal(void *memory, const void *table, BankVersions versions, double *plane_z,
                         Error *error) {
  EcalLayout *layout = memory;
  const EcalGeometry *ecal = layout->geometry = table;
  plane_z[0] = ecal->front_z;
  if (ecal->has_sources)
    return choose_version("ECal", versions.ecal, 5, 4, 6, &layout->version, error);
  return choose_version("ECal", versions.ecal, PACKED_VERSION, PACKED_VERSION, PACKED_VERSION,
                        &layout->version, error);
}

/* The columns or rows that a shower reaches, and the share of it in each. */
typedef struct {
  int first, count;
  double share[MAX_WINDOW];
} Window;

static double profile_below(double offset, double radius) {
  return offset / sqrt(offset * offset + radius * radius) / 2;
}

static void open_window(Window *window, double centre, double radius, double cell_size,
                        int half_cells) {
  window->first = max_int((int)floor((centre - REACH * radius) / cell_size), -half_cells);
  const int last = min_int((int)floor((centre + REACH * radius) / cell_size), half_cells - 1);
  window->count = min_int(last - window->first + 1, MAX_WINDOW);
  double below = profile_below(window->first * cell_size - centre, radius);
  for (int i = 0; i < window->count; i++) {
    const double next = profile_below((window->first + i + 1) * cell_size - centre, radius);
    window->share[i] = next - below;
    below = next;
  }
}

/* A particle on its way through the calorimeter. */
typedef struct {
  const EcalGeometry *ecal;
  Readout *readout;
  const Crossing *crossing;
} Passage;

static void point_at(const Passage *passage, double depth, float point[3]) {
  const Crossing *crossing = passage->crossing;
  const double dz = depth + passage->ecal->dz_dy * crossing->y;
  point[0] = (float)(crossing->x + crossing->tx * dz);
  point[1] = (float)(crossing->y + crossing->ty * dz);
  point[2] = (float)(passage->ecal->front_z + dz);
}

static void shower(const Passage *passage, double depth, double radius, double energy) {
  float at[3];
  point_at(passage, depth, at);
  const double x = ecal_face_coordinate(passage->ecal, 0, at[0], at[1], at[2]);
  const double y = ecal_face_coordinate(passage->ecal, 1, at[0], at[1], at[2]);
  for (const EcalArea *area = passage->ecal->areas; area < passage->ecal->areas + ECAL_AREAS;
       area++) {
    const double size = area->cell_size, reach = REACH * radius;
    if (fabs(x) + reach < area->hole_columns * size && fabs(y) + reach < area->hole_rows * size)
      continue;
    Window columns, rows;
    open_window(&columns, x, radius, size, area->half_columns);
    open_window(&rows, y, radius, size, area->half_rows);
    for (int j = 0; j < rows.count; j++) {
      for (int i = 0; i < columns.count; i++) {
        const uint32_t cell = ecal_grid_cell(area, columns.first + i, rows.first + j);
        if (cell == ECAL_NO_CELL) continue;
        passage->readout->cell_energy[cell] += (float)(energy * rows.share[j] * columns.share[i]);
      }
    }
  }
}

static void ionise(const Passage *passage, double depth, double energy) {
  for (int step = 0; step < IONISATION_STEPS; step++) {
    float at[3];
    point_at(passage, depth * (step + 0.5) / IONISATION_STEPS, at);
    const uint32_t cell = ecal_cell_at(passage->ecal, at[0], at[1], at[2]);
    if (cell != ECAL_NO_CELL)
      passage->readout->cell_energy[cell] += (float)(energy / IONISATION_STEPS);
  }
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
  shower(passage, length * (1 + 2 * start) / 3,
         random_between(random, NARROWEST_HADRON, WIDEST_HADRON),
         sampled(share * (kinetic - lost), random));
}

static unsigned cross_ecal(const void *memory, Readout *readout, UNUSED const Plane *plane,
                           const Crossing *crossing, Random *random) {
  const EcalGeometry *ecal = ((const EcalLayout *)memory)->geometry;
  const Passage passage = {ecal, readout, crossing};
  const int species = abs(crossing->pdg);
  const double kinetic =
      sqrt(sim_square(crossing->p) + sim_square(crossing->mass)) - crossing->mass;
  const double shower_depth = ecal->shower_z - ecal->front_z;
  float at[3];
  point_at(&passage, shower_depth, at);
  if (ecal_cell_at(ecal, at[0], at[1], at[2]) == ECAL_NO_CELL) return 0;
  if (species == PDG_ELECTRON || species == PDG_PHOTON)
    shower(&passage, shower_depth, EM_RADIUS, sampled(kinetic, random));
  else if (species == PDG_MUON || species > PDG_LAST_LEPTON)
    penetrate(&passage, species != PDG_MUON, kinetic, random);
  else
    return 0; /* a neutrino */
  return 1;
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
  for (unsigned channel = 0; channel < ECAL_CARD_CHANNELS; channel++) {
    const int value = adc_of(adc, cells[channel]);
    const bool is_long = value < -SHORT_OFFSET || value >= SHORT_OFFSET;
    const uint64_t field = (uint64_t)(value + (is_long ? LONG_OFFSET : SHORT_OFFSET)) << bits % 32;
    words[bits / 32] |= (uint32_t)field;
    words[bits / 32 + 1] |= (uint32_t)(field >> 32);
    pattern |= (uint32_t)is_long << channel;
    bits += is_long ? LONG_BITS : SHORT_BITS;
  }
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
  for (unsigned cell = 0; cell < ECAL_CELLS; cell++) {
    const double signal = ecal->gain[cell] > 0 ? readout->cell_energy[cell] / ecal->gain[cell] : 0;
    const double level = signal + ecal->pedestal + NOISE_ADC * quick_noise(random);
    adc[cell] =
        (int16_t)((int)(sim_clamp(level, LOWEST_ADC, HIGHEST_ADC) - LOWEST_ADC + 0.5) + LOWEST_ADC);
    readout->shower_energy += readout->cell_energy[cell];
  }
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
