/* The TCK and the encoding keys, which label the output. */
#include "configuration/loader.h"

#include <string.h>

const char *output_key_name(int key) { return (const char *const[]){OUTPUT_KEY_NAMES}[key]; }

bool read_output_keys(Sequence *sequence, const Value *root, Error *error) {
  int64_t *keys = sequence->keys;
  for (int key = 0; key < OUTPUT_KEYS; key++) {
    const char *name = output_key_name(key);
    const Value *value = value_get(root, name);
    const bool is_set =
        value && (value->kind != VALUE_SCALAR || strcmp(value->text, "default") != 0);
    double number = NO_KEY;
    if (is_set && !value_integer(value, name, (Range){0, UINT32_MAX, NULL}, &number, error))
      return false;
    keys[key] = (int64_t)number;
  }
  return keys[KEY_LUMINOSITY] == NO_KEY || keys[KEY_LUMINOSITY] != keys[KEY_LONG_LUMINOSITY] ||
         REFUSE(value_get(root, output_key_name(KEY_LONG_LUMINOSITY)), error,
                "the two luminosity keys stand for different layouts, so they must differ");
}
