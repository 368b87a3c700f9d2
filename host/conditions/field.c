/* Tabulates the magnet's field from the point magnetic charges of constants/field.txt. The charges
 * lie outside the acceptance, so that inside it their field has neither divergence nor curl. */
#include "device/model/field.h"

#include "base/resources.h"
#include "base/text.h"
#include "host/conditions/conditions.h"

#include <stdlib.h>

/* The time to build the table grows with the charges. The shipped file has 342. */
enum { MAX_CHARGES = 4096, IMAGES = 4 };
#define MAX_TESLA 1000.0f
#define BLANKS " \t"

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
  return line[strspn(line, BLANKS)] == '\0';
}

/* Appends every charge with its three mirror images. */
static bool parse_charges(char *text, Buffer *charges, Error *error) {
  for (char *line; (line = strsep(&text, "\n"));) {
    Charge c;
    line += strspn(line, BLANKS);
    if (line[0] == '#' || line[0] == '\0') continue;
    if (charges->size == sizeof c * IMAGES * MAX_CHARGES)
      return FAIL(error, "it has more than %d charges", MAX_CHARGES);
    if (!parse_charge(line, &c))
      return FAIL(error, "expected x y z strength, found '%.200s'", line);
    const Charge images[IMAGES] = {c,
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

static bool tabulate(const Buffer *charges, MagneticField *field, Error *error) {
  for (int plane = 0; plane < FIELD_PLANES; plane++) {
    for (int row = 0; row < FIELD_ROWS; row++) {
      for (int column = 0; column < FIELD_COLUMNS; column++) {
        if (column % 4 == 0) tabulate_four_nodes(charges, plane, row, column, field);
        const float *b = field->node[plane][row][column];
        if (!(fabsf(b[0]) + fabsf(b[1]) + fabsf(b[2]) < MAX_TESLA))
          return FAIL(error, "at z = %g mm a charge is too strong, or too near the acceptance",
                      (double)(FIELD_FIRST_Z + FIELD_STEP_Z * (float)plane));
      }
    }
  }
  return true;
}

static bool build_field(const Geometry *geometry, void *table, Error *error) {
  MagneticField *field = table;
  int polarity = 0;
  if (!geometry_polarity(geometry, &polarity, error)) return false;
  field->polarity = (float)polarity;
  const Path path = constants_path(geometry->constants, FIELD_CONSTANTS);
  Buffer text = {0}, charges = {0};
  const bool ok =
      text_read(&text, path.text, MAX_FIELD_BYTES, error) &&
      ((parse_charges((char *)text.data, &charges, error) && tabulate(&charges, field, error)) ||
       FAIL_IN(error, "%s", path.text));
  buffer_free(&text);
  buffer_free(&charges);
  return ok;
}

CONDITION_TYPE(MagneticField, build_field);
