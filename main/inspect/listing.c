#include "main/inspect/listing.h"

#include "host/io/index.h"
#include "host/io/luminosity.h"
#include "host/io/output.h"
#include "host/io/selections.h"
#include "host/io/stamp.h"
#include "main/cli/options.h"
#include "main/inspect/catalogue.h"
#include "main/inspect/signal.h"
#include "main/record/inputs.h"

#include <stdio.h>
#include <stdlib.h>

enum { FLOAT_DIGITS = 9, WORD_BITS = 32 };

typedef struct {
  bool json, with_truth;
  Catalogue *catalogue;
  LuminosityLayout *layout;
  Truth truth;
  TrueDecay decay;
  uint64_t n_events, damage;

  /* Of the current event. If it has several sets of reports, the newest comes last. */
  size_t bytes;  /* without the truth, which real events do not have */
  double pileup; /* NaN unless the simulator has noted it */
  Decisions decisions;
  Bank routing, luminosity;
  Selections selections;
} Listing;

static bool note_bank(const Bank *bank, void *context) {
  Listing *listing = context;
  if (!is_truth_bank(bank)) listing->bytes += BANK_HEADER_SIZE + pad_to_word(bank->size);
  stamp_take_pileup(bank, &listing->pileup);
  if (!is_hlt1_report(bank)) return true;
  if (decisions_open(bank, &listing->decisions)) {
    listing->routing = listing->luminosity = (Bank){0};
    selections_clear(&listing->selections);
  }
  if (bank->type == BANK_ROUTING_BITS) listing->routing = *bank;
  if (bank->type == BANK_LUMINOSITY) listing->luminosity = *bank;
  selections_take_bank(&listing->selections, bank);
  return true;
}

static json_t *links_json(const Selections *selections, const Object *object) {
  json_t *links = json_array();
  for (uint32_t link = 0; object && link < object->n_links; link++)
    json_array_append_new(links, json_integer(object_link(selections, object, link)));
  return links;
}

static json_t *objects_json(const Selections *selections) {
  json_t *objects = json_array();
  for (uint32_t place = 0; place < selections_size(selections); place++) {
    const Object *object = selections_object(selections, place);
    const ObjectDescription *description = describe_object(object->kind);
    json_t *json = json_pack("{s:s}", "kind", description->name);
    for (int v = 0; v < description->n_values; v++)
      json_object_set_new(json, description->values[v], number_json(object->values[v]));
    if (object->kind != OBJECT_CLUSTER)
      json_object_set_new(json, object->kind == OBJECT_TRACK ? "lhcbids" : "daughters",
                          links_json(selections, object));
    json_array_append_new(objects, json);
  }
  return objects;
}

static const Object *selection_of(const Selections *selections, uint32_t line) {
  for (uint32_t place = 0; place < selections_size(selections); place++) {
    const Object *object = selections_object(selections, place);
    if (object->kind == OBJECT_SELECTION && object->values[0] == (float)(line + 1)) return object;
  }
  return NULL;
}

static json_t *lines_json(const Listing *listing, Decider decider) {
  const Selections *selections = &listing->selections;
  json_t *lines = json_array();
  for (uint32_t report = 0, line; report < listing->decisions.n_lines; report++)
    if (decisions_accepted(&listing->decisions, report, &line))
      json_array_append_new(
          lines, json_pack("{s:o, s:i, s:b, s:o}", "name", line_name(decider, line), "id", line + 1,
                           "complete", !decisions_incomplete(&listing->decisions, report),
                           "candidates", links_json(selections, selection_of(selections, line))));
  return lines;
}

static json_t *routing_json(const Bank *bank) {
  json_t *bits = json_array();
  for (uint32_t bit = 0; bit < bank->size / sizeof(uint32_t) * WORD_BITS; bit++)
    if (load_u32(bank->payload + bit / WORD_BITS * sizeof(uint32_t)) >> bit % WORD_BITS & 1)
      json_array_append_new(bits, json_integer(bit));
  return bits;
}

static json_t *luminosity_json(const Listing *listing) {
  const Bank *bank = &listing->luminosity;
  return luminosity_read(
      listing->layout, bank,
      bank->size >= sizeof(uint32_t) &&
          catalogue_has_luminosity_key(listing->catalogue, load_u32(bank->payload)));
}

static json_t *event_json(Listing *listing, Batch *batch, uint32_t position, const Odin *odin) {
  listing->bytes = 0;
  listing->pileup = NAN;
  listing->decisions = (Decisions){0};
  listing->routing = listing->luminosity = (Bank){0};
  selections_clear(&listing->selections);
  batch_visit_banks(batch, position, note_bank, listing);
  Error error;
  if (!selections_decode(&listing->selections, &error))
    batch_report(batch, position, error.message);
  const DecisionKeys keys = listing->decisions.keys;
  const Decider decider = catalogue_find(listing->catalogue, batch_event_file(batch, position),
                                         odin->run, &listing->decisions);
  /* clang-format off */
  json_t *event = json_pack("{s:I, s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o?}",
                            "run", (json_int_t)odin->run,
                            "event", (json_int_t)odin->event_number,
                            "bytes", (json_int_t)listing->bytes,
                            "config_id", (json_int_t)decider.config_id,
                            "tck", (json_int_t)keys.tck,
                            "encoding_key", (json_int_t)keys.encoding_key,
                            "routing_bits", routing_json(&listing->routing),
                            "lines", lines_json(listing, decider),
                            "objects", objects_json(&listing->selections),
                            "luminosity", luminosity_json(listing));
  /* clang-format on */
  if (!listing->with_truth) return event;
  const bool sound = truth_read(&listing->truth, batch, position, &error);
  if (!sound) batch_report(batch, position, error.message);
  const Truth none = {0};
  true_decay_find(&listing->decay, sound ? &listing->truth : &none);
  json_object_set_new(event, "pileup", number_json(listing->pileup));
  json_object_set_new(event, "signal", signal_json(&listing->decay));
  json_object_set_new(event, "decay", decay_json(&listing->decay));
  return event;
}

static void print_numbers(const char *before, const json_t *numbers) {
  size_t index;
  const json_t *number;
  json_array_foreach(numbers, index, number)
    printf("%s%lld", index ? " " : before, json_integer_value(number));
}

static void print_values(json_t *object) {
  const char *key;
  const json_t *value;
  json_object_foreach(object, key, value)
    if (json_is_number(value)) printf(" %s=%.9g", key, json_number_value(value));
}

static void print_event(const json_t *event) {
  printf("Run %lld, event %lld", json_count(event, "run"), json_count(event, "event"));
  print_numbers(", routing bits ", json_object_get(event, "routing_bits"));
  size_t index;
  json_t *item;
  json_array_foreach(json_object_get(event, "lines"), index, item) {
    printf("\n  %s", json_text_at(item, "name"));
    print_numbers(": objects ", json_object_get(item, "candidates"));
    if (json_is_false(json_object_get(item, "complete"))) printf(": too many candidates to report");
  }
  json_array_foreach(json_object_get(event, "objects"), index, item) {
    if (json_object_get(item, "id")) continue;
    printf("\n  %4zu %s", index, json_text_at(item, "kind"));
    print_values(item);
    print_numbers(", of objects ", json_object_get(item, "daughters"));
    const size_t n_hits = json_array_size(json_object_get(item, "lhcbids"));
    if (n_hits) printf(", %zu hits", n_hits);
  }
  if (json_is_object(json_object_get(event, "luminosity"))) printf("\n  luminosity:");
  print_values(json_object_get(event, "luminosity"));
  printf("\n");
}

static void list_batch(Listing *listing, Batch *batch, BankIndex *index) {
  batch_unpack(batch);
  batch_index(batch, 0, batch_size(batch), 0, index);
  for (uint32_t e = 0; e < index->n_events; e++) {
    json_t *event = event_json(listing, batch, index->position[e], &index->odin[e]);
    if (listing->json) {
      printf(listing->n_events++ ? ",\n" : "\n");
      json_dumpf(event, stdout, JSON_COMPACT | JSON_REAL_PRECISION(FLOAT_DIGITS));
    } else {
      print_event(event);
    }
    json_decref(event);
  }
  for (uint32_t i = 0; i < batch_damage_count(batch); i++, listing->damage++)
    complain("%s", batch_damage(batch, i));
}

ExitStatus list_events(Reader *reader, bool json, bool truth) {
  enum { BATCH_SIZE = 128 };
  Listing listing = {json, truth, catalogue_open(reader_files(reader), false),
                     .layout = luminosity_layout_create(),
                     .damage = check_input_records(reader_files(reader), complain)};
  Batch *batch = batch_create();
  BankIndex index = {0};
  if (json) printf("{\"events\": [");
  while (!ferror(stdout) && reader_next(reader, batch, BATCH_SIZE))
    list_batch(&listing, batch, &index);
  if (json) printf("\n], \"damage\": %llu}\n", (unsigned long long)listing.damage);
  bank_index_free(&index);
  batch_destroy(batch);
  selections_free(&listing.selections);
  truth_free(&listing.truth);
  true_decay_free(&listing.decay);
  luminosity_layout_destroy(listing.layout);
  catalogue_close(listing.catalogue);
  return listing.damage ? EXIT_DAMAGED_INPUT : EXIT_DONE;
}
