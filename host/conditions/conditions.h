/* Turns blobs and fitted constants into the flat tables of device/model/ that kernels read. */
#pragma once

#include "host/conditions/geometry.h"

typedef struct {
  const char *name; /* of the table's C type, as in an algorithm's CONDITION(VeloGeometry, ...) */
  size_t size;      /* a table has a fixed size and holds no pointers */
  bool (*build)(const Geometry *geometry, void *zeroed_table, Error *error);
} ConditionType;

/* Registers the builder of a table, in the builder's own file. */
#define CONDITION_TYPE(Type, builder)                                           \
  static const ConditionType Type##_condition = {#Type, sizeof(Type), builder}; \
  static const ConditionType *const Type##_entry                                \
      __attribute__((used, section("rossi_conditions"))) = &Type##_condition

/* Builds the table of this type. The caller frees it. `size` may be NULL. */
void *condition_build(const char *name, const Geometry *geometry, size_t *size, Error *error);
