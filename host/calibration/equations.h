/* The normal equations of a least-squares fit, solved one unknown at a time by the sweep operator.
 *
 * An unknown starts fixed at 0, and sweeping frees it. So one matrix serves to solve, to invert,
 * and to drop unknowns of no interest. */
#pragma once

#include <stddef.h>

typedef struct {
  size_t n;
  double *terms; /* n rows of n + 1: the symmetric matrix, then the right-hand side */
} Equations;

Equations equations_create(size_t n);
Equations equations_copy(const Equations *equations);
void equations_free(Equations *equations);

static inline __attribute__((unused)) double *term(const Equations *e, size_t row, size_t column) {
  return &e->terms[row * (e->n + 1) + column];
}

static inline __attribute__((unused)) double *right_side(const Equations *e, size_t row) {
  return term(e, row, e->n);
}

void sweep(Equations *equations, size_t unknown);

/* Says that an unknown, which is still fixed, is expected within `width` of 0. Then frees it. */
void sweep_with_prior(Equations *equations, size_t unknown, double width);

/* Of an unknown that is free. */
double value_of(const Equations *equations, size_t unknown);
double error_of(const Equations *equations, size_t unknown);
