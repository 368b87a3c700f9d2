/* The sizes of retina clusters, in banks of versions 3 and 4.
 *
 * A word gives its cluster's centroid in quarters of a pixel, and a code for its shape. Of all the
 * shapes that the firmware knows and whose centroids have the same quarters, taken in rising order
 * of their hit maps, the code says which it is. A cluster of an isolated super-pixel lies within
 * that super-pixel. Any other is cut to 3 x 3 pixels from a corner, which in version 4 depends
 * on the sensor. */
#pragma once

#include "device/model/velo_geometry.h"

enum { SHAPES_ISOLATED, SHAPES_DIRECT, SHAPES_REVERSED, SHAPE_KINDS };
enum { SHAPE_QUARTERS = 16, SHAPE_CODES = 64, MAX_SHAPE_PIXELS = 9 };
enum { RETINA_SHAPE_SHIFT = 23, RETINA_ISOLATED_BIT = 30 };

/* A code that stands for no shape has 0 pixels. */
typedef struct {
  uint8_t pixels[SHAPE_KINDS][SHAPE_QUARTERS][SHAPE_CODES];
} RetinaShapes;

HOT int shape_kind(bool isolated, uint32_t sensor, int version) {
  const uint32_t place = sensor % VELO_MODULE_SENSORS;
  if (isolated) return SHAPES_ISOLATED;
  return version == 4 && (place == 1 || place == 2) ? SHAPES_REVERSED : SHAPES_DIRECT;
}

/* Of a centroid that is given in quarters of a pixel. */
HOT int shape_quarters(uint32_t column, uint32_t row) { return (int)(column % 4 * 4 + row % 4); }

HOT int retina_cluster_size(const RetinaShapes *shapes, uint32_t word, uint32_t sensor,
                            int version) {
  const bool isolated = word >> RETINA_ISOLATED_BIT & 1;
  const uint32_t code = word >> RETINA_SHAPE_SHIFT & (isolated ? 63 : 31);
  return shapes
      ->pixels[shape_kind(isolated, sensor, version)][shape_quarters(word >> 10, word)][code];
}
