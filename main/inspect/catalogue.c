#include "main/inspect/catalogue.h"

#include "configuration/document.h"
#include "main/inspect/configurations.h"
#include "main/record/record.h"
#include "main/record/side_files.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* One YAML text, however many files have it. The sets are objects of which only the keys count. */
typedef struct {
  uint64_t hash;
  uint32_t config_id;
  DecisionKeys keys;
  json_t *names;   /* a list */
  json_t *files;   /* the set of those that it lies beside */
  json_t *runs;    /* the set of those in which it decided, by these files' records */
  bool unrecorded; /* a file has no record of it, so there may be other runs */
  bool complained;
} Entry;

struct Catalogue {
  Buffer entries;
  json_t *luminosity_keys; /* a set */
};

typedef struct {
  char text[sizeof "4294967295"];
} Decimal;

static Decimal decimal(uint32_t number) {
  Decimal result;
  snprintf(result.text, sizeof result.text, "%u", number);
  return result;
}

static Entry *first_entry(const Catalogue *catalogue) { return (Entry *)catalogue->entries.data; }

static size_t count_entries(const Catalogue *catalogue) {
  return catalogue->entries.size / sizeof(Entry);
}

static uint32_t number_at(const json_t *configuration, const char *key, uint32_t otherwise) {
  const char *text = json_text_at(configuration, key);
  return text ? (uint32_t)strtoul(text, NULL, 0) : otherwise;
}

static Entry *add_entry(Catalogue *catalogue, uint64_t hash, const json_t *configuration) {
  const uint32_t config_id = number_at(configuration, "config_id", 0);
  Entry *entry = buffer_extend(&catalogue->entries, sizeof *entry);
  *entry = (Entry){.hash = hash,
                   .config_id = config_id,
                   .keys = {number_at(configuration, "encoding_key", 0),
                            number_at(configuration, "tck", config_id)},
                   .names = json_array(),
                   .files = json_object(),
                   .runs = json_object()};
  size_t index;
  const json_t *line;
  json_array_foreach(json_object_get(configuration, "lines"), index, line)
    json_array_append(entry->names, json_object_get(line, "name"));
  static const char *const luminosity[] = {"luminosity_key", "long_luminosity_key"};
  for (size_t i = 0; i < COUNT_OF(luminosity); i++)
    if (json_text_at(configuration, luminosity[i]))
      json_object_set_new(catalogue->luminosity_keys,
                          decimal(number_at(configuration, luminosity[i], 0)).text, json_true());
  return entry;
}

/* The entry for a text, which is parsed only if it is new. NULL on failure. */
static Entry *entry_of(Catalogue *catalogue, const Buffer *yaml, const char *origin, Error *error) {
  const uint64_t hash = XXH3_64bits(yaml->data, yaml->size);
  for (size_t i = 0; i < count_entries(catalogue); i++)
    if (first_entry(catalogue)[i].hash == hash) return first_entry(catalogue) + i;
  json_t *configuration = configuration_json(yaml, origin, error);
  Entry *entry = configuration ? add_entry(catalogue, hash, configuration) : NULL;
  json_decref(configuration);
  return entry;
}

static void add_configurations(Catalogue *catalogue, const ListedFile *file, bool quiet) {
  for (size_t n = 1, count = count_side_files(file->path, "yaml"); n <= count; n++) {
    const Path path = numbered_side_file(file->path, n, "yaml");
    Buffer yaml = {0};
    Error error;
    const Entry *entry = buffer_read_file(&yaml, path.text, MAX_CONFIGURATION_SIZE, &error)
                             ? entry_of(catalogue, &yaml, path.text, &error)
                             : NULL;
    if (entry)
      json_object_set_new_nocheck(entry->files, listed_file_name(file), json_true());
    else if (!quiet)
      complain("line names are not used: %s", error.message);
    buffer_free(&yaml);
  }
}

static void add_runs(Catalogue *catalogue, const ListedFile *file) {
  StoredRecord stored;
  Error ignored; /* each command checks the records of its inputs */
  const bool recorded = stored_record_read(&stored, file->path, &ignored) && stored.found;
  for (size_t i = 0; i < count_entries(catalogue); i++) {
    Entry *entry = first_entry(catalogue) + i;
    if (!json_object_get(entry->files, listed_file_name(file))) continue;
    for (size_t r = 0; r < run_list_size(&stored.record.runs); r++) {
      const Basis *basis = &run_list_at(&stored.record.runs, r)->basis;
      if (basis->config_id == entry->config_id)
        json_object_set_new(entry->runs, decimal(basis->run).text, json_true());
    }
    entry->unrecorded |=
        !recorded || (stored.record.doubts.too_low && !json_object_size(entry->runs));
  }
  stored_record_free(&stored);
}

Catalogue *catalogue_open(const FileList *files, bool quiet) {
  Catalogue *catalogue = allocate(1, sizeof *catalogue);
  catalogue->luminosity_keys = json_object();
  for (size_t f = 0; f < files->count; f++) add_configurations(catalogue, &files->files[f], quiet);
  for (size_t f = 0; f < files->count && count_entries(catalogue) > 1; f++)
    add_runs(catalogue, &files->files[f]);
  return catalogue;
}

void catalogue_close(Catalogue *catalogue) {
  for (size_t i = 0; i < count_entries(catalogue); i++) {
    const Entry *entry = first_entry(catalogue) + i;
    json_decref(entry->names);
    json_decref(entry->files);
    json_decref(entry->runs);
  }
  buffer_free(&catalogue->entries);
  json_decref(catalogue->luminosity_keys);
  free(catalogue);
}

static bool writes(const Entry *entry, DecisionKeys keys, size_t n_lines) {
  return entry->keys.tck == keys.tck && entry->keys.encoding_key == keys.encoding_key &&
         json_array_size(entry->names) == n_lines;
}

/* How well it fits an event, from 0 for not at all. A TCK that is a hash needs no file to vouch
 * for it. */
static int fit(const Entry *entry, const char *file, uint32_t run, const Decisions *decisions) {
  if (!writes(entry, decisions->keys, decisions->n_lines)) return 0;
  if (!json_object_get(entry->files, file)) return entry->keys.tck == entry->config_id;
  return entry->unrecorded || json_object_get(entry->runs, decimal(run).text) ? 3 : 2;
}

Decider catalogue_find(Catalogue *catalogue, const char *file, uint32_t run,
                       const Decisions *decisions) {
  Entry *best = NULL;
  int best_fit = 0;
  bool same_id = true, same_names = true;
  for (size_t i = 0; i < count_entries(catalogue); i++) {
    Entry *entry = first_entry(catalogue) + i;
    const int its_fit = fit(entry, file, run, decisions);
    if (its_fit > best_fit) {
      best = entry;
      best_fit = its_fit;
      same_id = same_names = true;
    } else if (best && its_fit == best_fit) {
      same_id &= entry->config_id == best->config_id;
      same_names &= json_equal(entry->names, best->names) != 0;
    }
  }
  if (!best) return (Decider){.config_id = decisions->keys.tck};
  if (!same_id && !best->complained)
    complain("%s has several configurations under TCK 0x%08x in run %u, so the config_id%s of "
             "those events is not known",
             file, best->keys.tck, run, same_names ? "" : ", like the line names,");
  best->complained |= !same_id;
  return (Decider){same_id ? best->config_id : best->keys.tck, same_names ? best->names : NULL};
}

json_t *line_name(Decider decider, uint32_t line) {
  json_t *name = json_array_get(decider.names, line);
  return json_is_string(name) ? json_incref(name) : json_sprintf("%u", line + 1);
}

bool catalogue_has_luminosity_key(const Catalogue *catalogue, uint32_t key) {
  return json_object_get(catalogue->luminosity_keys, decimal(key).text) != NULL;
}

/* Run 0 is that of events without ODIN, which only an error line accepts. */
static bool may_share_a_run(const Entry *one, const Entry *other) {
  const char *run;
  const json_t *value;
  json_object_foreach(one->runs, run, value)
    if (strcmp(run, "0") != 0 && json_object_get(other->runs, run)) return true;
  return one->unrecorded || other->unrecorded;
}

static const char *first_file(const Entry *entry) {
  return json_object_iter_key(json_object_iter(entry->files));
}

static bool could_be_confused(const Entry *one, const Entry *other) {
  return writes(other, one->keys, json_array_size(one->names)) &&
         !json_equal(one->names, other->names) && may_share_a_run(one, other);
}

bool catalogue_check_merge(const Catalogue *catalogue, Error *error) {
  for (size_t later = 1; later < count_entries(catalogue); later++) {
    const Entry *other = first_entry(catalogue) + later;
    Error clash = {0};
    for (const Entry *one = first_entry(catalogue); one < other; one++) {
      if (one->keys.tck != other->keys.tck || one->config_id == other->config_id) continue;
      error_set(&clash, "TCK 0x%08x stands for two configurations: 0x%08x of %s, and 0x%08x of %s",
                one->keys.tck, one->config_id, first_file(one), other->config_id,
                first_file(other));
      if (could_be_confused(one, other))
        return FAIL(error, "%s. Their lines differ, and could not be told apart in one file",
                    clash.message);
    }
    if (*clash.message) complain("%s", clash.message);
  }
  return true;
}
