/* Runs a model on a vector of rows. Every sum is taken within a lane and in the order of the
 * model's words, so the result has the same bits at any width. */
#pragma once

#include "stream/select/interpreter.h"
#include "stream/select/model_steps.h"

HOT vmask has_value(vfloat x) { return veq(x, x); }

enum { DENSE_UNITS_AT_ONCE = 8 }; /* enough sums to keep a CPU's multipliers busy */

/* Returns the next step, as the two below do. */
HOT const ModelWord *run_dense(const ModelWord *step, vfloat *cells) {
  const int n_out = (int)step[1].whole, n_in = (int)step[2].whole;
  const ModelWord *to = step + DENSE_HEAD_WORDS, *from = to + n_out, *weights = from + n_in;
  for (int first = 0; first < n_out; first += DENSE_UNITS_AT_ONCE) {
    const ModelWord *own[DENSE_UNITS_AT_ONCE]; /* past the end, the last unit is repeated */
    vfloat sums[DENSE_UNITS_AT_ONCE];
    UNROLL for (int u = 0; u < DENSE_UNITS_AT_ONCE; u++) {
      own[u] = weights + min_int(first + u, n_out - 1) * (n_in + 1);
      sums[u] = vsplat(own[u]->number);
    }
    for (int i = 0; i < n_in; i++) {
      const vfloat input = cells[from[i].whole];
      UNROLL for (int u = 0; u < DENSE_UNITS_AT_ONCE; u++) sums[u] =
          vfma(vsplat(own[u][1 + i].number), input, sums[u]);
    }
    UNROLL for (int u = 0; u < DENSE_UNITS_AT_ONCE; u++) {
      if (first + u < n_out) cells[to[first + u].whole] = sums[u];
    }
  }
  return weights + n_out * (n_in + 1);
}

HOT vfloat model_operand(ModelWord word, bool is_number, const vfloat *cells) {
  return is_number ? vsplat(word.number) : cells[word.whole];
}

HOT float leaf_of(const ModelWord *node, const vfloat *cells, UNUSED int lane) {
  while (!(node->whole & NODE_IS_LEAF)) {
    const uint32_t split = node->whole;
    const float x = LANE(cells[split % MAX_MODEL_CELLS], lane), threshold = node[1].number;
    const bool holds = split & NODE_TESTS_EQUALITY ? x == threshold : x <= threshold;
    const bool yes = holds || (split & NODE_TAKES_NO_VALUE && x != x);
    node += TREE_NODE_WORDS * (size_t)(yes ? 1 : split >> NODE_SKIP_SHIFT);
  }
  return node[1].number;
}

/* Lane by lane, since the cuts before a model seldom leave more than one or two. */
HOT const ModelWord *run_tree(const ModelWord *step, vfloat *cells, vmask alive) {
  vfloat sum = model_operand(step[2], step->whole & FIRST_IS_NUMBER, cells);
  for (uint32_t lanes = vmask_bits(alive); lanes; lanes &= lanes - 1)
    LANE(sum, lowest_bit(lanes)) += leaf_of(step + TREE_HEAD_WORDS, cells, lowest_bit(lanes));
  cells[step[1].whole] = sum;
  return step + TREE_HEAD_WORDS + TREE_NODE_WORDS * (size_t)step[3].whole;
}

/* As in a cut, what has no value gives none. */
HOT vfloat model_arithmetic(uint32_t operation, vfloat a, vfloat b) {
  switch (operation) {
  case MODEL_EXP: return vselect(has_value(a), vexp(a), a);
  case MODEL_LOG: return vselect(holds(a), vlog(a), vsplat(NAN));
  case MODEL_SQRT: return vsqrt(a);
  case MODEL_ADD: return a + b;
  case MODEL_SUBTRACT: return a - b;
  case MODEL_MULTIPLY: return a * b;
  case MODEL_DIVIDE: return a / b;
  case MODEL_MIN: return vselect(has_value(a), vmin(a, b), a);
  case MODEL_MAX: return vselect(has_value(a), vmax(a, b), a);
  default: return vselect(has_value(a), a, b);
  }
}

HOT const ModelWord *run_arithmetic(const ModelWord *step, vfloat *cells) {
  cells[step[1].whole] = model_arithmetic(
      step->whole & MODEL_STEP_MASK, model_operand(step[2], step->whole & FIRST_IS_NUMBER, cells),
      model_operand(step[3], step->whole & SECOND_IS_NUMBER, cells));
  return step + ARITHMETIC_WORDS;
}

/* `cells` starts with the inputs, and has room for all that the model names. */
HOT vfloat run_model(const ModelWord *step, vfloat *cells, vmask alive) {
  while (step->whole != MODEL_RESULT) {
    const uint32_t kind = step->whole & MODEL_STEP_MASK;
    step = kind == MODEL_DENSE  ? run_dense(step, cells)
           : kind == MODEL_TREE ? run_tree(step, cells, alive)
                                : run_arithmetic(step, cells);
  }
  return cells[step[1].whole];
}
