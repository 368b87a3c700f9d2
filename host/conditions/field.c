/* Tabulates the magnet's field from the point magnetic charges of constants/field.txt. The charges
 * lie outside the acceptance, so that inside it their field has neither divergence nor curl. */
#include "device/model/field.h"

#include "base/resources.h"
#include "host/conditions/conditions.h"

#include <stdlib.h>

enum { MAX_FILE_BYTES = 1 << 20 };

typedef struct {
  float x, y, z;
  float strength; /* T mm^2, for field down */
} Charge;

/* Four columns at a time, since the table is built whenever a run starts. */
typedef float Quad __attribute__((vector_size(4 * sizeof(float))));

static Quad quad_sqrt(Quad x) { return (Quad){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])}; }

static bool parse_charge(const char *line, Charge *charge) {
  float *const values[] = {&charge->x, &charge->y, &charge->z, &charge->strength};
  for (size_t i = 0; i < COUNT_OF(values); i++) {
    char *end;
    *values[i] = strtof(line, &end);
    if (end == line || !isfinite(*values[i])) return false;
    line = end;
  }
  return *line == '\0';
}

/* Appends every charge with its three mirror images. */
static bool parse_charges(char *text, Buffer *charges, Error *error) {
  char *rest;
  for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
    Charge c;
    if (line[0] == '#') continue;
    if (!parse_charge(line, &c)) return FAIL(error, "expected x y z strength, found '%s'", line);
    const Charge images[] = {c,
                             {-c.x, c.y, c.z, c.strength},
                             {c.x, -c.y, c.z, -c.strength},
                             {-c.x, -c.y, c.z, -c.strength}};
    buffer_append(charges, images, sizeof images);
  }
  return charges->size > 0 || FAIL(error, "no charges");
}

static void tabulate_four_nodes(const Buffer *charges, int plane, int row, int column,
                                MagneticField *field) {
  const float z = FIELD_FIRST_Z + FIELD_STEP_Z * (float)plane, reach = z - FIELD_APEX_Z;
  const float y = (float)row * (reach * FIELD_MAX_SLOPE_Y / (FIELD_ROWS - 1));
  const Quad x =
      ((Quad){0, 1, 2, 3} + (float)column) * (reach * FIELD_MAX_SLOPE_X / (FIELD_COLUMNS - 1));
  const Charge *charge = (const Charge *)charges->data;
  Quad bx = {0}, by = {0}, bz = {0};
  for (size_t i = 0; i < charges->size / sizeof *charge; i++) {
    const Quad dx = x - charge[i].x;
    const float dy = y - charge[i].y, dz = z - charge[i].z;
    const Quad distance2 = dx * dx + (dy * dy + dz * dz);
    const Quad scale = charge[i].strength / (distance2 * quad_sqrt(distance2));
    bx += scale * dx;
    by += scale * dy;
    bz += scale * dz;
  }
  const float sign = -field->polarity;
  for (int i = 0; i < 4; i++) {
    const float node[FIELD_NODE_SIZE] = {sign * bx[i], sign * by[i], sign * bz[i]};
    memcpy(field->node[plane][row][column + i], node, sizeof node);
  }
}

static bool read_charges(Buffer *charges, Error *error) {
  const Path path = resource_path("constants/field.txt");
  Buffer text = {0};
  const bool ok =
      buffer_read_file(&text, path.text, MAX_FILE_BYTES, error) &&
      (parse_charges((char *)text.data, charges, error) || FAIL_IN(error, "%s", path.text));
  buffer_free(&text);
  return ok;
}

static bool build_field(const Geometry *geometry, void *table, Error *error) {
  MagneticField *field = table;
  Buffer charges = {0};
  int polarity = 0;
  const bool ok = geometry_polarity(geometry, &polarity, error) && read_charges(&charges, error);
  field->polarity = (float)polarity;
  for (int plane = 0; ok && plane < FIELD_PLANES; plane++)
    for (int row = 0; row < FIELD_ROWS; row++)
      for (int column = 0; column < FIELD_COLUMNS; column += 4)
        tabulate_four_nodes(&charges, plane, row, column, field);
  buffer_free(&charges);
  return ok;
}

CONDITION_TYPE(MagneticField, build_field);
