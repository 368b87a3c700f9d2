/* From the candidates of lines to the objects of HltSelReports.
 *
 * A plan says, for each table of candidates, which fields the stream must fetch (its Shape) and how
 * they make a tree of vertices, tracks and clusters. */
#pragma once

#include "device/model/channel_masks.h"
#include "host/io/selections.h"
#include "stream/gather/gather.h"

typedef struct ObjectPlan ObjectPlan;

/* Opens and fills the shape. Returns NULL, and leaves it empty, if the bank has no class for the
 * table's rows. */
ObjectPlan *object_plan_create(Shape *shape, const Sequence *sequence, int table);
void object_plan_destroy(ObjectPlan *plan);

/* A daughter of a candidate: its name in cuts, its table, and the field that gives its row. */
typedef struct {
  const char *name;
  int table, rows;
} Daughter;
enum { MAX_DAUGHTERS = 6 };

/* Adds to the shape the fields that lead from the rows of `table` to their daughters, in the order
 * of the decay. Returns their number. */
int plan_daughters(Shape *shape, const Sequence *sequence, int table, int rows,
                   Daughter daughters[MAX_DAUGHTERS]);

/* Builds one event's objects at a time, each once. Zero-initialise it. */
typedef struct {
  Selections selections;
  Buffer *places; /* for each table and row: 1 + the place of its object, or 0 */
  size_t n_tables;
  Buffer links;
} ObjectBuilder;

void object_builder_open(ObjectBuilder *builder, const Sequence *sequence);
void object_builder_close(ObjectBuilder *builder);
void object_builder_clear(ObjectBuilder *builder);

/* The candidates of a line. */
typedef struct {
  const ObjectPlan *plan;
  const Shape *shape;
  const Gathered *gathered;
  const LineWords *fetched_line;
} LineCandidates;

/* A hit's LHCbID or tile, or the cell that seeds a cluster. */
typedef struct {
  MaskedDetector detector;
  uint32_t id;
} Channel;

/* Appends each Channel that each of the candidates is made of. */
void list_channels(const LineCandidates *candidates, Buffer *channels);

/* Adds a line that accepted. `candidates` may be NULL. */
void object_builder_add_line(ObjectBuilder *builder, uint32_t line,
                             const LineCandidates *candidates);
