#include "host/io/luminosity.h"

#include "host/io/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { LUMINOSITY_VERSION = 2, WORD_BITS = 32, SHORT_WORDS = 22, LONG_WORDS = 59 };
enum { LONG_FORM_PERIOD = 30, LONG_FORM_PHASE = 1 }; /* in orbits */
enum { BUNCH_SLOTS = 3564, BUNCH_CLOCK_KHZ = 40078 };

/* The sources of fields besides the device's counters. */
enum { KEY = LUMI_COUNTERS, T0_LOW, T0_HIGH, BCID_LOW, BCID_HIGH, CROSSING_TYPE, SOURCES };

/* It holds the sum of `count` sources, as shift + scale * sum if it has a scale. */
typedef struct {
  char name[24];
  uint32_t word, first_bit, bits;
  uint32_t source, count;
  double shift, scale;
} BitField;

#define ONE(first) .source = (first), .count = 1
#define ETA(bin) ONE(LUMI_TRACKS_BY_ETA + (bin))
#define MUON(station, region) ONE(LUMI_MUON_CHANNELS + MUON_REGIONS * ((station)-2) + (region)-1)
#define SCIFI_SOURCE(station, module) \
  (LUMI_SCIFI_HITS + 2 * (LUMI_SCIFI_MODULES * ((station)-1) + (module)))
#define SCIFI(station, module, modules) .source = SCIFI_SOURCE(station, module), 2 * (modules)
#define ECAL(area, half) ONE(LUMI_ECAL_ET + 2 * (area) + (half)), 16384, 0.2
enum { OUTER, MIDDLE, INNER };
enum { BOTTOM, TOP };

static const BitField short_form[] = {
    {"encodingKey", 0, 0, 32, ONE(KEY)},
    {"T0Low", 1, 0, 32, ONE(T0_LOW)},
    {"T0High", 2, 0, 32, ONE(T0_HIGH)},
    {"BCIDLow", 3, 0, 32, ONE(BCID_LOW)},
    {"ECalEtot", 4, 0, 22, ONE(LUMI_ECAL_ENERGY), 65536, 0.0667},
    {"SciFiT1M4", 4, 22, 10, SCIFI(1, 4, 1)},
    {"PlumeLumiOverthrLow", 5, 0, 22, ONE(LUMI_PLUME_FLAGS)},
    {"SciFiT2M4", 5, 22, 10, SCIFI(2, 4, 1)},
    {"PlumeLumiOverthrHigh", 6, 0, 22, ONE(LUMI_PLUME_FLAGS + 1)},
    {"MuonHitsM2R1", 6, 22, 10, MUON(2, 1)},
    {"ECalET", 7, 0, 20, LUMI_ECAL_ET, 2 * ECAL_AREAS, 65536, 0.2},
    {"PlumeAvgLumiADC", 7, 20, 12, ONE(LUMI_PLUME_MEAN_ADC)},
    {"ECalETInnerTop", 8, 0, 18, ECAL(INNER, TOP)},
    {"BCIDHigh", 8, 18, 14, ONE(BCID_HIGH)},
    {"ECalETMiddleTop", 9, 0, 18, ECAL(MIDDLE, TOP)},
    {"VeloVertexX", 9, 18, 14, ONE(LUMI_VERTEX_X), 8192, 1638.4},
    {"ECalETOuterTop", 10, 0, 18, ECAL(OUTER, TOP)},
    {"VeloVertexY", 10, 18, 14, ONE(LUMI_VERTEX_Y), 8192, 1638.4},
    {"ECalETInnerBottom", 11, 0, 18, ECAL(INNER, BOTTOM)},
    {"VeloVertexZ", 11, 18, 14, ONE(LUMI_VERTEX_Z), 8192, 16.384},
    {"ECalETMiddleBottom", 12, 0, 18, ECAL(MIDDLE, BOTTOM)},
    {"SciFiT1M123", 12, 18, 13, SCIFI(1, 1, 3)},
    {"GEC", 12, 31, 1, ONE(LUMI_QUIET)},
    {"ECalETOuterBottom", 13, 0, 18, ECAL(OUTER, BOTTOM)},
    {"SciFiT2M123", 13, 18, 13, SCIFI(2, 1, 3)},
    {"SciFiT3M123", 14, 0, 13, SCIFI(3, 1, 3)},
    {"VeloTracks", 14, 13, 11, ONE(LUMI_VELO_TRACKS)},
    {"MuonHitsM2R4", 14, 24, 8, MUON(2, 4)},
    {"VeloFiducialTracks", 15, 0, 11, ONE(LUMI_FIDUCIAL_TRACKS)},
    {"SciFiT3M45", 15, 11, 11, SCIFI(3, 4, 2)},
    {"MuonHitsM2R2", 15, 22, 10, MUON(2, 2)},
    {"VeloTracksEtaBin1", 16, 0, 9, ETA(1)},
    {"VeloTracksEtaBin2", 16, 9, 9, ETA(2)},
    {"VeloTracksEtaBin3", 16, 18, 9, ETA(3)},
    {"BXType", 16, 27, 2, ONE(CROSSING_TYPE)},
    {"VeloTracksEtaBin4", 17, 0, 9, ETA(4)},
    {"VeloTracksEtaBin5", 17, 9, 9, ETA(5)},
    {"VeloTracksEtaBin6", 17, 18, 9, ETA(6)},
    {"MuonHitsM2R3", 18, 0, 9, MUON(2, 3)},
    {"MuonHitsM3R1", 18, 9, 9, MUON(3, 1)},
    {"MuonHitsM4R3", 18, 18, 9, MUON(4, 3)},
    {"MuonHitsM3R2", 19, 0, 8, MUON(3, 2)},
    {"MuonHitsM3R3", 19, 8, 8, MUON(3, 3)},
    {"MuonHitsM4R1", 19, 16, 8, MUON(4, 1)},
    {"MuonHitsM4R4", 19, 24, 8, MUON(4, 4)},
    {"VeloTracksEtaBin0", 20, 0, 7, ETA(0)},
    {"VeloTracksEtaBin7", 20, 7, 7, ETA(7)},
    {"MuonHitsM3R4", 20, 14, 7, MUON(3, 4)},
    {"MuonHitsM4R2", 20, 21, 7, MUON(4, 2)},
    {"MuonTracks", 21, 0, 7, ONE(LUMI_MUON_STUBS)},
    {"VeloVertices", 21, 7, 6, ONE(LUMI_VERTICES)},
    {"FiducialVeloVertices", 21, 13, 6, ONE(LUMI_FIDUCIAL_VERTICES)},
};

struct LuminosityLayout {
  Buffer fields; /* the short form's, then those that the long one adds */
  uint32_t keys[LUMINOSITY_FORMS];
};

static const BitField *field_at(const LuminosityLayout *layout, size_t f) {
  return (const BitField *)layout->fields.data + f;
}

static size_t count_fields(const LuminosityLayout *layout, LuminosityForm form) {
  return form == LUMINOSITY_SHORT ? COUNT_OF(short_form) : layout->fields.size / sizeof(BitField);
}

static uint16_t payload_size(LuminosityForm form) {
  return (form == LUMINOSITY_SHORT ? SHORT_WORDS : LONG_WORDS) * sizeof(uint32_t);
}

/* Adds a field after the last, in the next word if it does not fit. Returns its name, to fill. */
static char *append_field(LuminosityLayout *layout, uint32_t source, uint32_t bits) {
  const BitField last = *field_at(layout, count_fields(layout, LUMINOSITY_LONG) - 1);
  const uint32_t end = last.first_bit + last.bits;
  const bool fits = last.bits == bits && end + bits <= WORD_BITS;
  BitField *field = buffer_extend(&layout->fields, sizeof *field);
  *field = (BitField){"", last.word + !fits, fits ? end : 0, bits, ONE(source)};
  return field->name;
}

static void append_scifi_modules(LuminosityLayout *layout, int first, int end, uint32_t bits) {
  for (int station = 1; station <= LUMI_SCIFI_STATIONS; station++) {
    const int modules = LUMI_SCIFI_MODULES - (station < LUMI_SCIFI_STATIONS);
    for (int module = first; module < end && module < modules; module++)
      for (int side = 0; side < 2; side++)
        snprintf(append_field(layout, SCIFI_SOURCE(station, module) + side, bits),
                 sizeof short_form->name, "SciFiT%dQ%sM%d", station, side ? "13" : "02", module);
  }
}

static json_t *form_table(const LuminosityLayout *layout, LuminosityForm form) {
  json_t *counters = json_array();
  for (size_t f = 0; f < count_fields(layout, form); f++) {
    const BitField *field = field_at(layout, f);
    json_t *counter = json_pack("{s:s, s:i, s:i}", "name", field->name, "offset",
                                field->word * WORD_BITS + field->first_bit, "size", field->bits);
    if (field->scale > 0)
      json_object_update_new(counter,
                             json_pack("{s:f, s:f}", "shift", field->shift, "scale", field->scale));
    json_array_append_new(counters, counter);
  }
  return json_pack("{s:i, s:i, s:o}", "version", 0, "size", payload_size(form), "counters",
                   counters);
}

LuminosityLayout *luminosity_layout_create(void) {
  enum { INNER_MODULES = 4, INNER_BITS = 13, ADC_BITS = 12, OUTER_BITS = 10, KEY_DIGITS = 9 };
  LuminosityLayout *layout = allocate(1, sizeof *layout);
  buffer_append(&layout->fields, short_form, sizeof short_form);
  append_scifi_modules(layout, 0, INNER_MODULES, INNER_BITS);
  for (int channel = 0; channel < PLUME_BOARDS * PLUME_BOARD_CHANNELS; channel++)
    snprintf(append_field(layout, LUMI_PLUME_ADC + channel, ADC_BITS), sizeof short_form->name,
             "PlumeLumiADC%02d", channel);
  append_scifi_modules(layout, INNER_MODULES, LUMI_SCIFI_MODULES, OUTER_BITS);

  for (LuminosityForm form = 0; form < LUMINOSITY_FORMS; form++) {
    json_t *table = form_table(layout, form);
    char *text = json_dumps(table, JSON_COMPACT | JSON_REAL_PRECISION(KEY_DIGITS));
    layout->keys[form] = XXH32(text, strlen(text), 0);
    free(text);
    json_decref(table);
  }
  return layout;
}

void luminosity_layout_destroy(LuminosityLayout *layout) {
  if (layout) buffer_free(&layout->fields);
  free(layout);
}

void luminosity_set_key(LuminosityLayout *layout, LuminosityForm form, uint32_t key) {
  layout->keys[form] = key;
}

json_t *luminosity_tables(const LuminosityLayout *layout) {
  json_t *tables = json_object();
  for (LuminosityForm form = 0; form < LUMINOSITY_FORMS; form++) {
    char key[16];
    snprintf(key, sizeof key, "0x%08x", layout->keys[form]);
    json_object_set_new(tables, key, form_table(layout, form));
  }
  return tables;
}

static uint32_t all_ones(const BitField *field) { return UINT32_MAX >> (WORD_BITS - field->bits); }

/* All ones stand for a counter that is not filled, or that overflows. */
static uint32_t stored_value(const BitField *field, const double *sources) {
  double sum = 0;
  for (uint32_t s = 0; s < field->count; s++) sum += sources[field->source + s];
  if (sum <= NOT_COUNTED) return all_ones(field);
  const double value = field->scale > 0 ? field->shift + field->scale * sum : sum;
  return value < 0 ? 0 : value < all_ones(field) ? (uint32_t)value : all_ones(field);
}

void record_add_luminosity(Buffer *out, const LuminosityLayout *layout, const Odin *odin,
                           const float counters[LUMI_COUNTERS]) {
  const LuminosityForm form =
      odin->orbit % LONG_FORM_PERIOD == LONG_FORM_PHASE ? LUMINOSITY_LONG : LUMINOSITY_SHORT;
  const uint64_t crossing = (uint64_t)BUNCH_SLOTS * odin->orbit + odin->bunch;
  const uint64_t start_us = odin->gps_time_us - 1000 * crossing / BUNCH_CLOCK_KHZ;
  double sources[SOURCES] = {[KEY] = layout->keys[form],
                             [T0_LOW] = (uint32_t)start_us,
                             [T0_HIGH] = (uint32_t)(start_us >> WORD_BITS),
                             [BCID_LOW] = (uint32_t)crossing,
                             [BCID_HIGH] = (uint32_t)(crossing >> WORD_BITS),
                             [CROSSING_TYPE] = odin->crossing_type};
  for (int c = 0; c < LUMI_COUNTERS; c++) sources[c] = counters[c];

  uint32_t words[LONG_WORDS];
  memset(words, UINT8_MAX, sizeof words);
  for (size_t f = 0; f < count_fields(layout, form); f++) {
    const BitField *field = field_at(layout, f);
    words[field->word] ^= (all_ones(field) ^ stored_value(field, sources)) << field->first_bit;
  }
  bank_append(out, &(Bank){.payload = (const uint8_t *)words,
                           .size = payload_size(form),
                           .source = HLT1_SOURCE,
                           .type = BANK_LUMINOSITY,
                           .version = LUMINOSITY_VERSION});
}

/* The fields of the timing bank and the one-bit field use their whole range. */
static json_t *field_json(const BitField *field, const uint8_t *payload) {
  const uint32_t stored =
      load_u32(payload + field->word * sizeof(uint32_t)) >> field->first_bit & all_ones(field);
  if (stored == all_ones(field) && field->source < LUMI_COUNTERS && field->bits > 1)
    return json_null();
  return field->scale > 0 ? json_real((stored - field->shift) / field->scale)
                          : json_integer(stored);
}

json_t *luminosity_read(const LuminosityLayout *layout, const Bank *bank, bool ours) {
  for (LuminosityForm form = 0; form < LUMINOSITY_FORMS; form++) {
    if (bank->size != payload_size(form)) continue;
    if (!ours && load_u32(bank->payload) != layout->keys[form]) continue;
    json_t *counters = json_object();
    for (size_t f = 0; f < count_fields(layout, form); f++)
      json_object_set_new(counters, field_at(layout, f)->name,
                          field_json(field_at(layout, f), bank->payload));
    return counters;
  }
  return NULL;
}
