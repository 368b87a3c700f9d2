/* Runs cuts on a vector of rows. The top of the stack stays in a register, and the first cut that
 * leaves no row ends the run, so that most rows cost one or two instructions. */
#pragma once

#include "device/portable/bits.h"
#include "stream/select/instruction.h"

/* The rows that are being judged. */
typedef struct {
  const Table *tables; /* those that instructions name */
  uint32_t event;
  int first; /* the first lane's row, counted over all events */
} Rows;

HOT vfloat truth(vmask mask) { return vselect(mask, vsplat(1), vsplat(0)); }
HOT vmask holds(vfloat condition) { return vgt(condition, vsplat(0)); }

DEVICE float cell_value(const uint8_t *column, int type, int index) {
  switch (type) {
  case CELL_uint32_t: return (float)((const uint32_t *)column)[index];
  case CELL_int16_t: return (float)((const int16_t *)column)[index];
  case CELL_uint16_t: return (float)((const uint16_t *)column)[index];
  default: return (float)column[index];
  }
}

HOT vfloat gather_cells(const Instruction *in, const uint8_t *column, vint rows, vmask mask) {
  const vint index = rows * in->cells + in->cell;
  if (in->type == CELL_float) return vgather((const float *)column, index, mask);
  if (in->type == CELL_int32_t) return vto_float(vigather((const int32_t *)column, index, mask));
  vfloat values = vsplat(0); /* no target gathers narrow cells without reading past them */
  for (uint32_t lanes = vmask_bits(mask); lanes; lanes &= lanes - 1)
    LANE(values, lowest_bit(lanes)) = cell_value(column, in->type, LANE(index, lowest_bit(lanes)));
  return values;
}

HOT vfloat read_cells(const Instruction *in, Rows rows, vmask mask) {
  const uint8_t *column = rows.tables[in->table].columns[in->column];
  if (in->cells == 1) {
    if (in->type == CELL_float) return vload((const float *)column + rows.first, mask);
    if (in->type == CELL_uint8_t) return vto_float(vload_u8(column + rows.first, mask));
    if (in->type == CELL_int32_t)
      return vto_float(viload((const int32_t *)column + rows.first, mask));
  }
  return gather_cells(in, column, viota(rows.first), mask);
}

HOT int first_row(const Table *table, uint32_t event) {
  return (int)table->offsets[(size_t)event * table->groups];
}

HOT float rows_in_event(const Table *table, uint32_t event) {
  return (float)(first_row(table, event + 1) - first_row(table, event));
}

HOT vfloat follow(const Instruction *in, Rows rows, vfloat row, vmask mask) {
  const Table *table = &rows.tables[in->table];
  const vmask exists =
      vand(mask, vand(vge(row, vsplat(0)), vlt(row, vsplat(rows_in_event(table, rows.event)))));
  const vint target = vto_int(vselect(exists, row, vsplat(0))) + first_row(table, rows.event);
  return vselect(exists, gather_cells(in, table->columns[in->column], target, exists), vsplat(NAN));
}

/* E1 E2 - p1 p2 is taken in a form that does not cancel at high momentum. */
HOT vfloat pair_mass(vfloat p1, vfloat m1, vfloat p2, vfloat m2, vfloat versine) {
  const vfloat rest1 = vsquare(m1 / p1), rest2 = vsquare(m2 / p2);
  const vfloat excess = rest1 * rest2 + rest1 + rest2;
  return vsqrt(m1 * m1 + m2 * m2 + 2 * p1 * p2 * (versine + excess / (1 + vsqrt(1 + excess))));
}

/* `stack[d]` is the value that the one at depth d has covered. */
HOT vfloat execute(const Instruction *in, Rows rows, vfloat *stack, vfloat top, vmask alive) {
  vfloat *covered = stack + in->depth;
  const vfloat *operands = covered + 1; /* all but the last */
  switch (in->operation) {
  case OP_CONSTANT: *covered = top; return vsplat(in->constant);
  case OP_ROWS: *covered = top; return vsplat(rows_in_event(&rows.tables[in->table], rows.event));
  case OP_READ: *covered = top; return read_cells(in, rows, alive);
  case OP_FOLLOW: return follow(in, rows, top, alive);
  case OP_NEGATE: return -top;
  case OP_NOT: return truth(vnot(holds(top)));
  case OP_ABS: return vabs(top);
  case OP_SQRT: return vsqrt(top);
  case OP_LOG: return vselect(holds(top), vlog(top), vsplat(NAN));
  case OP_EXP: return vselect(veq(top, top), vexp(top), top);
  case OP_ADD: return operands[0] + top;
  case OP_SUBTRACT: return operands[0] - top;
  case OP_MULTIPLY: return operands[0] * top;
  case OP_DIVIDE: return operands[0] / top;
  case OP_MIN: return vselect(veq(operands[0], operands[0]), vmin(operands[0], top), operands[0]);
  case OP_MAX: return vselect(veq(operands[0], operands[0]), vmax(operands[0], top), operands[0]);
  case OP_LESS: return truth(vlt(operands[0], top));
  case OP_LESS_EQUAL: return truth(vle(operands[0], top));
  case OP_GREATER: return truth(vgt(operands[0], top));
  case OP_GREATER_EQUAL: return truth(vge(operands[0], top));
  case OP_EQUAL: return truth(veq(operands[0], top));
  case OP_NOT_EQUAL: return truth(vor(vlt(operands[0], top), vgt(operands[0], top)));
  case OP_AND: return truth(vand(holds(operands[0]), holds(top)));
  case OP_OR: return truth(vor(holds(operands[0]), holds(top)));
  case OP_BETWEEN: return truth(vand(vgt(operands[0], operands[1]), vlt(operands[0], top)));
  default: return pair_mass(operands[0], operands[1], operands[2], operands[3], top);
  }
}

HOT vmask in_range(const Instruction *in, vfloat value) {
  return vand(vge(value, vsplat(in->low)), vle(value, vsplat(in->high)));
}

/* passes_cuts() for cuts on a float of the row itself. These cost less than a branch. */
HOT vmask passes_ranges(const Instruction *in, const Instruction *end, Rows rows, vmask valid) {
  vmask alive = valid;
  for (; in < end; in++) {
    const float *column = (const float *)rows.tables[in->table].columns[in->column];
    alive = vand(alive, in_range(in, vload(column + rows.first, valid)));
  }
  return alive;
}

/* Which of the lanes in `alive` pass all the cuts. */
HOT vmask passes_cuts(const Instruction *in, const Instruction *end, Rows rows, vfloat *stack,
                      vmask alive) {
  vfloat top = vsplat(0);
  for (; in < end; in++) {
    top = execute(in, rows, stack, top, alive);
    if (!in->ends_cut) continue;
    alive = vand(alive, in_range(in, top));
    if (!vany(alive)) break;
  }
  return alive;
}
