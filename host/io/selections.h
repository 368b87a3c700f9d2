/* HltSelReports: the candidates that made lines accept, as objects that link to each other. */
#pragma once

#include "host/io/batch.h"

/* In the order that the bank has them. */
typedef enum {
  OBJECT_SELECTION, /* a line that accepted. Its value is the decision ID, its links candidates */
  OBJECT_VERTEX,    /* x, y, z, chi2; its links are its daughters */
  OBJECT_TRACK,     /* z, x, y, tx, ty, q/p, chi2/ndf, ndf; its links are LHCbIDs */
  OBJECT_CLUSTER,   /* energy, x, y, z */
  OBJECT_CLASSES
} ObjectClass;

enum { MAX_OBJECT_VALUES = 8 };
enum { MAX_DECAY_OBJECTS = 64 }; /* in a candidate that is read back, with all its descendants */

typedef struct {
  const char *name;
  uint16_t id, n_values;
  const char *values[MAX_OBJECT_VALUES];
} ObjectDescription;

const ObjectDescription *describe_object(ObjectClass kind);

typedef struct {
  ObjectClass kind;
  float values[MAX_OBJECT_VALUES];
  uint32_t first_link, n_links;
} Object;

/* One event's objects, of any classes in any order. Zero-initialise it, and reuse it. */
typedef struct {
  Buffer objects;
  Buffer links; /* words: places in `objects`, or LHCbIDs */
  Buffer payload, scratch;
} Selections;

void selections_clear(Selections *selections);
void selections_free(Selections *selections);

/* Returns the object's place. `values` has as many as its class. */
uint32_t selections_add(Selections *selections, ObjectClass kind, const float *values,
                        const uint32_t *links, size_t n_links);

static inline UNUSED uint32_t selections_size(const Selections *selections) {
  return (uint32_t)(selections->objects.size / sizeof(Object));
}

static inline UNUSED const Object *selections_object(const Selections *selections, uint32_t place) {
  return (const Object *)selections->objects.data + place;
}

static inline UNUSED uint32_t object_link(const Selections *selections, const Object *object,
                                          uint32_t link) {
  return ((const uint32_t *)selections->links.data)[object->first_link + link];
}

/* Makes the payload. Returns false if the objects are too many for its 16-bit counts. */
bool selections_encode(Selections *selections);

/* Adds the payload to the record being built, in as many banks as it needs. */
void record_add_selections(Buffer *out, const Selections *selections);

/* Joins HLT1's bank to the payload, which a first piece starts anew. Others are ignored. */
void selections_take_bank(Selections *selections, const Bank *bank);

/* Makes the objects of the payload, in the bank's order; none if it is empty. */
bool selections_decode(Selections *selections, Error *error);
