/* Reads the properties of a node. */
#include "configuration/loader.h"

#include <stdlib.h>

bool check_parameter_names(const Value *given, const Algorithm *algorithm,
                           bool (*test)(const Parameter *), const char *noun, Error *error) {
  if (!given) return true;
  if (given->kind != VALUE_MAPPING)
    return REFUSE(given, error, "expected a mapping from each %s to its value", noun);
  const char **names = allocate(algorithm->n_parameters + 1, sizeof *names);
  for (size_t p = 0, count = 0; p < algorithm->n_parameters; p++)
    if (test(&algorithm->parameters[p])) names[count++] = algorithm->parameters[p].name;
  const bool ok = value_check_keys(given, names, algorithm->name, noun, error);
  free(names);
  return ok;
}

static bool read_number(double *number, const Parameter *property, const Value *given,
                        Error *error) {
  const Range range = {property->min, property->max, property->unit};
  *number = property->kind == PARAMETER_float ? (double)(float)property->value : property->value;
  if (!given) return true;
  switch (property->kind) {
  case PARAMETER_int: return value_integer(given, property->name, range, number, error);
  case PARAMETER_float: return value_float(given, property->name, range, number, error);
  default: return value_bool(given, property->name, number, error);
  }
}

static bool read_property(Setting *setting, const Parameter *property, const Value *given,
                          const char *folder, Error *error) {
  if (property->kind == PARAMETER_CONSTANTS)
    return read_constants(setting, property, given, folder, error);
  if (property->kind != PARAMETER_TEXT)
    return read_number(&setting->number, property, given, error);
  if (given && !value_expect(given, VALUE_SCALAR, property->name, error)) return false;
  setting->text = copy_string(given ? given->text : property->text);
  return true;
}

bool read_properties(Node *node, const Value *entry, const char *folder, Error *error) {
  const Value *properties = value_get(entry, "properties");
  if (!check_parameter_names(properties, node->algorithm, is_property, "property", error))
    return false;
  for (size_t p = 0; p < node->algorithm->n_parameters; p++) {
    const Parameter *property = &node->algorithm->parameters[p];
    if (is_property(property) &&
        !read_property(&node->settings[p], property, value_get(properties, property->name), folder,
                       error))
      return false;
  }
  return true;
}
