#include "main/output/objects.h"

#include "device/portable/math.h"
#include "main/output/shown.h"

#include <stdlib.h>

/* The columns that objects are made of. A table that lacks one gives 0. */
enum { X, Y, Z, TX, TY, CHARGE, P, CHI2, NDF, ENERGY, ETA, COLUMNS };
static const char *const column_names[COLUMNS] = {"x", "y",    "z",   "tx",     "ty", "charge",
                                                  "p", "chi2", "ndf", "energy", "eta"};

static const struct {
  const char *type;
  ObjectClass kind;
  uint32_t columns; /* a bit for each that it reads */
} classes[] = {
    {"FittedTracks", OBJECT_TRACK, (1 << ENERGY) - 1},
    {"VeloStates", OBJECT_TRACK, (1 << CHARGE) - 1},
    {"MuonStubs", OBJECT_TRACK, (1 << CHARGE) - 1},
    {"Vertices", OBJECT_VERTEX, 1 << X | 1 << Y | 1 << Z | 1 << CHI2},
    {"PrimaryVertices", OBJECT_VERTEX, 1 << X | 1 << Y | 1 << Z},
    {"PhotonPairs", OBJECT_VERTEX, 0},
    {"EcalClusters", OBJECT_CLUSTER, 1 << X | 1 << Y | 1 << ENERGY | 1 << ETA},
};

/* An object's hits in one detector. Without a count, all that exist are its own. */
typedef struct {
  int ids, count;
} HitFields;

/* In the order of MaskedDetector. The bank has the hits of the first three. */
enum { VELO_PART, UT_PART, SCIFI_PART, MUON_PART, ECAL_PART, PARTS, TRACK_PARTS = MUON_PART };
enum { MAX_ORIGINS = 2 }; /* the tables that a track may come from */

/* Its members are numbers of fields. */
struct ObjectPlan {
  ObjectClass kind;
  int table, row;
  int columns[COLUMNS];
  HitFields hits[MAX_ORIGINS][PARTS];
  ObjectPlan *daughters[MAX_DAUGHTERS];
};

typedef struct {
  Shape *shape;
  const Sequence *sequence;
} Planner;

static bool is_type(const Sequence *sequence, int table, const char *type) {
  return table != NO_TABLE && strcmp(sequence->tables[table].type->name, type) == 0;
}

/* Whether `first` of these vertices is a step on the way to them, and no particle. */
static bool extends_first(const Sequence *sequence, int table) {
  const Node *maker = &sequence->nodes[sequence->tables[sequence->tables[table].rows].node];
  return strcmp(maker->algorithm->name, "combine") == 0 &&
         node_setting(maker, "first_is_partial")->number;
}

int plan_daughters(Shape *shape, const Sequence *sequence, int table, int rows,
                   Daughter daughters[MAX_DAUGHTERS]) {
  static const char *const names[MAX_DAUGHTERS] = {"first",  "second", "third",
                                                   "fourth", "fifth",  "sixth"};
  const bool of_photons = is_type(sequence, table, "PhotonPairs");
  if (!of_photons && !is_type(sequence, table, "Vertices")) return 0;
  int count = 0;
  for (int side = 0; side < 2; side++) {
    const char *column = of_photons ? "clusters" : names[side];
    const int own = sequence_numbered(sequence, table, column);
    if (own == NO_TABLE) continue;
    const int own_rows = shape_add(shape, sequence, table, column, of_photons ? side : 0, rows);
    if (side == 0 && !of_photons && extends_first(sequence, table)) {
      count = plan_daughters(shape, sequence, own, own_rows, daughters);
    } else {
      daughters[count] = (Daughter){names[max_int(count, side)], own, own_rows};
      count++;
    }
  }
  return count;
}

static int add_field(Planner planner, int table, const char *column, int rows) {
  return shape_add(planner.shape, planner.sequence, table, column, ALL_CELLS, rows);
}

static HitFields plan_hits(Planner planner, int tracks, int row, const char *column) {
  const int hits = add_field(planner, tracks, column, row);
  return (HitFields){
      add_field(planner, sequence_numbered(planner.sequence, tracks, column), "lhcbid", hits),
      add_field(planner, tracks, "n_hits", row)};
}

/* The hits of the track of this type that a column of `tracks` numbers. */
static HitFields plan_segment_hits(Planner planner, int tracks, int row, const char *column,
                                   const char *type) {
  const int numbered = sequence_numbered(planner.sequence, tracks, column);
  return plan_hits(planner, sequence_same_rows(planner.sequence, numbered, type),
                   add_field(planner, tracks, column, row), "hits");
}

static void plan_track_hits(Planner planner, HitFields *hits, int table, int row) {
  const Sequence *sequence = planner.sequence;
  const int long_tracks = sequence_same_rows(sequence, table, "LongTracks");
  const int downstream = sequence_same_rows(sequence, table, "DownstreamTracks");
  if (downstream != NO_TABLE) {
    hits[UT_PART] = plan_hits(planner, downstream, row, "ut_hits");
    hits[SCIFI_PART] = plan_segment_hits(planner, downstream, row, "seed", "SciFiSeeds");
  } else if (long_tracks != NO_TABLE) {
    const int in_ut = sequence_same_rows(sequence, long_tracks, "LongTrackUtHits");
    hits[VELO_PART] = plan_segment_hits(planner, long_tracks, row, "velo_track", "VeloTracks");
    hits[UT_PART] = plan_hits(planner, in_ut, row, "ut_hits");
    hits[SCIFI_PART] = plan_hits(planner, long_tracks, row, "hits");
  } else if (is_type(sequence, table, "MuonStubs")) {
    hits[MUON_PART].ids = add_field(planner, sequence_numbered(sequence, table, "hits"), "tile",
                                    add_field(planner, table, "hits", row));
  } else if (sequence_same_rows(sequence, table, "SciFiLegs") != NO_TABLE) {
    const int legs = sequence_same_rows(sequence, table, "SciFiLegs");
    hits[SCIFI_PART] = plan_segment_hits(planner, legs, row, "seed", "SciFiSeeds");
  } else {
    const int velo_tracks = sequence_same_rows(sequence, table, "VeloTracks");
    hits[VELO_PART] = plan_hits(planner, velo_tracks, row, "hits");
  }
}

/* A row of joined tracks leads to a long track or to a downstream one. The other has no hits. */
static void plan_own_hits(Planner planner, ObjectPlan *plan) {
  static const char *const columns[MAX_ORIGINS] = {"long_track", "downstream_track"};
  const int origins = sequence_same_rows(planner.sequence, plan->table, "TrackOrigins");
  if (origins == NO_TABLE) plan_track_hits(planner, plan->hits[0], plan->table, plan->row);
  for (int o = 0; origins != NO_TABLE && o < MAX_ORIGINS; o++)
    plan_track_hits(planner, plan->hits[o],
                    sequence_numbered(planner.sequence, origins, columns[o]),
                    add_field(planner, origins, columns[o], plan->row));
}

static ObjectPlan *plan_object(Planner planner, int table, int row) {
  size_t c = 0;
  while (c < COUNT_OF(classes) && !is_type(planner.sequence, table, classes[c].type)) c++;
  if (c == COUNT_OF(classes)) return NULL;
  if (!planner.shape->width) shape_open(planner.shape);
  ObjectPlan *plan = allocate(1, sizeof *plan);
  *plan = (ObjectPlan){.kind = classes[c].kind, .table = table, .row = row};
  for (int column = 0; column < COLUMNS; column++)
    plan->columns[column] = add_field(planner, table, column_names[column],
                                      classes[c].columns >> column & 1 ? row : NO_FIELD);
  for (int o = 0; o < MAX_ORIGINS; o++)
    for (int part = 0; part < PARTS; part++) plan->hits[o][part] = (HitFields){NO_FIELD, NO_FIELD};
  if (plan->kind == OBJECT_TRACK) plan_own_hits(planner, plan);
  if (plan->kind == OBJECT_CLUSTER)
    plan->hits[0][ECAL_PART].ids = add_field(planner, table, "seed", row);
  Daughter daughters[MAX_DAUGHTERS];
  const int n_daughters = plan_daughters(planner.shape, planner.sequence, table, row, daughters);
  for (int d = 0; d < n_daughters; d++)
    plan->daughters[d] = plan_object(planner, daughters[d].table, daughters[d].rows);
  return plan;
}

ObjectPlan *object_plan_create(Shape *shape, const Sequence *sequence, int table) {
  return plan_object((Planner){shape, sequence}, table, OWN_ROW);
}

void object_plan_destroy(ObjectPlan *plan) {
  for (int d = 0; plan && d < MAX_DAUGHTERS; d++) object_plan_destroy(plan->daughters[d]);
  free(plan);
}

void object_builder_open(ObjectBuilder *builder, const Sequence *sequence) {
  builder->n_tables = sequence->n_tables;
  builder->places = allocate(sequence->n_tables, sizeof(Buffer));
}

void object_builder_close(ObjectBuilder *builder) {
  for (size_t t = 0; t < builder->n_tables; t++) buffer_free(&builder->places[t]);
  free(builder->places);
  buffer_free(&builder->links);
  selections_free(&builder->selections);
}

void object_builder_clear(ObjectBuilder *builder) {
  for (size_t t = 0; t < builder->n_tables; t++) builder->places[t].size = 0;
  selections_clear(&builder->selections);
}

/* One candidate of a line. */
typedef struct {
  const LineCandidates *line;
  uint32_t number;
} Candidate;

static const uint32_t *words_of(Candidate candidate, int field) {
  const LineCandidates *line = candidate.line;
  return gathered_words(line->gathered, line->fetched_line, shape_field(line->shape, (size_t)field),
                        candidate.number);
}

static size_t list_fields(HitFields fields, Candidate candidate, uint32_t *ids) {
  if (fields.ids == NO_FIELD) return 0;
  const uint32_t width = shape_field(candidate.line->shape, (size_t)fields.ids)->layout.width;
  const uint32_t count = fields.count == NO_FIELD ? width : *words_of(candidate, fields.count);
  const uint32_t *words = words_of(candidate, fields.ids);
  size_t n_hits = 0;
  for (uint32_t h = 0; h < count && h < width; h++)
    if (words[h] != NO_WORD) ids[n_hits++] = words[h];
  return n_hits;
}

static size_t list_part(const ObjectPlan *plan, int part, Candidate candidate, uint32_t *ids) {
  size_t n_hits = 0;
  for (int o = 0; o < MAX_ORIGINS; o++)
    n_hits += list_fields(plan->hits[o][part], candidate, ids + n_hits);
  return n_hits;
}

static size_t list_hits(const ObjectPlan *plan, Candidate candidate, uint32_t *lhcbids) {
  size_t n_hits = 0;
  for (int part = 0; part < TRACK_PARTS; part++)
    n_hits += list_part(plan, part, candidate, lhcbids + n_hits);
  return n_hits;
}

static float ratio(float above, float below) { return below > 0 ? above / below : 0; }

/* A cluster's direction is that seen from the origin, so z = r sinh(eta). */
static float cluster_z(const float *c) {
  return sqrtf(square(c[X]) + square(c[Y])) * (portable_exp(c[ETA]) - portable_exp(-c[ETA])) / 2;
}

static uint32_t add_values(Selections *selections, ObjectClass kind, const float *c,
                           const uint32_t *links, size_t n_links) {
  const float track[] = {
      c[Z], c[X], c[Y], c[TX], c[TY], ratio(c[CHARGE], c[P]), ratio(c[CHI2], c[NDF]), c[NDF]};
  const float *values = kind == OBJECT_TRACK ? track
                        : kind == OBJECT_VERTEX
                            ? (const float[]){c[X], c[Y], c[Z], c[CHI2]}
                            : (const float[]){c[ENERGY], c[X], c[Y], cluster_z(c)};
  return selections_add(selections, kind, values, links, n_links);
}

static uint32_t *place_of(ObjectBuilder *builder, int table, uint32_t row) {
  Buffer *places = &builder->places[table];
  const size_t size = ((size_t)row + 1) * sizeof(uint32_t), old_size = places->size;
  if (size > old_size) memset(buffer_extend(places, size - old_size), 0, size - old_size);
  return (uint32_t *)places->data + row;
}

/* A row that its table lacks has NO_WORD in every field. */
static bool exists(const ObjectPlan *plan, Candidate candidate) {
  return plan &&
         (plan->columns[X] == NO_FIELD || *words_of(candidate, plan->columns[X]) != NO_WORD);
}

static void add_channels(const ObjectPlan *plan, Candidate candidate, Buffer *channels) {
  if (!exists(plan, candidate)) return;
  for (int part = 0; part < PARTS; part++) {
    uint32_t ids[MAX_TRACK_HITS];
    const size_t count = list_part(plan, part, candidate, ids);
    for (size_t h = 0; h < count; h++)
      buffer_append(channels, &(Channel){(MaskedDetector)part, ids[h]}, sizeof(Channel));
  }
  for (int d = 0; d < MAX_DAUGHTERS; d++) add_channels(plan->daughters[d], candidate, channels);
}

void list_channels(const LineCandidates *candidates, Buffer *channels) {
  for (uint32_t c = 0; c < candidates->fetched_line->count; c++)
    add_channels(candidates->plan, (Candidate){candidates, c}, channels);
}

/* Returns the object's place. */
static uint32_t add_object(ObjectBuilder *builder, const ObjectPlan *plan, Candidate candidate) {
  const uint32_t row = *words_of(candidate, plan->row);
  const uint32_t known = *place_of(builder, plan->table, row);
  if (known) return known - 1;
  uint32_t links[MAX_TRACK_HITS];
  size_t n_links = list_hits(plan, candidate, links);
  for (int d = 0; d < MAX_DAUGHTERS; d++)
    if (exists(plan->daughters[d], candidate))
      links[n_links++] = add_object(builder, plan->daughters[d], candidate);
  float columns[COLUMNS] = {0};
  for (int c = 0; c < COLUMNS; c++)
    if (plan->columns[c] != NO_FIELD)
      columns[c] = float_from_bits(*words_of(candidate, plan->columns[c]));
  const uint32_t place = add_values(&builder->selections, plan->kind, columns, links, n_links);
  *place_of(builder, plan->table, row) = place + 1;
  return place;
}

void object_builder_add_line(ObjectBuilder *builder, uint32_t line,
                             const LineCandidates *candidates) {
  const uint32_t count = candidates ? candidates->fetched_line->count : 0;
  builder->links.size = 0;
  uint32_t *links = buffer_extend(&builder->links, count * sizeof *links);
  for (uint32_t c = 0; c < count; c++)
    links[c] = add_object(builder, candidates->plan, (Candidate){candidates, c});
  const float decision_id = (float)(line + 1);
  selections_add(&builder->selections, OBJECT_SELECTION, &decision_id, links, count);
}
