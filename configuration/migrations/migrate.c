/* Reads the shipped steps, checks their form, and takes them in order. */
#include "configuration/migrations/migrate.h"

#include "base/resources.h"
#include "configuration/migrations/steps.h"

#include <string.h>
#include <unistd.h>

typedef enum { WORD, WORDS, PAIRS, FIELDS } Form;

typedef struct {
  const char *key;
  Form form;
  bool required;
} Field;

enum { MAX_FIELDS = 10 };

typedef struct {
  const char *key;
  bool (*take)(Migration *m);
  Form form;
  Field fields[MAX_FIELDS];
} StepKind;

static const StepKind KINDS[] = {
    {"becomes", change_type, WORD, {{0}}},
    {"rename", rename_parameters, PAIRS, {{0}}},
    {"drop", drop_parameters, WORDS, {{0}}},
    {"set", set_properties, PAIRS, {{0}}},
    {"connect", connect_inputs, PAIRS, {{0}}},
    {"redirect", redirect_readers, PAIRS, {{0}}},
    {"remove", remove_instances, PAIRS, {{0}}},
    {"split",
     split_instances,
     FIELDS,
     {{"first", WORD, true},
      {"takes", WORDS, false},
      {"shares", WORDS, false},
      {"hands_on", WORDS, false}}},
    {"retrain",
     retrain,
     FIELDS,
     {{"property", WORD, true},
      {"file", WORD, true},
      {"hash", WORD, true},
      {"same_layout", WORD, true},
      {"score", WORD, false},
      {"cuts", WORDS, false},
      {"copied_to", PAIRS, false},
      {"cut_by", PAIRS, false},
      {"same_rate", PAIRS, false}}},
};

static Path steps_to(int format) { return resource_path("migrations/to_format_%d.yaml", format); }

int current_format(void) {
  int format = 1;
  while (access(steps_to(format + 1).text, F_OK) == 0) format++;
  return format;
}

static bool check_form(const Value *value, Form form, const char *what, Error *error) {
  static const ValueKind kinds[] = {
      [WORD] = VALUE_SCALAR, [WORDS] = VALUE_LIST, [PAIRS] = VALUE_MAPPING};
  if (!value_expect(value, kinds[form], what, error)) return false;
  for (size_t i = 0; i < value->n_items; i++)
    if (!value_expect(value->items[i], VALUE_SCALAR, "an item", error)) return false;
  return true;
}

static bool check_fields(const Value *given, const StepKind *kind, Error *error) {
  const char *keys[MAX_FIELDS];
  for (size_t i = 0; i < MAX_FIELDS; i++) keys[i] = kind->fields[i].key;
  if (!value_check_keys(given, keys, kind->key, "key", error)) return false;
  for (const Field *field = kind->fields; field->key; field++) {
    const Value *value = value_get(given, field->key);
    if (!value && field->required) return REFUSE(given, error, "'%s' is missing", field->key);
    if (value && !check_form(value, field->form, field->key, error)) return false;
  }
  return true;
}

/* A step has two keys: `algorithm`, and then its kind. Returns NULL if it is malformed. */
static const StepKind *kind_of(const Value *step, Error *error) {
  const char *keys[COUNT_OF(KINDS) + 2] = {"algorithm"};
  for (size_t k = 0; k < COUNT_OF(KINDS); k++) keys[k + 1] = KINDS[k].key;
  if (!value_check_keys(step, keys, "a step", "key", error) ||
      !value_require(step, "algorithm", VALUE_SCALAR, error))
    return NULL;
  for (const StepKind *kind = KINDS; kind < KINDS + COUNT_OF(KINDS); kind++) {
    const Value *how = value_get(step, kind->key);
    if (!how || step->n_items != 4) continue;
    const bool sound = kind->form == FIELDS ? check_fields(how, kind, error)
                                            : check_form(how, kind->form, kind->key, error);
    return sound ? kind : NULL;
  }
  (void)REFUSE(step, error, "a step must do exactly one thing");
  return NULL;
}

static bool take_step(Migration *m, const Value *step) {
  const StepKind *kind = kind_of(step, m->error);
  if (!kind) return false;
  m->how = value_get(step, kind->key);
  find_instances(m, text_at(step, "algorithm"));
  return kind->take(m);
}

static bool take_steps_to(Migration *m, int format) {
  const Path path = steps_to(format);
  Buffer text = {0};
  Document steps = {0};
  bool ok = buffer_read_file(&text, path.text, MAX_CONFIGURATION_SIZE, m->error) &&
            document_parse(&steps, &text, path.text, m->error) &&
            value_expect(steps.root, VALUE_LIST, "the steps", m->error);
  for (size_t i = 0; ok && i < steps.root->n_items; i++) ok = take_step(m, steps.root->items[i]);
  document_free(&steps);
  buffer_free(&text);
  return ok;
}

bool migrate(Document *document, int format, const char *folder, Error *error) {
  const int last = current_format();
  if (format == last) return true;
  Migration m = {.document = document, .folder = folder, .error = error};
  document->root = copy_value(&m, document->root);
  m.nodes = value_get(document->root, "algorithms");
  bool ok = true;
  while (ok && format < last) ok = take_steps_to(&m, ++format);
  names_free(&m.places);
  return ok;
}
