/* The VELO's sensors. lanes/velo.h has their response. A pixel fires if its charge passes a
 * threshold; the chips have no noise to speak of. */
#include "host/sim/readout/velo_banks.h"

#define THRESHOLD 0.065f /* 1000 electrons, as a share of a fast particle's charge */

static void measure_columns(VeloLayout *layout, const VeloGeometry *velo) {
  double edge[VELO_COLUMNS + 1] = {0};
  for (unsigned c = 0; c < VELO_COLUMNS; c++) edge[c + 1] = 2.0 * velo->column_centre[c] - edge[c];
  layout->width = (float)edge[VELO_COLUMNS];
  for (unsigned bin = 0, c = 0; bin < COLUMN_BINS; bin++) {
    while (c + 2 < VELO_COLUMNS && edge[c + 1] <= edge[VELO_COLUMNS] * bin / COLUMN_BINS) c++;
    layout->bins[bin] =
        (ColumnBin){{(float)edge[c], (float)edge[c + 1], (float)edge[c + 2]}, (float)c};
  }
}

static void measure_sensor(VeloLayout *layout, const VeloGeometry *velo, unsigned number) {
  const float *a = velo->sensors[number].u_axis, *b = velo->sensors[number].v_axis;
  const float *first = velo->sensors[number].corner;
  const unsigned m = number / VELO_MODULE_SENSORS;
  layout->sensors[number] = (Sensor){
      .u_axis = {a[0], a[1], a[2]},
      .v_axis = {b[0], b[1], b[2]},
      .normal = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]},
      .corner_x = first[0],
      .corner_y = first[1],
      .corner_z = first[2] - velo->module_z[m]};
  VeloSide *side = &layout->sides[m % 2];
  const unsigned s = number % VELO_MODULE_SENSORS;
  for (int corner = 0; corner < 4; corner++) {
    const float u = corner & 1 ? layout->width : 0, v = corner & 2 ? VELO_ROWS * VELO_PITCH : 0;
    float at[3];
    for (int i = 0; i < 3; i++) at[i] = first[i] + u * a[i] + v * b[i];
    for (int i = 0; i < 2; i++) {
      const float turned = i ? at[0] - at[1] : at[0] + at[1];
      const bool is_first = m < 2 && corner == 0;
      side->low[i][s] = is_first ? turned : min_float(side->low[i][s], turned);
      side->high[i][s] = is_first ? turned : max_float(side->high[i][s], turned);
    }
    side->depth = max_float(side->depth, fabsf(at[2] - velo->module_z[m]));
  }
}

static bool prepare_velo(void *memory, const void *table, BankVersions versions, double *plane_z,
                         Error *error) {
  VeloLayout *layout = memory;
  const VeloGeometry *velo = table;
  for (unsigned m = 0; m < VELO_MODULES; m++) plane_z[m] = velo->module_z[m];
  measure_columns(layout, velo);
  choose_shape_codes(layout);
  for (unsigned s = 0; s < VELO_SENSORS; s++) measure_sensor(layout, velo, s);
  const bool run3 = versions.run3_source_ids;
  return choose_version("VELO super-pixel", versions.velo_pixels, run3 ? 4 : 2, 2, 4,
                        &layout->pixel_version, error) &&
         choose_version("VELO retina", versions.velo_clusters, run3 ? 4 : 3, 2, 4,
                        &layout->cluster_version, error);
}

static void cross_velo(const void *memory, Readout *readout, const Crossing *crossings,
                       size_t count, Random *random) {
  const VeloLayout *layout = memory;
  Trials trials = trials_begin(readout, PLANE_VELO, readout->kernels->velo, layout, random);
  for (const Crossing *at = crossings; at < crossings + count; at++) {
    const VeloSide *side = &layout->sides[at->plane % 2];
    const float margin = side->depth * (fabsf(at->tx) + fabsf(at->ty));
    const float sum = at->x + at->y, difference = at->x - at->y;
    const __auto_type near = (side->low[0] < sum + margin) & (side->high[0] > sum - margin) &
                             (side->low[1] < difference + margin) &
                             (side->high[1] > difference - margin);
    Passages *passages = &trials.passages;
    const int32_t first = (int32_t)at->plane * VELO_MODULE_SENSORS;
    int n = passages->count;
    UNROLL for (int s = 0; s < VELO_MODULE_SENSORS; s++) {
      passages->crossing[n] = (int32_t)(at - crossings);
      passages->element[n] = first + s;
      n -= near[s]; /* a comparison of vectors gives -1 */
    }
    passages->count = n;
    if (n >= ENOUGH_PASSAGES) trials_flush(&trials);
  }
  trials_flush(&trials);
}

static void finish_velo(const void *layout, Readout *readout, UNUSED Random *random, Buffer *out) {
  write_velo_banks(layout, readout, collect_signals(readout, PLANE_VELO, THRESHOLD), out);
}

static void list_velo(const void *memory, Buffer *list) {
  const VeloLayout *layout = memory;
  for (uint32_t s = 0; s < VELO_SENSORS; s++)
    add_channels(list, (Targets){velo_pixel_id(s, 0, 0), VELO_COLUMNS * VELO_ROWS,
                                 s * SENSOR_CHANNELS, velo_source_id(s, layout->cluster_version)});
}

const Subdetector VELO_READOUT = {"VeloGeometry", sizeof(VeloLayout), VELO_MODULES, prepare_velo,
                                  cross_velo,     finish_velo,        list_velo};
