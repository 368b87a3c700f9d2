/* The ECal's three grids, which its blob takes for granted. */
#pragma once

#include "device/model/ecal_geometry.h"

static inline __attribute__((unused)) void ecal_lay_out_areas(float outer_cell_size,
                                                              EcalArea areas[ECAL_AREAS]) {
  areas[0] = (EcalArea){outer_cell_size, 32, 26, 16, 10, 0};
  areas[1] = (EcalArea){outer_cell_size / 2, 32, 20, 16, 12, 2688};
  areas[2] = (EcalArea){outer_cell_size / 3, 24, 18, 8, 6, 4480};
}
