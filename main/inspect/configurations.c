#include "main/inspect/configurations.h"

#include "configuration/document.h"
#include "configuration/load.h"
#include "host/io/file_list.h"
#include "host/io/record.h"
#include "main/record/side_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static json_t *value_json(const Value *value) {
  if (value->kind == VALUE_SCALAR) return json_string(value->text);
  const bool is_list = value->kind == VALUE_LIST;
  json_t *json = is_list ? json_array() : json_object();
  for (size_t i = 0; i < value->n_items; i += is_list ? 1 : 2)
    if (is_list)
      json_array_append_new(json, value_json(value->items[i]));
    else
      json_object_set_new(json, value->items[i]->text, value_json(value->items[i + 1]));
  return json;
}

static bool check_lines(const Value *root, Error *error) {
  const Value *lines = value_require(root, "lines", VALUE_LIST, error);
  for (size_t l = 0; lines && l < lines->n_items; l++)
    if (!value_expect(lines->items[l], VALUE_MAPPING, "a line", error) ||
        !value_require(lines->items[l], "name", VALUE_SCALAR, error))
      return false;
  return lines != NULL;
}

json_t *configuration_json(const Buffer *yaml, const char *origin, Error *error) {
  Document document = {0};
  const bool parsed = document_parse(&document, yaml, origin, error) &&
                      value_expect(document.root, VALUE_MAPPING, "a configuration", error) &&
                      value_require(document.root, "config_id", VALUE_SCALAR, error) &&
                      check_lines(document.root, error);
  json_t *json = parsed ? value_json(document.root) : NULL;
  document_free(&document);
  return json;
}

static bool starts_with_record(const char *path) {
  struct stat status; /* to look into a pipe would use up its first bytes */
  FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rbe") : NULL;
  uint8_t header[SHORTEST_HEADER_SIZE];
  const bool found = file && fread(header, sizeof header, 1, file) && record_starts_here(header);
  if (file) fclose(file);
  return found;
}

static size_t count_configurations(const char *source) {
  source = without_scheme(source);
  const size_t beside = access(source, F_OK) == 0 ? count_side_files(source, "yaml") : 0;
  return beside ? beside : 1;
}

/* An output's is taken as it was written, since its files of constants may have changed since. */
static bool read_resolved(Buffer *text, const char *source, size_t number, Changes changes,
                          Error *error) {
  source = without_scheme(source);
  const Path beside = numbered_side_file(source, number, "yaml");
  const bool is_output = access(source, F_OK) == 0 && access(beside.text, F_OK) == 0;
  if (!is_output && starts_with_record(source))
    return FAIL(error, "%s has no configuration beside it: %s is missing", source, beside.text);
  if (is_output && !changes.constants && !changes.overrides.count)
    return buffer_read_file(text, beside.text, MAX_CONFIGURATION_SIZE, error);
  Sequence *sequence = sequence_load_with(is_output ? beside.text : source, changes.constants,
                                          changes.overrides.items, changes.overrides.count, error);
  if (!sequence) return false;
  complain_by_line(sequence->changes);
  buffer_printf(text, "%s", sequence->resolved_yaml);
  sequence_free(sequence);
  return true;
}

/* Either value may be NULL, for one that is absent. */
static void note(json_t *differences, const Buffer *path, json_t *first, json_t *second) {
  json_array_append_new(differences, json_pack("{s:s%, s:O?, s:O?}", "what", path->data, path->size,
                                               "first", first, "second", second));
}

static void compare(json_t *differences, Buffer *path, json_t *first, json_t *second);

static void compare_member(json_t *differences, Buffer *path, const char *key, json_t *first,
                           json_t *second) {
  const size_t size = path->size;
  buffer_printf(path, "%s%s", size ? "." : "", key);
  compare(differences, path, first, second);
  path->size = size;
}

static void compare(json_t *differences, Buffer *path, json_t *first, json_t *second) {
  if (!json_is_object(first) || !json_is_object(second)) {
    if (!json_equal(first, second)) note(differences, path, first, second);
    return;
  }
  const char *key;
  json_t *value;
  json_object_foreach(first, key, value)
    compare_member(differences, path, key, value, json_object_get(second, key));
  json_object_foreach(second, key, value)
    if (!json_object_get(first, key)) compare_member(differences, path, key, NULL, value);
}

/* Turns a list of entries into an object, by their names. */
static void key_by_name(json_t *configuration, const char *list) {
  json_t *named = json_object(), *entry;
  size_t index;
  json_array_foreach(json_object_get(configuration, list), index, entry)
    json_object_set(named, json_text_at(entry, "name"), entry);
  json_object_set_new(configuration, list, named);
}

/* Notes the first place at which the entries that both have are in different orders. */
static void compare_order(json_t *differences, const char *list, json_t *first, json_t *second) {
  void *other = json_object_iter(second);
  const char *name;
  json_t *entry;
  json_object_foreach(first, name, entry) {
    if (!json_object_get(second, name)) continue;
    while (!json_object_get(first, json_object_iter_key(other)))
      other = json_object_iter_next(second, other);
    if (strcmp(name, json_object_iter_key(other)) != 0) {
      json_array_append_new(differences,
                            json_pack("{s:s+, s:s, s:s}", "what", "order of ", list, "first", name,
                                      "second", json_object_iter_key(other)));
      return;
    }
    other = json_object_iter_next(second, other);
  }
}

static json_t *differences_of(json_t *first, json_t *second) {
  static const char *const lists[] = {"algorithms", "lines"};
  json_t *differences = json_array();
  for (size_t i = 0; i < COUNT_OF(lists); i++) {
    key_by_name(first, lists[i]);
    key_by_name(second, lists[i]);
  }
  Buffer path = {0};
  compare(differences, &path, first, second);
  buffer_free(&path);
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    compare_order(differences, lists[i], json_object_get(first, lists[i]),
                  json_object_get(second, lists[i]));
  return differences;
}

static void print_side(char mark, const char *what, const json_t *value) {
  if (json_is_null(value)) return;
  if (strncmp(what, "models", strlen("models")) == 0) {
    printf("  %c (weights, which --json gives)\n", mark);
    return;
  }
  char *text = json_dumps(value, JSON_ENCODE_ANY);
  printf("  %c %s\n", mark, json_is_string(value) ? json_string_value(value) : text);
  free(text);
}

static void print_differences(const json_t *differences, const char *first, const char *second) {
  printf(json_array_size(differences) ? "- %s\n+ %s\n\n" : "%s and %s are the same\n", first,
         second);
  size_t index;
  const json_t *difference;
  json_array_foreach(differences, index, difference) {
    const char *what = json_text_at(difference, "what");
    printf("%s\n", what);
    print_side('-', what, json_object_get(difference, "first"));
    print_side('+', what, json_object_get(difference, "second"));
  }
}

/* A configuration, or with `against` its differences. Returns what --json has of it, or NULL. */
static json_t *show_one(const char *source, size_t number, Changes changes, const char *against,
                        bool json, Error *error) {
  Buffer text = {0}, other_text = {0};
  json_t *first = NULL, *second = NULL, *shown = NULL;
  const bool ok = read_resolved(&text, source, number, changes, error) &&
                  (first = configuration_json(&text, source, error)) &&
                  (!against || (read_resolved(&other_text, against, 1, (Changes){0}, error) &&
                                (second = configuration_json(&other_text, against, error))));
  if (ok && !json && number > 1) printf("---\n");
  if (ok && against) {
    json_t *differences = differences_of(first, second);
    const Path name = numbered_side_file(source, number, "yaml");
    if (!json) print_differences(differences, number > 1 ? name.text : source, against);
    shown = json_pack("{s:o}", "differences", differences);
  } else if (ok) {
    if (!json) fputs((const char *)text.data, stdout);
    shown = json_incref(first);
  }
  json_decref(first);
  json_decref(second);
  buffer_free(&text);
  buffer_free(&other_text);
  return shown;
}

ExitStatus show_configuration(const char *source, Changes changes, const char *against, bool json) {
  Error error;
  bool ok = !against || count_configurations(against) == 1 ||
            FAIL(&error, "%s has several configurations: name one of its .yaml files", against);
  json_t *all = json_array();
  for (size_t number = 1; ok && number <= count_configurations(source); number++)
    ok = json_array_append_new(all, show_one(source, number, changes, against, json, &error)) == 0;
  if (ok && json) {
    json_t *first = json_incref(json_array_get(all, 0));
    json_array_remove(all, 0);
    if (json_array_size(all)) json_object_set(first, "others", all);
    print_json(first);
  }
  json_decref(all);
  return ok ? EXIT_DONE : give_up(&error);
}
