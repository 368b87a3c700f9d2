/* The form in which a network or a set of trees reaches the device: a list of steps on numbered
 * cells, which start as the model's inputs. configuration/models.c makes it from text. */
#pragma once

#include "device/portable/compiler.h"

enum { MODEL_CELL_BITS = 10, MAX_MODEL_CELLS = 1 << MODEL_CELL_BITS };

typedef union {
  uint32_t whole;
  float number;
} ModelWord;

/* A step starts with a word that holds one of these. The comments give the words after it. */
typedef enum {
  MODEL_RESULT, /* a cell. It is the last step */
  MODEL_DENSE,  /* m, n, the m cells to write, the n to read, then m times a bias and n weights */
  MODEL_TREE,   /* the cell to write, an operand to add the leaf to, n, and n nodes */
  MODEL_EXP,    /* from here on: the cell to write and two operands, of which three ignore one */
  MODEL_LOG,
  MODEL_SQRT,
  MODEL_ADD,
  MODEL_SUBTRACT,
  MODEL_MULTIPLY,
  MODEL_DIVIDE,
  MODEL_MIN,
  MODEL_MAX,
  MODEL_OTHERWISE,
} ModelStep;

/* An operand is a cell, unless the step's first word says that it is a number. */
enum { MODEL_STEP_MASK = 0xFF, FIRST_IS_NUMBER = 0x100, SECOND_IS_NUMBER = 0x200 };
enum { ARITHMETIC_WORDS = 4, DENSE_HEAD_WORDS = 3, TREE_HEAD_WORDS = 4 };

/* A tree's node has two words. The second is a leaf's value, or the threshold of a split, whose
 * "yes" branch follows it. The first has the cell that is tested in its low bits, then these
 * flags, then the number of nodes from here to the "no" branch. */
enum {
  TREE_NODE_WORDS = 2,
  NODE_IS_LEAF = MAX_MODEL_CELLS,
  NODE_TESTS_EQUALITY = MAX_MODEL_CELLS << 1, /* and not whether the cell is at most so large */
  NODE_TAKES_NO_VALUE = MAX_MODEL_CELLS << 2, /* NaN then counts as "yes" */
  NODE_SKIP_SHIFT = MODEL_CELL_BITS + 3,
  MAX_TREE_NODES = 1 << (32 - NODE_SKIP_SHIFT),
};
