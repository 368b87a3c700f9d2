/* The whole of the stack machine: interpreter.h, with models and with loops over a table's rows.
 * It needs a large stack and many registers, so selections that can do without it are not made to
 * pay for it. */
#pragma once

#include "stream/select/model.h"

/* Enough for any cut. A model works in place, on and above its operands. */
enum { EXTENDED_STACK_SIZE = MAX_EXTENDED_DEPTH + MAX_MODEL_CELLS };

typedef struct {
  const ModelWord *models;
  vfloat *stack;
  int candidate; /* in a loop: the row that the selection is judging, counted in its event */
} Machine;

/* The azimuths may differ by up to 3 pi. */
HOT vfloat delta_r(vfloat eta1, vfloat phi1, vfloat eta2, vfloat phi2) {
  const vfloat turn = vabs(phi1 - phi2);
  return vsqrt(vnorm2(eta1 - eta2, vmin(turn, vabs(turn - 2 * PI))));
}

HOT vfloat execute_extended(const Instruction *in, Rows rows, Machine m, vfloat top, vmask alive) {
  vfloat *covered = m.stack + in->depth, *operands = covered + 1;
  switch (in->operation) {
  case OP_ATAN2:
    return vselect(vand(has_value(operands[0]), has_value(top)), vatan2(operands[0], top),
                   vsplat(NAN));
  case OP_DELTA_R: return delta_r(operands[0], operands[1], operands[2], top);
  case OP_OTHERWISE: return vselect(has_value(operands[0]), operands[0], top);
  case OP_ROW:
    *covered = top;
    return vto_float(viota(rows.first - first_row(&rows.tables[in->table], rows.event)));
  case OP_CANDIDATE: *covered = top; return vsplat((float)m.candidate);
  case OP_MODEL:
    operands[in->cells - 1] = top;
    return run_model(m.models + in->model, operands, alive);
  default: return execute(in, rows, m.stack, top, alive);
  }
}

HOT float accumulate(int operation, float result, float value) {
  if (operation == OP_SUM) return result + value;
  return (operation == OP_LEAST ? result <= value : result >= value) ? result : value;
}

/* A loop for one candidate. The lanes now take the rows of the loop's table, and their values are
 * added one by one in order of row, so that a sum is the same at any width. */
HOT float run_loop(const Instruction *each, Rows rows, Machine m) {
  const Instruction *last = each + each->length;
  const Table *table = &rows.tables[each->table];
  const int end = first_row(table, rows.event + 1);
  float result = last->operation == OP_SUM ? 0 : NAN;
  for (rows.first = first_row(table, rows.event); rows.first < end; rows.first += LANES) {
    vmask alive = vfirst(end - rows.first);
    vfloat top = vsplat(0);
    for (const Instruction *in = each + 1; in < last && vany(alive); in++)
      if (in->operation == OP_REQUIRE)
        alive = vand(alive, holds(top));
      else
        top = execute_extended(in, rows, m, top, alive);
    for (uint32_t lanes = vmask_bits(vand(alive, has_value(top))); lanes; lanes &= lanes - 1)
      result = accumulate(last->operation, result, LANE(top, lowest_bit(lanes)));
  }
  return result;
}

/* `table` is the one whose rows the selection judges. */
HOT vfloat run_loops(const Instruction *each, Rows rows, int table, Machine m, vmask alive) {
  vfloat results = vsplat(0);
  for (uint32_t lanes = vmask_bits(alive); lanes; lanes &= lanes - 1) {
    m.candidate = rows.first + lowest_bit(lanes) - first_row(&rows.tables[table], rows.event);
    LANE(results, lowest_bit(lanes)) = run_loop(each, rows, m);
  }
  return results;
}

/* Returns the last instruction's result, and takes the lanes that fail a cut out of `alive`. */
HOT vfloat run_extended(const Instruction *in, const Instruction *end, Rows rows, Machine m,
                        vmask *alive) {
  vfloat top = vsplat(0);
  for (; in < end && vany(*alive); in++) {
    if (in->operation == OP_EACH) {
      m.stack[in->depth] = top;
      top = run_loops(in, rows, in[in->length].table, m, *alive);
      in += in->length;
    } else {
      top = execute_extended(in, rows, m, top, *alive);
    }
    if (in->ends_cut) *alive = vand(*alive, in_range(in, top));
  }
  return top;
}
