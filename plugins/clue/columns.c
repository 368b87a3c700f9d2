#include "plugins/clue/columns.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define TOO_MANY "more than %d coordinates"

static bool same_name(const char *a, const char *b) { return strcasecmp(a, b) == 0; }

static bool has_field(FirstLine line, const char *name) {
  for (size_t f = 0; f < line.count; f++)
    if (same_name(line.names[f], name)) return true;
  return false;
}

static int coordinate_called(const PointColumns *chosen, const char *name, size_t length) {
  for (int d = 0; d < chosen->dimensions; d++)
    if (strlen(chosen->names[d]) == length && strncasecmp(chosen->names[d], name, length) == 0)
      return d;
  return NO_COLUMN;
}

static bool is_coordinate(const PointColumns *chosen, const char *name) {
  return coordinate_called(chosen, name, strlen(name)) != NO_COLUMN;
}

/* From a list with commas. */
static bool name_coordinates(PointColumns *chosen, const char *list, Error *error) {
  for (chosen->dimensions = 0; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL) {
    list += strspn(list, " ");
    size_t length = strcspn(list, ",");
    while (length && list[length - 1] == ' ') length--;
    if (chosen->dimensions == CLUE_MAX_DIMENSIONS)
      return FAIL(error, TOO_MANY, CLUE_MAX_DIMENSIONS);
    if (!length || length > MAX_COLUMN_NAME)
      return FAIL(error, "a name has 1 to %d characters", MAX_COLUMN_NAME);
    if (coordinate_called(chosen, list, length) != NO_COLUMN)
      return FAIL(error, "%.*s is named twice", (int)length, list);
    snprintf(chosen->names[chosen->dimensions++], sizeof *chosen->names, "%.*s", (int)length, list);
  }
  return true;
}

static void number_coordinates(PointColumns *chosen, int first, int count) {
  chosen->dimensions = count;
  for (int d = 0; d < count; d++)
    snprintf(chosen->names[d], sizeof *chosen->names, "x%d", first + d);
}

static bool read_by_column(const PointColumns *chosen, const char *option, ByColumn given,
                           double *numbers, Error *error) {
  uint32_t seen = 0;
  for (size_t i = 0; i < given.count; i++) {
    const char *item = given.items[i], *equals = strrchr(item, '=');
    char *end = NULL;
    const double number = equals ? strtod(equals + 1, &end) : 0;
    if (!equals || *end || !(number >= 1 / MAX_GIVEN_VALUE && number <= MAX_GIVEN_VALUE))
      return FAIL(error, "%s needs COLUMN=NUMBER, with a number from 1e-15 to 1e15, not '%s'",
                  option, item);
    const int d = coordinate_called(chosen, item, (size_t)(equals - item));
    if (d == NO_COLUMN)
      return FAIL(error, "%s %s: that is none of the coordinates, which go from %s to %s", option,
                  item, chosen->names[0], chosen->names[chosen->dimensions - 1]);
    if (seen >> d & 1) return FAIL(error, "%s is given twice for %s", option, chosen->names[d]);
    seen |= 1u << d;
    numbers[d] = number;
  }
  return true;
}

static bool list_coordinates(PointColumns *chosen, Error *error) {
  memset(chosen->columns, 0, sizeof chosen->columns);
  for (int d = 0; d < chosen->dimensions; d++) chosen->scale[d] = 1;
  if (!read_by_column(chosen, "--periodic", chosen->periods, chosen->period, error) ||
      !read_by_column(chosen, "--scale", chosen->scales, chosen->scale, error))
    return false;
  for (int d = 0; d < chosen->dimensions; d++) {
    const double most = MAX_GIVEN_VALUE / chosen->scale[d];
    if (chosen->period[d] > most)
      return FAIL(error, "the period of %s, with its scale, is above 1e15", chosen->names[d]);
    chosen->columns[d] = (NumberColumn){.name = chosen->names[d], .min = -most, .max = most};
  }
  return true;
}

/* Returns its place. A column that is a coordinate has no other use. */
static int add_column(PointColumns *chosen, NumberColumn column, const char *given_name) {
  column.optional = !given_name;
  if (given_name) column.name = given_name;
  if (same_name(column.name, "none") || is_coordinate(chosen, column.name)) return NO_COLUMN;
  int at = chosen->dimensions;
  while (chosen->columns[at].name) at++;
  chosen->columns[at] = column;
  return at;
}

static void add_layer(PointColumns *chosen) {
  const NumberColumn layer = {"layer", 0, CLUE_MAX_LAYER, .whole = true};
  const bool is_weight = chosen->weight_name && same_name(chosen->weight_name, layer.name);
  chosen->layer_at =
      is_weight && !chosen->layer_name ? NO_COLUMN : add_column(chosen, layer, chosen->layer_name);
}

static void add_weight(PointColumns *chosen) {
  const NumberColumn weight = {"weight", -MAX_GIVEN_VALUE, MAX_GIVEN_VALUE, .absent = 1};
  const bool is_layer = chosen->layer_name && same_name(chosen->layer_name, weight.name);
  chosen->weight_at = is_layer && !chosen->weight_name
                          ? NO_COLUMN
                          : add_column(chosen, weight, chosen->weight_name);
}

static bool list_columns(PointColumns *chosen, bool with_layer, Error *error) {
  if (!list_coordinates(chosen, error)) return false;
  const char *layer = chosen->layer_name, *weight = chosen->weight_name;
  if ((layer && is_coordinate(chosen, layer)) || (weight && is_coordinate(chosen, weight)) ||
      (layer && weight && same_name(layer, weight) && !same_name(layer, "none")))
    return FAIL(error, "a column can be only one of a coordinate, the layer and the weight");
  chosen->layer_at = NO_COLUMN;
  if (with_layer) add_layer(chosen);
  add_weight(chosen);
  return true;
}

bool begin_point_columns(PointColumns *chosen, bool raw, Error *error) {
  if (!name_coordinates(chosen, chosen->coordinates ? chosen->coordinates : "x,y", error))
    return FAIL_IN(error, "--columns");
  if (chosen->given_dimensions && chosen->coordinates)
    return FAIL(error, "give --columns or --dimensions, not both");
  if (chosen->given_dimensions) number_coordinates(chosen, 0, (int)chosen->given_dimensions);
  if (raw) return list_columns(chosen, true, error);
  static const char *const usual[] = {"x", "y", "z", "x0", "x1", "x2", "layer", "weight"};
  NumberColumn *column = chosen->columns;
  for (size_t i = 0; i < COUNT_OF(usual); i++) column++->name = usual[i];
  for (int d = 0; d < chosen->dimensions; d++) column++->name = chosen->names[d];
  return true;
}

static bool choose_by_place(PointColumns *chosen, size_t fields, Error *error) {
  const size_t dimensions = (size_t)chosen->dimensions;
  if (chosen->coordinates) return FAIL(error, "--columns needs a header, and this is none");
  if (fields > CLUE_MAX_DIMENSIONS + 2)
    return FAIL(error, "%zu fields make " TOO_MANY, fields, CLUE_MAX_DIMENSIONS);
  if (!chosen->given_dimensions && fields != 4)
    return FAIL(error,
                "%s%zu fields, where x, y, layer and weight are 4: name them in a header, or give "
                "--dimensions (at most %d)",
                fields < 4 ? "the row is short: " : "", fields, CLUE_MAX_DIMENSIONS);
  return list_columns(chosen, fields >= dimensions + 2, error);
}

/* Of x0, x1, ..., else -1. */
static int number_in(const char *name) {
  if (tolower((unsigned char)*name) != 'x' || !name[1] || name[1 + strspn(name + 1, "0123456789")])
    return -1;
  return strlen(name) > 5 ? INT16_MAX : (int)strtol(name + 1, NULL, 10);
}

/* The coordinates are x0, x1, ..., or x1, x2, ..., or x, y and z. Layers lie across z, so beside
 * them a file is taken for one of planes, whatever else it has. */
static bool find_coordinates(PointColumns *chosen, FirstLine line, Error *error) {
  size_t numbered = 0;
  for (size_t f = 0; f < line.count; f++) numbered += number_in(line.names[f]) >= 0;
  const bool x = has_field(line, "x"), y = has_field(line, "y"), z = has_field(line, "z");
  const bool layers = has_field(line, chosen->layer_name ? chosen->layer_name : "layer");
  if (x && y && layers) {
    if (z)
      error_set(&chosen->remark, "beside a layer, z is no coordinate unless --columns says so");
    return name_coordinates(chosen, "x,y", error);
  }
  if (numbered > CLUE_MAX_DIMENSIONS)
    return FAIL(error, "the header has " TOO_MANY, CLUE_MAX_DIMENSIONS);
  if (numbered && x)
    return FAIL(error, "both x and x0, x1, ... may be coordinates: give --columns");
  if (numbered) {
    number_coordinates(chosen, !has_field(line, "x0"), (int)numbered);
    return true;
  }
  if (!x)
    return FAIL(error, "the header has no column x or x0: give --columns; if this line is a title, "
                       "put '#' before it");
  return name_coordinates(chosen, z ? "x,y,z" : y ? "x,y" : "x", error);
}

static bool is_read(const PointColumns *chosen, const char *name) {
  for (const NumberColumn *column = chosen->columns; column->name; column++)
    if (same_name(column->name, name)) return true;
  return false;
}

/* A header like x,y,layer,weight with another word in it most likely means the same. */
static bool check_unread(PointColumns *chosen, FirstLine line, Error *error) {
  if (chosen->coordinates || chosen->layer_name || chosen->weight_name) return true;
  size_t f = 0;
  while (f < line.count && (!*line.names[f] || is_read(chosen, line.names[f]))) f++;
  if (f == line.count) return true;
  const bool layers = has_field(line, "layer");
  const char *role = layers ? "weight" : "layer";
  if (line.count == 4 && chosen->dimensions == 2 && has_field(line, "x") && (layers || f == 2))
    return FAIL(error,
                "the header has no column %s: give --%s-column '%.40s' if that is it, else "
                "--columns x,y",
                role, role, line.names[f]);
  if (!layers || !has_field(line, "weight") || chosen->dimensions == 1)
    error_set(&chosen->remark, "the column '%.40s' is not read: see --columns and --weight-column",
              line.names[f]);
  return true;
}

static bool choose_by_name(PointColumns *chosen, FirstLine line, Error *error) {
  if (!chosen->coordinates && !find_coordinates(chosen, line, error)) return false;
  if (chosen->given_dimensions && chosen->given_dimensions != (uint64_t)chosen->dimensions)
    return FAIL(error, "the header has %d coordinates, and not the number of --dimensions",
                chosen->dimensions);
  return list_columns(chosen, true, error) && check_unread(chosen, line, error);
}

const NumberColumn *choose_point_columns(void *context, FirstLine line, Error *error) {
  PointColumns *chosen = context;
  const bool ok =
      line.names ? choose_by_name(chosen, line, error) : choose_by_place(chosen, line.count, error);
  return ok ? chosen->columns : NULL;
}
