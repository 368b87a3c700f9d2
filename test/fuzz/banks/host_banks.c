/* The banks that the host reads: ODIN, the truth, the simulator's stamp, and the reports of
 * decisions, selections and luminosity. What is accepted must survive being written and read again.
 * An input is banks. */
#include "host/checker/association.h"
#include "host/io/luminosity.h"
#include "host/io/odin.h"
#include "host/io/output.h"
#include "host/io/reader.h"
#include "host/io/selections.h"
#include "host/io/stamp.h"
#include "test/fuzz/banks/event.h"

#include <stdlib.h>

enum { MAX_BYTES = 16384, CHECKED_TRACKS = 4, MAX_TRACK_HITS = 32 };

static const LuminosityLayout *layout(void) {
  static LuminosityLayout *made;
  return made ? made : (made = luminosity_layout_create());
}

static void check_luminosity(const Bank *bank, bool must_be_read) {
  json_t *counters = luminosity_read(layout(), bank, bank->source & 1);
  REQUIRE(counters || !must_be_read);
  const char *name;
  json_t *value;
  json_object_foreach(counters, name, value) REQUIRE(json_is_number(value) || json_is_null(value));
  json_decref(counters);
}

static void check_odin(const Bank *bank) {
  const Odin odin = odin_decode(bank);
  REQUIRE(odin.valid == (bank->size == ODIN_SIZE && (bank->version == 6 || bank->version == 7)));
  REQUIRE(odin.run == (odin.valid ? load_u32(bank->payload) : 0));
  REQUIRE(odin.valid || !odin_continues_train(&odin));
  if (!odin.valid) return;
  uint32_t words[ODIN_WORDS], again[ODIN_WORDS];
  const Bank written = odin_encode(&odin, bank->version, words);
  const Odin read = odin_decode(&written);
  odin_encode(&read, bank->version, again);
  REQUIRE(memcmp(words, again, sizeof words) == 0 && read.event_number == odin.event_number);
  for (size_t w = 0; w < ODIN_WORDS; w++) REQUIRE(!(words[w] & ~load_u32(bank->payload + 4 * w)));

  if (odin.bunch % 8 != 1) return; /* a summary takes long to read */
  float counters[LUMI_COUNTERS];
  for (size_t c = 0; c < LUMI_COUNTERS; c++) counters[c] = float_from_bits(words[c % ODIN_WORDS]);
  Buffer body = {0};
  record_add_luminosity(&body, layout(), &odin, counters);
  Bank summary;
  REQUIRE(bank_next(body.data, body.size, &(size_t){0}, &summary));
  check_luminosity(&summary, true);
  buffer_free(&body);
}

static void check_decisions(const Bank *bank) {
  Decisions decisions;
  if (!decisions_open(bank, &decisions)) return;
  for (uint32_t report = 0, line; report < decisions.n_lines; report++) {
    const uint8_t bits = decisions.reports[4 * (size_t)report];
    REQUIRE(decisions_accepted(&decisions, report, &line) == (bits & 1) && line <= UINT16_MAX);
    REQUIRE(decisions_incomplete(&decisions, report) == (bits >> 1 & 1));
  }
}

/* The objects that a reader meets on its way down from one. Each is counted off `budget`. */
static void descend(const Selections *selections, uint32_t place, int depth, int *budget) {
  REQUIRE(place < selections_size(selections) && --*budget >= 0 && depth <= MAX_DECAY_OBJECTS);
  const Object *object = selections_object(selections, place);
  for (uint32_t link = 0; link < object->n_links && object->kind != OBJECT_TRACK; link++)
    descend(selections, object_link(selections, object, link), depth + 1, budget);
}

static bool same_bytes(const Buffer *a, const Buffer *b) {
  return a->size == b->size && (a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

static void check_selections(Selections *selections) {
  Error error;
  if (!selections_decode(selections, &error)) {
    REQUIRE(selections_size(selections) == 0 && strstr(error.message, "HltSelReports"));
    return;
  }
  REQUIRE(selections_size(selections) <= selections->payload.size);
  for (uint32_t place = 0; place < selections_size(selections); place++) {
    const Object *object = selections_object(selections, place);
    REQUIRE(4 * ((size_t)object->first_link + object->n_links) <= selections->links.size);
    const int trees = object->kind == OBJECT_SELECTION ? (int)object->n_links : 1;
    descend(selections, place, 0, &(int){1 + trees * MAX_DECAY_OBJECTS});
  }
  Selections again = {0};
  REQUIRE(selections_encode(selections));
  buffer_append(&again.payload, selections->payload.data, selections->payload.size);
  REQUIRE(selections_decode(&again, &error) && again.links.size == selections->links.size);
  REQUIRE(selections_encode(&again) && same_bytes(&again.payload, &selections->payload));
  selections_free(&again);
}

/* Reads the truth of the one record in `record`, which it finishes. */
static bool read_truth(Buffer *record, Truth *truth) {
  record_finish(record, 0);
  Reader *reader = reader_open_memory(record->data, record->size, "input");
  Batch *batch = batch_create();
  REQUIRE(reader_next(reader, batch, 1));
  batch_unpack(batch);
  REQUIRE(batch_size(batch) == 1);
  stamp_read(batch, 0, UINT32_MAX);
  Error error;
  const bool sound = truth_read(truth, batch, 0, &error);
  REQUIRE(sound || strstr(error.message, "malformed: "));
  batch_destroy(batch);
  reader_close(reader);
  return sound;
}

static void associate(const Truth *truth, const CheckedTrack *tracks, uint32_t count) {
  static Associator associator;
  associator_begin_event(&associator, truth);
  Association parts[CHECKED_TRACKS + 1] = {associate_cluster(&associator, 0, 0, 1000)};
  for (uint32_t t = 0; t < count; t++) {
    parts[t + 1] = associate_track(&associator, tracks[t].lhcbids, tracks[t].n_hits);
    const Association pair = associate_combination(&associator, parts + t, 2);
    REQUIRE(!pair.is_whole || pair.is_signal);
  }
}

/* The checker is given tracks that match the first particles, and a vertex at the origin. */
static void validate(const Truth *truth) {
  static Checker *checker;
  if (!checker) checker = checker_create();
  uint32_t ids[CHECKED_TRACKS][MAX_TRACK_HITS];
  CheckedTrack tracks[CHECKED_TRACKS];
  uint32_t count = 0;
  for (; count < CHECKED_TRACKS && count < truth->n_particles; count++) {
    const TrueParticle *particle = &truth->particles[count];
    CheckedTrack *track = &tracks[count];
    *track = (CheckedTrack){ids[count], 0, 9000, 900, 1, .has_state = true, .state.variance_x = 1};
    for (int detector = 0; detector < TRUTH_DETECTORS; detector++)
      for (uint32_t h = 0; h < particle->n_hits[detector] && track->n_hits < MAX_TRACK_HITS; h++)
        ids[count][track->n_hits++] = particle->hits[detector][h];
  }
  associate(truth, tracks, count);
  const CheckedVertex vertex = {.variance_z = 1e4f};
  checker_add(checker, truth,
              &(CheckedEvent){.tracks[CHECKED_LONG] = {true, tracks, count},
                              .vertices = {true, &vertex, 1},
                              .muon_id_ran = true});
}

static void check_truth(Buffer *record) {
  Truth truth = {0};
  Buffer copies[2] = {{0}};
  const bool sound = read_truth(record, &truth);
  if (sound) validate(&truth);
  for (size_t i = 0; i < COUNT_OF(copies) && sound && truth.has_particles; i++) {
    record_begin(&copies[i], &(Odin){0}, NULL);
    record_add_truth(&copies[i], &truth);
    REQUIRE(read_truth(&copies[i], &truth));
  }
  REQUIRE(same_bytes(&copies[0], &copies[1]));
  buffer_free(&copies[0]);
  buffer_free(&copies[1]);
  truth_free(&truth);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static BankList list;
  banks_from_input(&list, data, size, MAX_BYTES);
  Selections selections = {0};
  Buffer record = {0};
  record_begin(&record, &(Odin){0}, NULL);
  record_add_routing_bits(&record, (uint32_t[ROUTING_WORDS]){0}); /* so that it is no train */
  bool has_luminosity = false;
  for (size_t b = 0; b < list.n_banks; b++) {
    Bank bank = list.banks[b];
    uint8_t *payload = fuzz_copy(bank.payload, bank.size);
    bank.payload = payload;
    if (bank.type == BANK_ODIN && b < 2) check_odin(&bank);
    if (bank.type == BANK_LUMINOSITY && !has_luminosity) check_luminosity(&bank, false);
    has_luminosity |= bank.type == BANK_LUMINOSITY;
    check_decisions(&bank);
    selections_take_bank(&selections, &bank);
    bank_append(&record, &bank);
    free(payload);
  }
  check_selections(&selections);
  check_truth(&record);
  selections_free(&selections);
  buffer_free(&record);
  return 0;
}

static void add_seed(Seeds *seeds, Buffer *body) {
  Buffer input = {0};
  size_t offset = 0;
  for (Bank bank; bank_next(body->data, body->size, &offset, &bank);) input_add_bank(&input, &bank);
  seeds_add(seeds, input.data, input.size);
  buffer_free(&input);
  body->size = 0;
}

static void add_selections(Buffer *body) {
  static const float values[MAX_OBJECT_VALUES] = {1, 2, 3, 4, 5, 6, 7, 8};
  static const uint32_t hits[] = {0x20000001, 0x20100002, 0x50040003};
  Selections selections = {0};
  const uint32_t tracks[] = {selections_add(&selections, OBJECT_TRACK, values, hits, 3),
                             selections_add(&selections, OBJECT_TRACK, values, hits, 2)};
  const uint32_t parts[] = {selections_add(&selections, OBJECT_VERTEX, values, tracks, 2),
                            selections_add(&selections, OBJECT_CLUSTER, values, NULL, 0)};
  const uint32_t mother = selections_add(&selections, OBJECT_VERTEX, values, parts, 2);
  selections_add(&selections, OBJECT_SELECTION, values, &mother, 1);
  REQUIRE(selections_encode(&selections));
  record_add_selections(body, &selections);
  selections_free(&selections);
}

static void add_truth(Buffer *body) {
  static const uint32_t velo[] = {0x20000001, 0x20100002, 0x20200003}, ut[] = {0x30400000};
  static const uint32_t scifi[] = {0x50040003, 0x50050003, 0x50060003};
  const TrueParticle particle = {.pdg = 13,
                                 .p = 9000,
                                 .pt = 900,
                                 .eta = 3,
                                 .charge = 1,
                                 .is_long = true,
                                 .from_signal = true,
                                 .n_hits = {3, 1, 3},
                                 .hits = {velo, ut, scifi}};
  record_add_truth(
      body, &(Truth){.particles = (TrueParticle[]){particle, particle},
                     .vertices = (TrueVertex[]){{.n_particles = 9}, {.z = 20}},
                     .n_particles = 2,
                     .n_vertices = 2,
                     .chain = {(ChainParticle[]){
                                   {.key = 7, .pdg = 443, .mother = NOT_IN_CHAIN, .name = "J/psi"},
                                   {.pdg = 13, .seen = SEEN_AS_TRACK},
                                   {.key = 1, .pdg = 22, .seen = SEEN_AS_PHOTON}},
                               &(Descent){0, 1}, &(TrueShower){2, 10, 10, 5000}, 3, 1, 1}});
}

void fuzz_make_seeds(Seeds *seeds) {
  Buffer body = {0};
  for (uint8_t version = 6; version <= 7; version++) {
    const Odin odin = {.run = 7, .orbit = version - 6, .bunch = 1};
    const Bank bank = odin_encode(&odin, version, (uint32_t[ODIN_WORDS]){0});
    bank_append(&body, &bank);
    add_seed(seeds, &body);
    record_add_luminosity(&body, layout(), &odin, (float[LUMI_COUNTERS]){NOT_COUNTED, 5});
    add_seed(seeds, &body);
  }
  record_add_decisions(&body, (DecisionKeys){0, 1}, (uint8_t[]){0, 1, 20}, (uint8_t[]){0, 0, 1}, 3);
  record_add_stamp(&body, &(Stamp){1, -1, STAMP_BUILT_IN}, 7.6);
  add_seed(seeds, &body);
  add_selections(&body);
  add_seed(seeds, &body);
  add_truth(&body);
  add_seed(seeds, &body);
  buffer_free(&body);
}
