/* Runs the CLUE plug-in on a file of points. Each layer is given to it as an event of its own, so
 * that a GPU has a block for each, and the clusters are then numbered over the whole file. */
#include "plugins/clue/tables.h"
#include "plugins/tool/tool.h"

#include <stdlib.h>

enum { X, Y, LAYER, WEIGHT };
static const NumberColumn input_columns[] = {[X] = {"x", -CLUE_MAX_VALUE, CLUE_MAX_VALUE},
                                             [Y] = {"y", -CLUE_MAX_VALUE, CLUE_MAX_VALUE},
                                             [LAYER] = {"layer", 0, CLUE_MAX_LAYER, .whole = true},
                                             [WEIGHT] = {"weight", -CLUE_MAX_VALUE, CLUE_MAX_VALUE},
                                             {0}};

#define HEADER "index,x,y,layer,weight,rho,delta,nh,isSeed,clusterId"
#define NO_DISTANCE 999 /* as in the files of the CLUE paper */
#define NOT_GIVEN (-1)

typedef struct {
  double dc, rhoc, deltac, deltao;
} Cuts;

#define CUT_BINDINGS(cuts)                                      \
  {"dc", .number = (cuts).dc}, {"rhoc", .number = (cuts).rhoc}, \
      {"deltac", .number = (cuts).deltac}, {                    \
    "deltao", .number = (cuts).deltao                           \
  }

typedef struct {
  Tool tool;
  Cuts cuts, cuts_3d;
  double neighbour_weight;
  uint64_t density_layers, link_layers;
  bool in_3d;
  ClueLabels labels;  /* of the points, in the file's order */
  ClueLabels showers; /* of the layer clusters */
} Clustering;

static void set_point(const LayerPoints *points, size_t at, const double *row) {
  points->x[at] = (float)row[X];
  points->y[at] = (float)row[Y];
  points->layer[at] = (uint16_t)row[LAYER];
  points->weight[at] = (float)row[WEIGHT];
}

/* Makes an event of each layer that has points, and returns their number, which is at least 1.
 * `origin` gets each point's row in the input. */
static uint32_t group_by_layer(const Numbers *input, LayerPoints *points, uint32_t *origin) {
  uint32_t *next = allocate(CLUE_MAX_LAYER + 1, sizeof *next), n_events = 0;
  for (size_t row = 0; row < input->rows; row++)
    n_events += next[(int)numbers_row(input, row)[LAYER]]++ == 0;
  n_events += n_events == 0;
  host_table_open(points, &LayerPoints_type, n_events, (uint32_t)input->rows);
  for (uint32_t layer = 0, *offset = points->offsets; *offset < input->rows; layer++) {
    if (!next[layer]) continue;
    offset[1] = offset[0] + next[layer];
    next[layer] = *offset++;
  }
  for (uint32_t row = 0; row < input->rows; row++) {
    const uint32_t at = next[(int)numbers_row(input, row)[LAYER]]++;
    origin[at] = row;
    set_point(points, at, numbers_row(input, row));
  }
  free(next);
  return n_events;
}

/* Until it is numbered, a cluster is known by its seed's row. */
static void restore_order(const ClueLabels *layer, const uint32_t *origin, int32_t *seeds,
                          const ClueLabels *all) {
  for (uint32_t p = 0; p < layer->rows; p++)
    if (layer->is_seed[p]) seeds[layer->cluster[p]] = (int32_t)origin[p];
  for (uint32_t p = 0; p < layer->rows; p++) {
    const int32_t higher = layer->nearest_higher[p], cluster = layer->cluster[p];
    all->density[origin[p]] = layer->density[p];
    all->distance[origin[p]] = layer->distance[p];
    all->is_seed[origin[p]] = layer->is_seed[p];
    all->nearest_higher[origin[p]] = higher < 0 ? higher : (int32_t)origin[higher];
    all->cluster[origin[p]] = cluster < 0 ? cluster : seeds[cluster];
  }
}

static void join_layers(const ClueLabels *layers, uint32_t n_layers, const uint32_t *origin,
                        ClueLabels *all) {
  host_table_open(all, &ClueLabels_type, 1, layers->rows);
  all->offsets[1] = all->rows;
  int32_t *seeds = allocate(all->rows + 1, sizeof *seeds), count = 0;
  for (uint32_t e = 0; e < n_layers; e++) {
    const ClueLabels layer = OF_EVENT(ClueLabels, *layers, e);
    restore_order(&layer, origin + layers->offsets[e], seeds, all);
  }
  free(seeds);
  for (uint32_t p = 0; p < all->rows; p++)
    if (all->is_seed[p]) all->cluster[p] = count++;
  for (uint32_t p = 0; p < all->rows; p++)
    if (!all->is_seed[p] && all->cluster[p] >= 0) all->cluster[p] = all->cluster[all->cluster[p]];
}

static bool cluster_layers(Clustering *job, Error *error) {
  LayerPoints points;
  ClueLabels labels = {0};
  uint32_t *origin = allocate(job->tool.input.rows + 1, sizeof *origin);
  const uint32_t n_layers = group_by_layer(&job->tool.input, &points, origin);
  const Binding bindings[] = {{"points", &LayerPoints_type, .table = &points},
                              {"labels", &ClueLabels_type, .table = &labels},
                              {"neighbour_weight", .number = job->neighbour_weight},
                              CUT_BINDINGS(job->cuts),
                              {0}};
  const bool ok = apply_algorithm(job->tool.backend, "clue", bindings, n_layers, error);
  host_table_close(&points);
  if (ok) join_layers(&labels, n_layers, origin, &job->labels);
  host_table_close(&labels);
  free(origin);
  return ok;
}

static double given_or(double given, double otherwise) {
  return given == NOT_GIVEN ? otherwise : given;
}

static bool link_layers(Clustering *job, Error *error) {
  LayerPoints points, clusters = {0};
  host_table_open(&points, &LayerPoints_type, 1, job->labels.rows);
  points.offsets[1] = points.rows;
  for (size_t row = 0; row < points.rows; row++)
    set_point(&points, row, numbers_row(&job->tool.input, row));
  const Cuts *own = &job->cuts_3d, *flat = &job->cuts;
  const Cuts cuts = {given_or(own->dc, flat->dc), given_or(own->rhoc, flat->rhoc),
                     given_or(own->deltac, flat->deltac), given_or(own->deltao, flat->deltao)};
  const Binding bindings[] = {{"points", &LayerPoints_type, .table = &points},
                              {"labels", &ClueLabels_type, .table = &job->labels},
                              {"clusters", &LayerPoints_type, .table = &clusters},
                              {"showers", &ClueLabels_type, .table = &job->showers},
                              {"neighbour_weight", .number = job->neighbour_weight},
                              {"density_layers", .number = (double)job->density_layers},
                              {"link_layers", .number = (double)job->link_layers},
                              CUT_BINDINGS(cuts),
                              {0}};
  const bool ok = apply_algorithm(job->tool.backend, "clue_3d", bindings, 1, error);
  host_table_close(&points);
  host_table_close(&clusters);
  return ok;
}

static bool write_points(Clustering *job, Error *error) {
  const ClueLabels *labels = &job->labels;
  bool ok = tool_begin_output(&job->tool, job->in_3d ? HEADER ",showerId" : HEADER, error);
  for (uint32_t p = 0; ok && p < labels->rows; p++) {
    const double *point = numbers_row(&job->tool.input, p);
    const int32_t higher = labels->nearest_higher[p], cluster = labels->cluster[p];
    const double row[] = {p,
                          point[X],
                          point[Y],
                          point[LAYER],
                          point[WEIGHT],
                          labels->density[p],
                          higher < 0 ? NO_DISTANCE : labels->distance[p],
                          higher,
                          labels->is_seed[p],
                          cluster,
                          job->in_3d && cluster >= 0 ? job->showers.cluster[cluster] : -1};
    ok = tool_write_row(&job->tool, row, COUNT_OF(row) - !job->in_3d, error);
  }
  return ok;
}

static uint64_t count_seeds(const ClueLabels *labels) {
  uint64_t count = 0;
  for (uint32_t p = 0; p < labels->rows; p++) count += labels->is_seed[p];
  return count;
}

static json_t *cluster_file(Clustering *job, const char *path, Error *error) {
  if (!tool_read(&job->tool, path, input_columns, &job->tool.input, error) ||
      !tool_open(&job->tool, "clue", error))
    return NULL;
  if (!cluster_layers(job, error) || (job->in_3d && !link_layers(job, error)) ||
      !write_points(job, error))
    return NULL;
  uint64_t noise = 0;
  for (uint32_t p = 0; p < job->labels.rows; p++) noise += job->labels.cluster[p] < 0;
  json_t *summary = json_object();
  json_set_count(summary, "points", job->labels.rows);
  json_set_count(summary, "clusters", count_seeds(&job->labels));
  json_set_count(summary, "noise", noise);
  if (job->in_3d) json_set_count(summary, "showers", count_seeds(&job->showers));
  return summary;
}

#define CUT(target) .number = &(target), .max = CLUE_MAX_VALUE

static ExitStatus run(CommandLine *line) {
  Clustering job = {.cuts_3d = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN, NOT_GIVEN},
                    .neighbour_weight = 0.5,
                    .density_layers = 3,
                    .link_layers = 6};
  job.tool.line = line;
  const Option options[] = {
      {"--dc", "D", "weights within D make a density", CUT(job.cuts.dc), .required = true},
      {"--rhoc", "R", "the least density of a seed", CUT(job.cuts.rhoc), .required = true},
      {"--deltac", "D", "a seed has no higher point within D", CUT(job.cuts.deltac),
       .required = true},
      {"--deltao", "D", "nor has an outlier", CUT(job.cuts.deltao), .required = true},
      {"--neighbour-weight", "W", "the share of other points in a density (0.5)",
       .number = &job.neighbour_weight, .max = 1},
      {"--3d", NULL, "link the clusters into showers across layers", .flag = &job.in_3d},
      {"--dc-3d", "D", "--dc for linking (the same)", CUT(job.cuts_3d.dc)},
      {"--rhoc-3d", "R", "--rhoc for linking (the same)", CUT(job.cuts_3d.rhoc)},
      {"--deltac-3d", "D", "--deltac for linking (the same)", CUT(job.cuts_3d.deltac)},
      {"--deltao-3d", "D", "--deltao for linking (the same)", CUT(job.cuts_3d.deltao)},
      {"--density-layers", "N", "layers on each side that add to a density in linking (3)",
       .count = &job.density_layers, .max = CLUE_MAX_LAYER},
      {"--link-layers", "N", "layers on each side that a link may span (6)",
       .count = &job.link_layers, .max = CLUE_MAX_LAYER},
      TOOL_OPTIONS(&job.tool),
      {0}};
  if (!parse_command_line(line, options, 1, 1)) return line->status;
  const Cuts *own = &job.cuts_3d;
  job.in_3d |= fmax(fmax(own->dc, own->rhoc), fmax(own->deltac, own->deltao)) != NOT_GIVEN;
  Error error;
  json_t *summary = cluster_file(&job, line->operands.items[0], &error);
  const ExitStatus status = tool_close(&job.tool, summary, &error);
  host_table_close(&job.labels);
  host_table_close(&job.showers);
  return status;
}

const Command clue_command = {
    "clue", "FILE", "Cluster points (x, y, layer, weight) by their density, with CLUE",
    "rossi clue hits.csv --dc 5 --rhoc 8 --deltac 5 --deltao 10 --output clusters.csv\n"
    "rossi clue hits.csv --dc 5 --rhoc 8 --deltac 5 --deltao 10 --3d --output showers.csv\n",
    .run = run};
