/* Reads a file of fitted constants: numbers between white space, with comments from '#'. */
#include "base/resources.h"
#include "base/text.h"
#include "configuration/loader.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_CONSTANTS_SIZE = 64 << 20 };

uint32_t constants_hash(const Setting *setting, const Parameter *parameter) {
  return XXH32(setting->constants, parameter->n_constants * sizeof(float), 0);
}

static bool parse_numbers(char *text, const char *path, const Parameter *parameter, float *numbers,
                          Error *error) {
  size_t count = 0;
  for (size_t line = 1; text; line++) {
    char *words = strsep(&text, "\n");
    words[strcspn(words, "#")] = '\0';
    for (char *word, *end; (word = strsep(&words, " \t\v\f"));) {
      if (!*word) continue;
      const float number = strtof(word, &end);
      if (*end || !isfinite(number))
        return FAIL(error, "%s:%zu: '%.40s' is not a finite number", path, line, word);
      if (count < parameter->n_constants) numbers[count] = number;
      count++;
    }
  }
  return count == parameter->n_constants ||
         FAIL(error, "%s holds %zu numbers, but %s needs %zu", path, count, parameter->name,
              parameter->n_constants);
}

static bool read_numbers(Setting *setting, const Parameter *parameter, const char *path,
                         Error *error) {
  Buffer file = {0};
  setting->constants = allocate(parameter->n_constants, sizeof(float));
  const bool ok = text_read(&file, path, MAX_CONSTANTS_SIZE, error) &&
                  parse_numbers((char *)file.data, path, parameter, setting->constants, error);
  buffer_free(&file);
  return ok;
}

static bool read_shipped(Setting *setting, const Parameter *parameter, const char *name,
                         Error *error) {
  setting->text = copy_string(name);
  return read_numbers(setting, parameter, resource_path("constants/%s", name).text, error);
}

char *find_constants(const char *name, const char *folder) {
  Buffer beside = {0};
  buffer_printf(&beside, "%s/%s", folder, name);
  char *path = name[0] != '/' ? realpath((const char *)beside.data, NULL) : NULL;
  buffer_free(&beside);
  return path ? path : realpath(name, NULL);
}

/* A request gets the files that came with it, and the shipped ones. It learns nothing of others,
 * not even whether they exist. */
static bool read_sent(Setting *setting, const Parameter *parameter, const Value *name,
                      Error *error) {
  const json_t *file = json_object_get(name->sent_files, name->text);
  if (!file && !strchr(name->text, '/') &&
      access(resource_path("constants/%s", name->text).text, F_OK) == 0)
    return read_shipped(setting, parameter, name->text, error);
  if (!file)
    return FAIL(error,
                "no file '%.200s' came with the request, and none is shipped: it must be where "
                "`rossi ctl` runs",
                name->text);
  char *text = copy_string(json_string_value(json_object_get(file, "text")));
  text_tidy(text);
  setting->text = copy_string(json_string_value(json_object_get(file, "path")));
  setting->constants = allocate(parameter->n_constants, sizeof(float));
  const bool ok = parse_numbers(text, setting->text, parameter, setting->constants, error);
  free(text);
  return ok;
}

/* A user's file is recorded by its absolute path, so that the resolved YAML loads from anywhere. */
static bool find_and_read(Setting *setting, const Parameter *parameter, const char *name,
                          const char *folder, Error *error) {
  setting->text = find_constants(name, folder);
  if (setting->text) return read_numbers(setting, parameter, setting->text, error);
  if (access(resource_path("constants/%s", name).text, F_OK) == 0)
    return read_shipped(setting, parameter, name, error);
  return FAIL(error, "there is no file '%.200s' in %s, in the working folder or in %s", name,
              folder, resource_path("constants").text);
}

static bool check_hash(const Setting *setting, const Parameter *parameter, const Value *hash,
                       Error *error) {
  double expected;
  if (!value_integer(hash, "hash", HASH_RANGE, &expected, error)) return false;
  const uint32_t found = constants_hash(setting, parameter);
  return found == expected ||
         REFUSE(hash, error,
                "the numbers in %s hash to 0x%08x, not %s: they have changed since this "
                "configuration was written; remove the hash to use them",
                setting->text, found, hash->text);
}

bool read_constants(Setting *setting, const Parameter *parameter, const Value *given,
                    const char *folder, Error *error) {
  static const char *const keys[] = {"file", "hash", NULL};
  /* A default is not searched for: a stray file of the same name must not change the trigger. */
  if (!given) return read_shipped(setting, parameter, parameter->text, error);

  const Value *file = given, *hash = value_get(given, "hash");
  if (given->kind != VALUE_SCALAR) {
    if (!value_check_keys(given, keys, parameter->name, "key", error)) return false;
    file = value_require(given, "file", VALUE_SCALAR, error);
    if (!file) return false;
  }
  if (!(file->sent_files ? read_sent(setting, parameter, file, error)
                         : find_and_read(setting, parameter, file->text, folder, error))) {
    value_locate(file, error);
    return false;
  }
  return !hash || check_hash(setting, parameter, hash, error);
}
