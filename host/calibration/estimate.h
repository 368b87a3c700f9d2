/* What a calibration says of one length, in mm from where the geometry has it. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct {
  double found, error;
  double applied; /* 0 unless the finding is significant */
} Estimate;

#define NOT_MEASURED ((Estimate){0, INFINITY, 0})

/* Some tens of lengths are measured, and none is to change by chance. */
#define SIGNIFICANT_ERRORS 5.0

/* A change below `least` is not worth making, and may be a bias of the method. */
static inline __attribute__((unused)) Estimate estimate_of(double found, double error,
                                                           double least) {
  const bool significant = fabs(found) > fmax(SIGNIFICANT_ERRORS * error, least);
  return (Estimate){found, error, significant ? found : 0};
}
