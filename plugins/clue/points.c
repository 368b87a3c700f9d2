#include "plugins/clue/points.h"

#include "plugins/tool/tool.h"

#include <stdlib.h>

/* Where a coordinate is measured from. That is 0 unless all values are so far from it, as dates
 * are, that 32 bits would blur them. */
static double origin_of(PointSource source, int d) {
  enum { FAR = 32768 }; /* cuts, at which floats are up to a 256th of a cut apart */
  const double far = FAR * source.finest_cut / source.columns->scale[d];
  double nearest = 0;
  for (size_t row = 0; row < source.input->rows; row++) {
    const double value = numbers_row(source.input, row)[d];
    if (fabs(value) <= far || value * nearest < 0) return 0;
    if (row == 0 || fabs(value) < fabs(nearest)) nearest = value;
  }
  return nearest;
}

/* The planes of a detector are rounded as they stand, as in other programs for CLUE. */
static bool has_layered_planes(PointSource source) {
  const int at = source.columns->layer_at;
  return source.columns->dimensions == 2 && at != NO_COLUMN && source.input->present >> at & 1;
}

/* `file_row` and the offsets are set. */
static void fill_points(PointSource source, GivenPoints *given) {
  const PointColumns *columns = source.columns;
  const double tolerance = source.finest_cut / 100;
  double origin[CLUE_MAX_DIMENSIONS];
  uint32_t blurred[CLUE_MAX_DIMENSIONS] = {0};
  for (int d = 0; d < columns->dimensions; d++)
    origin[d] = columns->period[d] || has_layered_planes(source) ? 0 : origin_of(source, d);
  for (uint32_t p = 0; p < given->points.rows; p++) {
    const double *row = numbers_row(source.input, given->file_row[p]);
    given->points.layer[p] = (uint16_t)layer_of(columns, row);
    given->points.weight[p] = (float)weight_of(columns, row);
    for (int d = 0; d < columns->dimensions; d++) {
      const double period = columns->period[d];
      const double value =
          (period ? remainder(row[d], period) : row[d] - origin[d]) * columns->scale[d];
      *coordinate_of(&given->points, &given->more, p, d) = (float)value;
      blurred[d] += fabs((float)value - value) > tolerance;
    }
  }
  for (int d = 0; d < columns->dimensions; d++)
    if (tolerance && blurred[d] > 1 + given->points.rows / 100)
      error_set(&given->remark,
                "%s has too many digits for 32-bit floats: rounding moves %u points by over %g",
                columns->names[d], blurred[d], tolerance);
}

static GivenPoints open_points(PointSource source, uint32_t n_events) {
  const uint32_t n = (uint32_t)source.input->rows;
  GivenPoints given = {.n_events = n_events, .file_row = allocate(n + 1, sizeof(uint32_t))};
  host_table_open(&given.points, &LayerPoints_type, n_events, n);
  host_table_open(&given.more, &MoreCoordinates_type, n_events,
                  source.columns->dimensions > 2 ? n : 0);
  return given;
}

static void add_event(GivenPoints *given, uint32_t event, uint32_t count) {
  given->points.offsets[event + 1] = given->points.offsets[event] + count;
  if (given->more.rows) given->more.offsets[event + 1] = given->points.offsets[event + 1];
  if (count > given->most_in_event) given->most_in_event = count;
}

static int layer_of_row(PointSource source, size_t row) {
  return (int)layer_of(source.columns, numbers_row(source.input, row));
}

GivenPoints give_by_layer(PointSource source) {
  const uint32_t n = (uint32_t)source.input->rows;
  uint32_t *next = allocate(CLUE_MAX_LAYER + 1, sizeof *next), n_layers = 0;
  for (uint32_t row = 0; row < n; row++) n_layers += next[layer_of_row(source, row)]++ == 0;
  GivenPoints given = open_points(source, n_layers ? n_layers : 1);
  for (uint32_t layer = 0, event = 0; event < n_layers; layer++) {
    if (!next[layer]) continue;
    add_event(&given, event, next[layer]);
    next[layer] = given.points.offsets[event++];
  }
  for (uint32_t row = 0; row < n; row++) given.file_row[next[layer_of_row(source, row)]++] = row;
  free(next);
  fill_points(source, &given);
  return given;
}

GivenPoints give_as_one(PointSource source) {
  GivenPoints given = open_points(source, 1);
  add_event(&given, 0, given.points.rows);
  for (uint32_t row = 0; row < given.points.rows; row++) given.file_row[row] = row;
  fill_points(source, &given);
  return given;
}

void given_points_close(GivenPoints *given) {
  host_table_close(&given->points);
  host_table_close(&given->more);
  free(given->file_row);
}

/* Until it is numbered, a cluster is known by its seed's row. */
static void restore_order(const ClueLabels *layer, const uint32_t *file_row, int32_t *seeds,
                          const ClueLabels *all) {
  for (uint32_t p = 0; p < layer->rows; p++)
    if (layer->is_seed[p]) seeds[layer->cluster[p]] = (int32_t)file_row[p];
  for (uint32_t p = 0; p < layer->rows; p++) {
    const int32_t higher = layer->nearest_higher[p], cluster = layer->cluster[p];
    all->density[file_row[p]] = layer->density[p];
    all->distance[file_row[p]] = layer->distance[p];
    all->is_seed[file_row[p]] = layer->is_seed[p];
    all->nearest_higher[file_row[p]] = higher < 0 ? higher : (int32_t)file_row[higher];
    all->cluster[file_row[p]] = cluster < 0 ? cluster : seeds[cluster];
  }
}

void join_layers(const GivenPoints *given, ClueLabels *layers) {
  if (given->n_events == 1) return;
  ClueLabels all;
  host_table_open(&all, &ClueLabels_type, 1, layers->rows);
  all.offsets[1] = all.rows;
  int32_t *seeds = allocate(all.rows + 1, sizeof *seeds), count = 0;
  for (uint32_t e = 0; e < given->n_events; e++) {
    const ClueLabels layer = OF_EVENT(ClueLabels, *layers, e);
    restore_order(&layer, given->file_row + layers->offsets[e], seeds, &all);
  }
  free(seeds);
  for (uint32_t p = 0; p < all.rows; p++)
    if (all.is_seed[p]) all.cluster[p] = count++;
  for (uint32_t p = 0; p < all.rows; p++)
    if (!all.is_seed[p] && all.cluster[p] >= 0) all.cluster[p] = all.cluster[all.cluster[p]];
  host_table_close(layers);
  *layers = all;
}
