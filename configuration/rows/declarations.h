/* Reads the SAME_ROWS, ROW_NUMBERS and ANY_ROWS of algorithms' signatures. */
#pragma once

#include "base/error.h"
#include "stream/sequence.h"

enum { WHOLE_TABLE = -1 };

/* What either side of a declaration names: an input or an output, or a column of one. */
typedef struct {
  size_t parameter;
  int column; /* or WHOLE_TABLE */
} Operand;

/* Refuses a name that is no table or column of the algorithm. The functions below rely on it. */
bool check_declarations(const Algorithm *algorithm, Error *error);

/* The declaration whose left side this is, or NULL. */
const Parameter *declaration_of(const Algorithm *algorithm, Operand subject);

/* The same, but of several it gives the first whose right side the node has connected. */
const Parameter *node_declaration(const Node *node, Operand subject);

/* Of a declaration other than ANY_ROWS. */
Operand right_side(const Algorithm *algorithm, const Parameter *declaration);

/* The node's table that the operand is, or that it numbers; NO_TABLE if there is none. */
int table_of(const Sequence *sequence, const Node *node, Operand operand);

/* Whether any algorithm declares that this column of an output of this type numbers the rows of a
 * table of type `target`, or of any table if that is NULL. */
bool may_number(const TableType *type, int column, const TableType *target);

bool is_same_type(const TableType *one, const TableType *other);
