#include "stream/ports.h"

#include "base/buffer.h"
#include "stream/step.h"

#include <stdlib.h>

Ports ports_create(const Node *node) {
  const size_t n_parameters = node->program ? 0 : node->algorithm->n_parameters;
  Port *first = allocate(n_parameters, sizeof *first), *next = first;
  for (size_t p = 0; p < n_parameters; p++) {
    const Parameter *parameter = &node->algorithm->parameters[p];
    const uint32_t offset = (uint32_t)parameter->offset;
    if (parameter->kind == PARAMETER_BANKS)
      *next++ =
          (Port){parameter->kind, (int)parameter->banks, offset, sizeof(RawBanks), {0}, parameter};
    else if (parameter->table)
      *next++ = (Port){parameter->kind,
                       node->settings[p].table,
                       offset,
                       (uint32_t)table_struct_size(parameter->table),
                       *parameter->table,
                       parameter};
  }
  return (Ports){first, next};
}

void ports_free(Ports ports) { free(ports.first); }
