/* Runs the CLUE plug-in on a file of points. */
#include "plugins/clue/points.h"
#include "plugins/tool/tool.h"

#include <ctype.h>
#include <strings.h>

#define METRICS "euclidean, manhattan, chebyshev" /* in the order of ClueMetric */
#define KERNELS "flat, gaussian, exponential"     /* and of ClueKernel */
#define RESULTS "layer,weight,rho,delta,nh,isSeed,clusterId"
#define NO_DISTANCE 999 /* as in the files of the CLUE paper */
#define NOT_GIVEN (-1)

/* Above this, a layer would not stay in a CPU's cache, and is worth more than one block of a GPU.
 * Only the time depends on it. */
enum { MOST_IN_SMALL_LAYER = 16384 };

typedef struct {
  double dc, rhoc, deltac, deltao;
} Cuts;

typedef struct {
  Tool tool;
  PointColumns columns;
  Cuts cuts, cuts_3d;
  double neighbour_weight, kernel_width;
  int metric, kernel;
  uint64_t density_layers, link_layers;
  bool in_3d;
  ClueLabels labels;  /* of the points, in the file's order */
  ClueLabels showers; /* of the layer clusters */
} Clustering;

#define PERIOD(d) \
  { "period_" #d, .number = job->columns.period[d] * job->columns.scale[d] }

/* What both algorithms take. */
#define BINDINGS(given, cuts, memory)                                                             \
  {"points", &LayerPoints_type, .table = &(given).points},                                        \
      {"more", &MoreCoordinates_type, .table = &(given).more},                                    \
      {"labels", &ClueLabels_type, .table = &job->labels},                                        \
      {"memory", &ClueMemory_type, .table = &(memory)}, {"dc", .number = (cuts).dc},              \
      {"rhoc", .number = (cuts).rhoc}, {"deltac", .number = (cuts).deltac},                       \
      {"deltao", .number = (cuts).deltao}, {"neighbour_weight", .number = job->neighbour_weight}, \
      {"large_layers", .number = (given).most_in_event > MOST_IN_SMALL_LAYER},                    \
      {"dimensions", .number = job->columns.dimensions}, {"metric", .number = job->metric},       \
      PERIOD(0), PERIOD(1), PERIOD(2), PERIOD(3), PERIOD(4), PERIOD(5), PERIOD(6), PERIOD(7),     \
      PERIOD(8), PERIOD(9)

static double given_or(double given, double otherwise) {
  return given == NOT_GIVEN ? otherwise : given;
}

static PointSource source_of(const Clustering *job) {
  const Cuts *cuts = &job->cuts;
  const double finest = cuts->dc ? cuts->dc : cuts->deltac ? cuts->deltac : cuts->deltao;
  return (PointSource){&job->tool.input, &job->columns, finest};
}

static bool cluster_layers(Clustering *job, Error *error) {
  GivenPoints given = give_by_layer(source_of(job));
  if (*given.remark.message) complain("%s", given.remark.message);
  ClueMemory memory = {0};
  const Binding bindings[] = {
      BINDINGS(given, job->cuts, memory),
      {"kernel", .number = job->kernel},
      {"kernel_width", .number = given_or(job->kernel_width, job->cuts.dc / 2)},
      {0}};
  const bool ok = apply_algorithm(job->tool.backend, "clue", bindings, given.n_events, error);
  if (ok) join_layers(&given, &job->labels);
  given_points_close(&given);
  host_table_close(&memory);
  return ok;
}

static uint64_t count_seeds(const ClueLabels *labels) {
  uint64_t count = 0;
  for (uint32_t p = 0; p < labels->rows; p++) count += labels->is_seed[p];
  return count;
}

static bool link_layers(Clustering *job, Error *error) {
  GivenPoints given = give_as_one(source_of(job));
  given.most_in_event = (uint32_t)count_seeds(&job->labels); /* it is they that are searched */
  ClueMemory memory = {0};
  LayerPoints clusters = {0};
  MoreCoordinates more = {0};
  const Cuts *own = &job->cuts_3d, *flat = &job->cuts;
  const Cuts cuts = {given_or(own->dc, flat->dc), given_or(own->rhoc, flat->rhoc),
                     given_or(own->deltac, flat->deltac), given_or(own->deltao, flat->deltao)};
  const Binding bindings[] = {BINDINGS(given, cuts, memory),
                              {"clusters", &LayerPoints_type, .table = &clusters},
                              {"more_of_clusters", &MoreCoordinates_type, .table = &more},
                              {"showers", &ClueLabels_type, .table = &job->showers},
                              {"density_layers", .number = (double)job->density_layers},
                              {"link_layers", .number = (double)job->link_layers},
                              {0}};
  const bool ok = apply_algorithm(job->tool.backend, "clue_3d", bindings, 1, error);
  given_points_close(&given);
  host_table_close(&memory);
  host_table_close(&clusters);
  host_table_close(&more);
  return ok;
}

/* The place of a word in a list of words with commas, or -1. */
static int place_in(const char *list, const char *word) {
  for (int place = 0; *list; place++) {
    const size_t length = strcspn(list, ",");
    if (length == strlen(word) && strncasecmp(list, word, length) == 0) return place;
    list += length + strspn(list + length, ", ");
  }
  return -1;
}

/* Whether every reader of CSV takes the name for what it is, and for no other column's. */
static bool suits_header(const char *name) {
  if (!isalpha((unsigned char)*name) || place_in("index," RESULTS ",showerId", name) >= 0)
    return false;
  return name[strcspn(name, "\";\t\r\n")] == '\0';
}

static bool write_header(Clustering *job, Error *error) {
  const PointColumns *columns = &job->columns;
  bool keep_names = true;
  for (int d = 0; d < columns->dimensions; d++) keep_names &= suits_header(columns->names[d]);
  Buffer header = {0};
  buffer_printf(&header, "index,");
  for (int d = 0; d < columns->dimensions; d++)
    if (keep_names)
      buffer_printf(&header, "%s,", columns->names[d]);
    else
      buffer_printf(&header, "x%d,", d);
  buffer_printf(&header, RESULTS "%s", job->in_3d ? ",showerId" : "");
  const bool ok = tool_begin_output(&job->tool, (const char *)header.data, error);
  buffer_free(&header);
  return ok;
}

static bool write_points(Clustering *job, Error *error) {
  const PointColumns *columns = &job->columns;
  const ClueLabels *labels = &job->labels;
  bool ok = write_header(job, error);
  for (uint32_t p = 0; ok && p < labels->rows; p++) {
    const double *point = numbers_row(&job->tool.input, p);
    const int32_t higher = labels->nearest_higher[p], cluster = labels->cluster[p];
    const double results[] = {layer_of(columns, point),
                              weight_of(columns, point),
                              labels->density[p],
                              higher < 0 ? NO_DISTANCE : labels->distance[p],
                              higher,
                              labels->is_seed[p],
                              cluster,
                              job->in_3d && cluster >= 0 ? job->showers.cluster[cluster] : -1};
    const size_t dimensions = (size_t)columns->dimensions;
    double row[1 + CLUE_MAX_DIMENSIONS + COUNT_OF(results)] = {p};
    memcpy(row + 1, point, dimensions * sizeof *row);
    memcpy(row + 1 + dimensions, results, sizeof results);
    ok = tool_write_row(&job->tool, row, 1 + dimensions + COUNT_OF(results) - !job->in_3d, error);
  }
  return ok;
}

static bool read_points(Clustering *job, const char *path, Error *error) {
  PointColumns *columns = &job->columns;
  const WantedColumns wanted = {columns->columns, choose_point_columns, columns};
  if (!begin_point_columns(columns, job->tool.raw, error) ||
      !tool_read(&job->tool, path, wanted, &job->tool.input, error))
    return false;
  if (*columns->remark.message) complain("%s: %s", path, columns->remark.message);
  return job->tool.input.rows <= CLUE_MAX_POINTS ||
         FAIL(error, "%s has more than %d points", path, CLUE_MAX_POINTS);
}

static json_t *cluster_file(Clustering *job, const char *path, Error *error) {
  if (!read_points(job, path, error) || !tool_open(&job->tool, "clue", error)) return NULL;
  if (!cluster_layers(job, error) || (job->in_3d && !link_layers(job, error)) ||
      !write_points(job, error))
    return NULL;
  uint64_t noise = 0;
  for (uint32_t p = 0; p < job->labels.rows; p++) noise += job->labels.cluster[p] < 0;
  json_t *summary = json_object();
  json_set_count(summary, "points", job->labels.rows);
  json_set_count(summary, "dimensions", (uint64_t)job->columns.dimensions);
  json_set_count(summary, "clusters", count_seeds(&job->labels));
  json_set_count(summary, "noise", noise);
  if (job->in_3d) json_set_count(summary, "showers", count_seeds(&job->showers));
  return summary;
}

static bool choose_method(Clustering *job, const char *metric, const char *kernel, Error *error) {
  job->metric = place_in(METRICS, metric);
  job->kernel = place_in(KERNELS, kernel);
  if (job->metric < 0) return FAIL(error, "--metric is one of " METRICS ", not '%s'", metric);
  if (job->kernel < 0) return FAIL(error, "--kernel is one of " KERNELS ", not '%s'", kernel);
  if (job->kernel == CLUE_FLAT && job->kernel_width != NOT_GIVEN)
    return FAIL(error, "a flat kernel has no --kernel-width: give --kernel too");
  const Cuts *own = &job->cuts_3d;
  job->in_3d |= fmax(fmax(own->dc, own->rhoc), fmax(own->deltac, own->deltao)) != NOT_GIVEN;
  return true;
}

static ExitStatus cluster_and_close(Clustering *job, const char *metric, const char *kernel) {
  Error error;
  const char *path = job->tool.line->operands.items[0];
  json_t *summary =
      choose_method(job, metric, kernel, &error) ? cluster_file(job, path, &error) : NULL;
  host_table_close(&job->labels);
  host_table_close(&job->showers);
  return tool_close(&job->tool, summary, &error);
}

#define CUT(target) .number = &(target), .max = MAX_GIVEN_VALUE

static ExitStatus run(CommandLine *line) {
  Clustering job = {.cuts_3d = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN, NOT_GIVEN},
                    .neighbour_weight = 0.5,
                    .kernel_width = NOT_GIVEN,
                    .density_layers = 3,
                    .link_layers = 6};
  job.tool.line = line;
  const char *metric = "euclidean", *kernel = "flat";
  Texts periods = {0}, scales = {0};
  const Option options[] = {
      {"--dc", "D", "weights within D make a density", CUT(job.cuts.dc), .required = true},
      {"--rhoc", "R", "the least density of a seed", CUT(job.cuts.rhoc), .required = true},
      {"--deltac", "D", "a seed has no higher point within D", CUT(job.cuts.deltac),
       .required = true},
      {"--deltao", "D", "nor has an outlier", CUT(job.cuts.deltao), .required = true},
      {"--columns", "A,B,...", "the coordinates (x, y, z, or x0, x1, ...)",
       .text = &job.columns.coordinates},
      {"--layer-column", "COLUMN", "the layers, or none (layer)", .text = &job.columns.layer_name},
      {"--weight-column", "COLUMN", "the weights, or none (weight)",
       .text = &job.columns.weight_name},
      {"--dimensions", "N", "how many coordinates begin a row, if there is no header (2)",
       .count = &job.columns.given_dimensions, .min = 1, .max = CLUE_MAX_DIMENSIONS},
      {"--periodic", "COLUMN=PERIOD", "a coordinate that wraps round", .texts = &periods},
      {"--scale", "COLUMN=FACTOR", "multiplies a coordinate, for all distances", .texts = &scales},
      {"--metric", "NAME", "the distance (euclidean)", .text = &metric, .choices = METRICS},
      {"--kernel", "NAME", "how a neighbour's share falls with distance (flat)", .text = &kernel,
       .choices = KERNELS},
      {"--kernel-width", "D", "its sigma, or its decay length (half of --dc)",
       CUT(job.kernel_width), .min = 1e-15},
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
  job.columns.periods = (ByColumn){periods.items, periods.count};
  job.columns.scales = (ByColumn){scales.items, scales.count};
  return cluster_and_close(&job, metric, kernel);
}

const Command clue_command = {
    "clue", "FILE", "Cluster points in 1 to 10 dimensions by their density, with CLUE",
    "rossi clue hits.csv --dc 5 --rhoc 8 --deltac 5 --deltao 10 --output clusters.csv\n"
    "rossi clue hits.csv --dc 5 --rhoc 8 --deltac 5 --deltao 10 --periodic y=360 --output o.csv\n"
    "rossi clue hits.csv --dc 5 --rhoc 8 --deltac 5 --deltao 10 --3d --output showers.csv\n",
    .run = run};
