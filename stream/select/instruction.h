/* The form in which cuts reach the device: instructions for a stack machine on floats.
 * A condition is 1 or 0. configuration/expression.c makes them from text. */
#pragma once

#include "device/portable/table.h"

/* The values that a cut may hold at once: in interpreter.h, and in extended.h. */
enum { MAX_STACK_DEPTH = 16, MAX_EXTENDED_DEPTH = 128, MAX_MODEL_INPUTS = 100 };

/* An operation replaces its operands, the last of which is on top, by its result. */
typedef enum {
  OP_CONSTANT,
  OP_ROWS,   /* how many the table has in this event */
  OP_READ,   /* a cell of the row that is being judged, or of the same row of another table */
  OP_FOLLOW, /* a cell of the event's row that the operand numbers; NaN if there is none */
  OP_NEGATE,
  OP_NOT,
  OP_ABS,
  OP_SQRT,
  OP_LOG,
  OP_EXP,
  OP_ADD,
  OP_SUBTRACT,
  OP_MULTIPLY,
  OP_DIVIDE,
  OP_MIN,
  OP_MAX,
  OP_LESS,
  OP_LESS_EQUAL,
  OP_GREATER,
  OP_GREATER_EQUAL,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_AND,
  OP_OR,
  OP_BETWEEN,   /* value, low, high */
  OP_PAIR_MASS, /* momentum and mass of one daughter, then of the other, then the versine */

  /* Only extended.h has the rest. */
  OP_ATAN2,
  OP_DELTA_R,   /* eta and phi of one direction, then of the other */
  OP_OTHERWISE, /* the first operand, or the second if that is NaN */
  OP_MODEL,     /* it has `cells` operands, and works on `cell` values from the first of them on */
  /* A loop is OP_EACH, any conditions with OP_REQUIRE after each, a value, and one of the last
   * three. In it, the row that is being judged is each row of OP_EACH's table in turn. */
  OP_ROW,       /* the number of that row in its event */
  OP_CANDIDATE, /* the number of the selection's own row */
  OP_EACH,      /* it makes a place for the result, which is the first operand of the next four */
  OP_REQUIRE,
  OP_SUM,
  OP_LEAST,
  OP_GREATEST,
} Operation;

typedef struct {
  uint8_t operation;
  uint8_t depth;    /* how many values lie below the result */
  uint8_t ends_cut; /* then a row is dropped unless the result is from `low` to `high` */
  uint8_t type;     /* the column's CellType */
  uint16_t table, column;
  uint16_t cell, cells; /* which of a row's cells in the column, and of how many */
  union {
    float constant;
    uint32_t model;  /* the place of its first word */
    uint32_t length; /* of a loop: how far on its last instruction is */
  };
  float low, high;
} Instruction;

static inline UNUSED uint32_t stack_size_for(const Instruction *in) {
  return in->depth + 1u + (in->operation == OP_MODEL ? in->cell : 0u);
}

static inline UNUSED bool is_extended(const Instruction *in) {
  return in->operation >= OP_ATAN2 || in->depth + 1 >= MAX_STACK_DEPTH;
}
