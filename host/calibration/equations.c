#include "host/calibration/equations.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

Equations equations_create(size_t n) {
  return (Equations){n, allocate(n * (n + 1), sizeof(double))};
}

Equations equations_copy(const Equations *equations) {
  const Equations copy = equations_create(equations->n);
  memcpy(copy.terms, equations->terms, copy.n * (copy.n + 1) * sizeof(double));
  return copy;
}

void equations_free(Equations *equations) { free(equations->terms); }

/* The block of the free unknowns holds minus their covariance, and the right side their values. */
void sweep(Equations *equations, size_t unknown) {
  const size_t n = equations->n;
  double *const own = term(equations, unknown, 0);
  const double pivot = own[unknown];
  for (size_t i = 0; i < n; i++) {
    double *const row = term(equations, i, 0);
    if (i == unknown) continue;
    const double factor = row[unknown] / pivot;
    for (size_t j = 0; j <= n; j++) row[j] -= factor * own[j];
    row[unknown] = factor;
  }
  for (size_t j = 0; j <= n; j++) own[j] /= pivot;
  own[unknown] = -1 / pivot;
}

void sweep_with_prior(Equations *equations, size_t unknown, double width) {
  *term(equations, unknown, unknown) += 1 / (width * width);
  sweep(equations, unknown);
}

double value_of(const Equations *equations, size_t unknown) {
  return *right_side(equations, unknown);
}

double error_of(const Equations *equations, size_t unknown) {
  return sqrt(-*term(equations, unknown, unknown));
}
