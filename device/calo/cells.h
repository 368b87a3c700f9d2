/* The energy in a cell of the calorimeter and its neighbours. */
#pragma once

#include "device/model/calo.h"

enum { ECAL_FULL_SCALE_ADC = 3839 };
#define ECAL_ET_PER_ADC_MEV 2.6f /* the gains make it the same everywhere, to 10% */

HOT int ecal_area_of(const EcalGeometry *ecal, uint32_t cell) {
  return (cell >= ecal->areas[1].first_cell) + (cell >= ecal->areas[2].first_cell);
}

typedef struct {
  float energy;
  float dx, dy; /* from a point of reference */
} Deposit;

/* ECAL_NO_CELL, a cell that is absent and one below its pedestal have no energy. */
HOT Deposit cell_deposit(const EcalGeometry *ecal, const int16_t *adc, uint32_t cell, float x,
                         float y) {
  const int real = min_int((int)cell, ECAL_CELLS - 1);
  const float counts = max_float((float)adc[real] - ecal->pedestal, 0);
  const Deposit deposit = {(float)(cell != ECAL_NO_CELL) * counts * ecal->gain[real],
                           ecal->x[real] - x, ecal->y[real] - y};
  return deposit;
}
