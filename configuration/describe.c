#include "configuration/describe.h"

#include "configuration/loader.h"
#include "configuration/migrations/migrate.h"
#include "stream/plugin.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static json_t *describe_table(const TableType *table) {
  static const char *const cell_names[] = {
      [CELL_float] = "float",   [CELL_int32_t] = "int32",   [CELL_uint32_t] = "uint32",
      [CELL_int16_t] = "int16", [CELL_uint16_t] = "uint16", [CELL_uint8_t] = "uint8"};
  json_t *columns = json_array();
  for (uint32_t c = 0; c < table->n_columns; c++) {
    const Column *column = &table->columns[c];
    json_array_append_new(columns,
                          json_pack("{ss ss si}", "name", column->name, "type",
                                    cell_names[column->type], "cells", (int)column->cells));
  }
  return json_pack("{si so}", "groups", (int)table->groups, "columns", columns);
}

/* The shortest decimal of a float. JSON has no infinity, and no property may be infinite. */
static double decimal(double number) {
  return strtod(float_text(fmax(-FLT_MAX, fmin(number, FLT_MAX))).text, NULL);
}

static json_t *describe_value(const Parameter *p) {
  const char *unit = p->unit ? p->unit : "";
  switch (p->kind) {
  case PARAMETER_int:
    return json_pack("{ss sI sI sI ss}", "type", "int", "default", (json_int_t)p->value, "min",
                     (json_int_t)p->min, "max", (json_int_t)p->max, "unit", unit);
  case PARAMETER_float:
    return json_pack("{ss sf sf sf ss}", "type", "float", "default", decimal(p->value), "min",
                     decimal(p->min), "max", decimal(p->max), "unit", unit);
  case PARAMETER_bool: return json_pack("{ss sb}", "type", "bool", "default", p->value != 0);
  case PARAMETER_TEXT: return json_pack("{ss ss}", "type", "text", "default", p->text);
  case PARAMETER_CONSTANTS:
    return json_pack("{ss ss sI}", "type", "constants", "default", p->text, "count",
                     (json_int_t)p->n_constants);
  case PARAMETER_OUTPUT: return json_pack("{ss}", "type", p->table->name);
  default:
    return json_pack("{ss sb}", "type", p->table->name, "optional",
                     p->kind == PARAMETER_OPTIONAL_INPUT);
  }
}

static void describe_parameter(const Parameter *p, json_t *algorithm) {
  const char *list = is_input(p) ? "inputs" : is_property(p) ? "properties" : "outputs";
  json_t *entry;
  if (p->kind == PARAMETER_ROWS) return;
  if (p->kind == PARAMETER_BANKS) {
    list = "banks";
    entry = json_string(raw_kind_name(p->banks));
  } else if (p->kind == PARAMETER_COUNTER || p->kind == PARAMETER_HISTOGRAM) {
    list = "monitors";
    entry = json_string(p->name);
  } else if (p->kind == PARAMETER_CONDITION) {
    list = "conditions";
    entry = json_string(p->text);
  } else {
    entry = json_pack("{ss ss}", "name", p->name, "help", p->help);
    json_object_update_new(entry, describe_value(p));
  }
  json_array_append_new(json_object_get(algorithm, list), entry);
}

static json_t *describe_algorithm(const Algorithm *algorithm, json_t *tables) {
  json_t *entry =
      json_pack("{ss ss s[] s[] s[] s[] s[] s[]}", "name", algorithm->name, "help", algorithm->help,
                "inputs", "outputs", "properties", "banks", "conditions", "monitors");
  for (size_t p = 0; p < algorithm->n_parameters; p++) {
    const Parameter *parameter = &algorithm->parameters[p];
    describe_parameter(parameter, entry);
    if (parameter->table)
      json_object_set_new(tables, parameter->table->name, describe_table(parameter->table));
  }
  return entry;
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const Algorithm *)a)->name, ((const Algorithm *)b)->name);
}

json_t *describe_algorithms(const char *only, Error *error) {
  size_t count;
  const Algorithm *const *registered = all_algorithms(&count);
  if (only && !require_algorithm(only, error)) return NULL;
  Algorithm *sorted = allocate(count, sizeof *sorted);
  for (size_t i = 0; i < count; i++) sorted[i] = *registered[i];
  qsort(sorted, count, sizeof *sorted, by_name);

  json_t *algorithms = json_array(), *tables = json_object(), *flags = json_array();
  for (size_t i = 0; i < count; i++)
    if (!only || strcmp(sorted[i].name, only) == 0)
      json_array_append_new(algorithms, describe_algorithm(&sorted[i], tables));
  for (unsigned bit = 0; flag_name(bit); bit++)
    json_array_append_new(flags, json_string(flag_name(bit)));
  free(sorted);
  return json_pack("{si so so so}", "format", current_format(), "algorithms", algorithms, "tables",
                   tables, "flags", flags);
}
