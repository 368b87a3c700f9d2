/* Lists the shapes that the retina's firmware knows. Bit `column * rows + row` of a hit map is a
 * pixel. No blob is read. */
#include "host/conditions/retina_shapes.h"

#include "host/conditions/conditions.h"

#include <stdlib.h>

/* A shape has the frame's `corner`, or both pixels `beside` that corner. */
typedef struct {
  int columns, rows;
  uint32_t corner, beside;
} Frame;

static const Frame frames[SHAPE_KINDS] = {
    [SHAPES_ISOLATED] = {2, 4, .corner = 0xFF, .beside = 0xFF}, /* any pixel will do */
    [SHAPES_DIRECT] = {3, 3, .corner = 1 << 0, .beside = 1 << 1 | 1 << 3},
    [SHAPES_REVERSED] = {3, 3, .corner = 1 << 6, .beside = 1 << 3 | 1 << 7},
};

/* The pixels of `map` that are in `part`, or touch it at a side or a corner. */
static uint32_t grow(Frame frame, uint32_t map, uint32_t part) {
  uint32_t grown = 0;
  for (int a = 0; a < frame.columns * frame.rows; a++)
    for (int b = 0; part >> a & 1 && b < frame.columns * frame.rows; b++)
      if (abs(a / frame.rows - b / frame.rows) <= 1 && abs(a % frame.rows - b % frame.rows) <= 1)
        grown |= 1U << b;
  return grown & map;
}

static bool is_shape(Frame frame, uint32_t map) {
  if (!(map & frame.corner) && (map & frame.beside) != frame.beside) return false;
  uint32_t part = 0;
  for (uint32_t grown = map & -map; grown != part; grown = grow(frame, map, part)) part = grown;
  return part == map;
}

static int quarters_of(Frame frame, uint32_t map) {
  const int size = __builtin_popcount(map);
  int columns = 0, rows = 0;
  for (int bit = 0; map >> bit; bit++)
    if (map >> bit & 1) columns += bit / frame.rows, rows += bit % frame.rows;
  return shape_quarters((uint32_t)((4 * columns + size / 2) / size),
                        (uint32_t)((4 * rows + size / 2) / size));
}

void list_retina_shapes(RetinaShapes *zeroed) {
  for (int kind = 0; kind < SHAPE_KINDS; kind++) {
    const Frame frame = frames[kind];
    int next_code[SHAPE_QUARTERS] = {0};
    for (uint32_t map = 1; map < 1U << frame.columns * frame.rows; map++) {
      if (!is_shape(frame, map)) continue;
      const int quarters = quarters_of(frame, map);
      zeroed->pixels[kind][quarters][next_code[quarters]++] = (uint8_t)__builtin_popcount(map);
    }
  }
}

static bool build_shapes(UNUSED const Geometry *geometry, void *table, UNUSED Error *error) {
  list_retina_shapes(table);
  return true;
}

CONDITION_TYPE(RetinaShapes, build_shapes);
