/* The ECal's cells. Across a shower the energy falls as 1 / (r^2 + radius^2)^2. */
#pragma once

#include "host/sim/lanes/lanes.h"
#include "host/sim/readout/layouts.h"

#define ECAL_NOISE_ADC 1.27f
enum { LOWEST_ADC = -256, HIGHEST_ADC = 3839 };

/* The columns or rows that a shower reaches, and the share of it in each. */
typedef struct {
  int first, count;
  float share[GRID_SIDE + WIDEST_VECTOR];
} Window;

HOT vfloat profile_below(vfloat offset, float radius) {
  return 0.5f * offset / vsqrt(offset * offset + radius * radius);
}

/* `centre` and `radius` are in cells. */
HOT void open_window(Window *window, float centre, float radius, int half_cells) {
  const float middle = centre + (float)half_cells, reach = SHOWER_REACH * radius;
  window->first = max_int((int)(middle - reach), 0);
  window->count = min_int((int)(middle + reach + 1), 2 * half_cells) - window->first;
  FOR_VECTORS(i, window->count) {
    const vfloat edge = vto_float(viota(window->first + i)) - middle;
    const vfloat share = profile_below(edge + 1, radius) - profile_below(edge, radius);
    store(window->share + i, or_zero(vfirst(window->count - i), share));
  }
}

static void add_shower(const EcalLayout *layout, const Shower *shower, float *grids) {
  for (int a = 0; a < ECAL_AREAS; a++) {
    const EcalArea *area = &layout->geometry->areas[a];
    const float per_mm = 1 / area->cell_size, radius = shower->radius * per_mm;
    const float x = shower->x * per_mm, y = shower->y * per_mm, reach = SHOWER_REACH * radius;
    if (fabsf(x) + reach < (float)area->hole_columns && fabsf(y) + reach < (float)area->hole_rows)
      continue;
    if (fabsf(x) - reach > (float)area->half_columns || fabsf(y) - reach > (float)area->half_rows)
      continue;
    Window columns, rows;
    open_window(&columns, x, radius, area->half_columns);
    open_window(&rows, y, radius, area->half_rows);
    FOR_VECTORS(i, columns.count) {
      const vfloat energy = shower->energy * load(columns.share + i);
      float *cells = grids + (a * GRID_SIDE + rows.first) * GRID_SIDE + columns.first + i;
      for (int j = 0; j < rows.count; j++, cells += GRID_SIDE)
        store(cells, load(cells) + energy * rows.share[j]);
    }
  }
}

static void digitise_cells(const EcalLayout *layout, const float *energy, uint32_t key,
                           int16_t *adc) {
  _Static_assert(ECAL_CELLS % WIDEST_VECTOR == 0, "whole vectors");
  FOR_VECTORS(cell, ECAL_CELLS) {
    const vfloat level = load(energy + cell) * load(layout->per_gain + cell) +
                         layout->geometry->pedestal +
                         ECAL_NOISE_ADC * draw_bell(visplat((int32_t)key), viota(cell));
    const vint rounded = vto_int(vclamp(level, LOWEST_ADC, HIGHEST_ADC) + (0.5f - LOWEST_ADC));
    vstore_u16((uint16_t *)adc + cell, rounded + LOWEST_ADC, vall());
  }
}
