/* The tables and banks in a node's arguments. A port repeats all that a slice needs of their
 * descriptions, which lie all over memory, and would each cost a CPU a cache miss. */
#pragma once

#include "stream/sequence.h"

typedef struct {
  ParameterKind kind;
  int table;             /* or NO_TABLE; of banks, their RawKind */
  uint32_t offset, size; /* of the member */
  TableType type;        /* unless it is of banks */
  const Parameter *parameter;
} Port;

typedef struct {
  Port *first, *end;
} Ports;

/* A selection has none. */
Ports ports_create(const Node *node);
void ports_free(Ports ports);
