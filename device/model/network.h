/* The one form of neural network: two hidden layers whose activation sorts neighbouring units in
 * pairs, a linear term straight from the inputs, and a logistic output. Sorting pairs can do all
 * that ReLU does, and keeps a bounded slope exact, which monotonic networks need.
 * python/rossi/training/network.py trains one and writes its weights. */
#pragma once

#include "device/portable/vector.h"

enum { MAX_NETWORK_INPUTS = 24, MAX_NETWORK_UNITS = 32 };

/* In the file's order: the lowest and highest value of each input; for each unit of each hidden
 * layer its bias, then its weights; the output's bias, its weights, and those of the inputs. */
#define NETWORK_SIZE(inputs, units) \
  (2 * (inputs) + (units) * ((inputs) + 1) + (units) * ((units) + 1) + 1 + (units) + (inputs))

/* Declares a type for an algorithm's CONSTANTS. `units` is even. */
#define NETWORK(Type, inputs, units)                     \
  enum { Type##_inputs = inputs, Type##_units = units }; \
  typedef struct {                                       \
    float weights[NETWORK_SIZE(inputs, units)];          \
  } Type

/* The score, from 0 to 1, of an array of inputs. */
#define NETWORK_SCORE(Type, network, inputs) \
  network_score((network)->weights, Type##_inputs, Type##_units, inputs)

/* Exact at the powers of two and linear between them, which is all that a network needs. */
HOT vfloat rough_log2(vfloat x) {
  return vfma(vto_float(vbits(x)), vsplat(1.0f / (1 << 23)), vsplat(-127));
}

HOT vfloat misfit(vfloat residual, vfloat variance) {
  return rough_log2(1 + residual * residual / variance);
}

/* A misfit with the sign of `direction`. */
HOT vfloat signed_as(vfloat direction, vfloat size) {
  return vselect(vlt(direction, vsplat(0)), -size, size);
}

HOT vfloat weighted_sum(vfloat sum, const float *weights, const vfloat *values, int count) {
  UNROLL for (int i = 0; i < count; i++) sum = vfma(vsplat(weights[i]), values[i], sum);
  return sum;
}

enum { UNITS_AT_ONCE = 8 }; /* enough sums to keep a CPU's multipliers busy */

/* Computes the units from `first` on, of a layer that has `n_out`. */
HOT void network_units(const float *weights, const vfloat *in, int n_in, vfloat *out, int n_out,
                       int first) {
  const float *own = weights + first * (n_in + 1);
  vfloat sums[UNITS_AT_ONCE];
  UNROLL for (int u = 0; u < UNITS_AT_ONCE; u++) sums[u] =
      vsplat(first + u < n_out ? own[u * (n_in + 1)] : 0);
  UNROLL_ON_GPU for (int i = 0; i < n_in; i++) {
    UNROLL for (int u = 0; u < UNITS_AT_ONCE; u++) {
      if (first + u >= n_out) continue;
      sums[u] = vfma(vsplat(own[u * (n_in + 1) + 1 + i]), in[i], sums[u]);
    }
  }
  UNROLL for (int u = 0; u < UNITS_AT_ONCE; u += 2) {
    if (first + u >= n_out) continue;
    out[first + u] = vmax(sums[u], sums[u + 1]);
    out[first + u + 1] = vmin(sums[u], sums[u + 1]);
  }
}

/* Returns the weights that follow the layer's. */
HOT const float *network_layer(const float *weights, const vfloat *in, int n_in, vfloat *out,
                               int n_out) {
  UNROLL for (int first = 0; first < n_out; first += UNITS_AT_ONCE)
      network_units(weights, in, n_in, out, n_out, first);
  return weights + n_out * (n_in + 1);
}

/* Inputs are clamped to the range that the network was trained on, which also removes NaN. */
HOT vfloat network_score(const float *weights, int n_inputs, int n_units, const vfloat *raw) {
  vfloat inputs[MAX_NETWORK_INPUTS], first[MAX_NETWORK_UNITS], second[MAX_NETWORK_UNITS];
  forget_loads();
  UNROLL for (int i = 0; i < n_inputs; i++) {
    inputs[i] = vclamp(raw[i], weights[2 * i], weights[2 * i + 1]);
  }
  weights = network_layer(weights + 2 * n_inputs, inputs, n_inputs, first, n_units);
  weights = network_layer(weights, first, n_units, second, n_units);
  const vfloat hidden = weighted_sum(vsplat(weights[0]), weights + 1, second, n_units);
  return 1 / (1 + vexp(-weighted_sum(hidden, weights + 1 + n_units, inputs, n_inputs)));
}
