/* Runs the splitting plug-in on a file of pixels, as one event. */
#include "plugins/split/tables.h"
#include "plugins/tool/tool.h"

#include <stdlib.h>

enum { CLUSTER, X, Y, CHARGE, LENGTH_X, LENGTH_Y, ETA, PHI, PIXEL_COLUMNS };
enum { MAX_ANGLE = 1000, MAX_NAMED_REFUSALS = 20 };
#define MAX_CLUSTER_NUMBER 1e11 /* which is still printed in full */
#define ANGLE(name) name, -MAX_ANGLE, MAX_ANGLE

typedef struct {
  Tool tool;
  const char *jets_path;
  double cone, track_charge, noise, spread, length_x, length_y;
  uint64_t steps_x, steps_y;
  NumberColumn columns[PIXEL_COLUMNS + 1];
  uint32_t *first_rows; /* of each cluster in the sorted input, then the number of rows */
  Pixels pixels;
  PixelClusters clusters;
  JetAxes jets;
  SplitClusters split;
  uint64_t counts[SPLIT_REFUSED + 1];
} Splitting;

/* A wrong value costs only its cluster, so only the cluster's number is checked in reading. */
static bool read_pixels(Splitting *job, const char *path, Error *error) {
  const NumberColumn columns[PIXEL_COLUMNS + 1] = {
      [CLUSTER] = {"cluster", -MAX_CLUSTER_NUMBER, MAX_CLUSTER_NUMBER, .whole = true},
      [X] = {"x", INT16_MIN, INT16_MAX, .whole = true},
      [Y] = {"y", INT16_MIN, INT16_MAX, .whole = true},
      [CHARGE] = {"charge", 0, SPLIT_MAX_CHARGE},
      [LENGTH_X] = {"length_x", -SPLIT_MAX_LENGTH, SPLIT_MAX_LENGTH, .optional = true,
                    .absent = job->length_x},
      [LENGTH_Y] = {"length_y", -SPLIT_MAX_LENGTH, SPLIT_MAX_LENGTH, .optional = true,
                    .absent = job->length_y},
      [ETA] = {ANGLE("eta"), .optional = true},
      [PHI] = {ANGLE("phi"), .optional = true}};
  memcpy(job->columns, columns, sizeof columns);
  for (int c = X; c < PIXEL_COLUMNS; c++) job->columns[c].unchecked = true;
  if (!tool_read(&job->tool, path, (WantedColumns){.columns = job->columns}, &job->tool.input,
                 error))
    return false;
  const uint32_t direction = 1u << ETA | 1u << PHI;
  if (job->jets_path && job->tool.input.rows && (job->tool.input.present & direction) != direction)
    return FAIL(error, "%s: with --jets it needs the columns eta and phi", path);
  return true;
}

/* Without a file there is one jet, whose cone holds everything. */
static bool read_jets(Splitting *job, Error *error) {
  static const NumberColumn columns[] = {
      {ANGLE("eta"), .whole = false}, {ANGLE("phi"), .whole = false}, {0}};
  Numbers axes = {0};
  const bool ok = !job->jets_path || tool_read(&job->tool, job->jets_path,
                                               (WantedColumns){.columns = columns}, &axes, error);
  if (!job->jets_path) job->cone = 2 * MAX_ANGLE;
  host_table_open(&job->jets, &JetAxes_type, 1, job->jets_path ? (uint32_t)axes.rows : 1);
  job->jets.offsets[1] = job->jets.rows;
  for (size_t j = 0; j < axes.rows; j++) {
    job->jets.eta[j] = (float)numbers_row(&axes, j)[0];
    job->jets.phi[j] = (float)numbers_row(&axes, j)[1];
  }
  buffer_free(&axes.cells);
  return ok;
}

/* By cluster, x, y and the rest, so that the order of the file's rows has no effect. */
static int compare_pixels(const void *a, const void *b) {
  const double *first = a, *second = b;
  for (int c = 0; c < PIXEL_COLUMNS; c++) {
    const double one = fmin(first[c], INFINITY), other = fmin(second[c], INFINITY); /* NaN last */
    if (one != other) return one < other ? -1 : 1;
  }
  return 0;
}

static bool check_values(const Splitting *job, const double *pixel, Error *fault) {
  for (int c = X; c < PIXEL_COLUMNS; c++)
    if (!number_check(&job->columns[c], pixel[c], fault)) return false;
  return true;
}

static bool check_cluster(const Splitting *job, uint32_t cluster, Error *fault) {
  for (uint32_t row = job->first_rows[cluster]; row < job->first_rows[cluster + 1]; row++) {
    const double *pixel = numbers_row(&job->tool.input, row);
    if (!check_values(job, pixel, fault)) return false;
    if (row == job->first_rows[cluster]) continue;
    const double *before = numbers_row(&job->tool.input, row - 1);
    if (pixel[X] == before[X] && pixel[Y] == before[Y])
      return FAIL(fault, "it has the pixel (%.0f, %.0f) twice", pixel[X], pixel[Y]);
    for (int c = LENGTH_X; c < PIXEL_COLUMNS; c++)
      if (pixel[c] != before[c])
        return FAIL(fault, "its pixels differ in their %s", job->columns[c].name);
  }
  return true;
}

static double cluster_number(const Splitting *job, uint32_t cluster) {
  return numbers_row(&job->tool.input, job->first_rows[cluster])[CLUSTER];
}

static void add_pixel(Splitting *job, uint32_t cluster, const double *pixel) {
  const PixelClusters *clusters = &job->clusters;
  clusters->length_x[cluster] = (float)pixel[LENGTH_X];
  clusters->length_y[cluster] = (float)pixel[LENGTH_Y];
  clusters->eta[cluster] = (float)pixel[ETA];
  clusters->phi[cluster] = (float)pixel[PHI];
  clusters->n_pixels[cluster]++;
  const uint32_t p = job->pixels.offsets[1]++;
  job->pixels.x[p] = (int16_t)pixel[X];
  job->pixels.y[p] = (int16_t)pixel[Y];
  job->pixels.charge[p] = (float)pixel[CHARGE];
}

/* Rows with a wrong value are left out, so a faulty cluster still has the centre of its others. */
static void group_pixels(Splitting *job) {
  const uint32_t n = (uint32_t)job->tool.input.rows;
  if (n) qsort(job->tool.input.cells.data, n, PIXEL_COLUMNS * sizeof(double), compare_pixels);
  host_table_open(&job->pixels, &Pixels_type, 1, n);
  host_table_open(&job->clusters, &PixelClusters_type, 1, n);
  job->first_rows = allocate(n + 1, sizeof *job->first_rows);
  uint32_t count = 0;
  Error unused;
  for (uint32_t row = 0; row < n; row++) {
    const double *pixel = numbers_row(&job->tool.input, row);
    if (count == 0 || pixel[CLUSTER] != cluster_number(job, count - 1)) {
      job->clusters.first_pixel[count] = job->pixels.offsets[1];
      job->first_rows[count++] = row;
    }
    if (check_values(job, pixel, &unused)) add_pixel(job, count - 1, pixel);
  }
  job->first_rows[count] = n;
  job->pixels.rows = job->pixels.offsets[1];
  job->clusters.offsets[1] = job->clusters.rows = count;
}

static bool split_clusters(Splitting *job, Error *error) {
  group_pixels(job);
  const Binding bindings[] = {{"pixels", &Pixels_type, .table = &job->pixels},
                              {"clusters", &PixelClusters_type, .table = &job->clusters},
                              {"jets", &JetAxes_type, .table = &job->jets},
                              {"split", &SplitClusters_type, .table = &job->split},
                              {"cone", .number = job->cone},
                              {"track_charge", .number = job->track_charge},
                              {"noise", .number = job->noise},
                              {"spread", .number = job->spread},
                              {"steps_x", .number = (double)job->steps_x},
                              {"steps_y", .number = (double)job->steps_y},
                              {0}};
  return tool_open(&job->tool, "split", error) &&
         apply_algorithm(job->tool.backend, "split", bindings, 1, error);
}

static bool check_limits(const Splitting *job, uint32_t c, Error *fault) {
  return job->split.status[c] != SPLIT_REFUSED ||
         FAIL(fault,
              "it has %d tracks in %.0f positions, and the limits are %d tracks, %d positions, %d "
              "combinations and a box of %d pixels",
              job->split.n_tracks[c],
              (double)(job->clusters.n_pixels[c] * job->steps_x * job->steps_y), SPLIT_MAX_TRACKS,
              SPLIT_MAX_POSITIONS, SPLIT_MAX_COMBINATIONS, SPLIT_MAX_BOX);
}

/* Refuses the cluster if it is faulty, and counts it. */
static void settle_status(Splitting *job, uint32_t c) {
  Error fault;
  if (!check_cluster(job, c, &fault) || !check_limits(job, c, &fault)) {
    job->split.status[c] = SPLIT_REFUSED;
    job->split.chi2[c] = 0;
    if (job->counts[SPLIT_REFUSED] < MAX_NAMED_REFUSALS)
      complain("cluster %.0f is not split: %s", cluster_number(job, c), fault.message);
  }
  job->counts[job->split.status[c]]++;
}

static json_t *write_tracks(Splitting *job, Error *error) {
  const SplitClusters *split = &job->split;
  uint64_t n_rows = 0;
  if (!tool_begin_output(&job->tool, "cluster,x,y,tracks,chi2,centre_x,centre_y,status", error))
    return NULL;
  for (uint32_t c = 0; c < split->rows; c++) {
    settle_status(job, c);
    const bool done = split->status[c] == SPLIT_DONE;
    for (int t = 0; t < (done ? split->n_tracks[c] : 1); t++, n_rows++) {
      const double row[] = {cluster_number(job, c),
                            done ? split->x[c][t] : split->centre_x[c],
                            done ? split->y[c][t] : split->centre_y[c],
                            split->n_tracks[c],
                            split->chi2[c],
                            split->centre_x[c],
                            split->centre_y[c],
                            split->status[c]};
      if (!tool_write_row(&job->tool, row, COUNT_OF(row), error)) return NULL;
    }
  }
  json_t *summary = json_object();
  json_set_count(summary, "clusters", split->rows);
  json_set_count(summary, "split", job->counts[SPLIT_DONE]);
  json_set_count(summary, "one_track", job->counts[SPLIT_ONE_TRACK]);
  json_set_count(summary, "outside_cones", job->counts[SPLIT_OUTSIDE_CONES]);
  json_set_count(summary, "refused", job->counts[SPLIT_REFUSED]);
  json_set_count(summary, "hits", n_rows);
  return summary;
}

static ExitStatus split_file(Splitting *job, const char *path) {
  Error error;
  const bool ok =
      read_pixels(job, path, &error) && read_jets(job, &error) && split_clusters(job, &error);
  const ExitStatus status = tool_close(&job->tool, ok ? write_tracks(job, &error) : NULL, &error);
  free(job->first_rows);
  host_table_close(&job->pixels);
  host_table_close(&job->clusters);
  host_table_close(&job->jets);
  host_table_close(&job->split);
  return status == EXIT_DONE && job->counts[SPLIT_REFUSED] ? EXIT_DAMAGED_INPUT : status;
}

#define CHARGE_OPTION(target) .number = &(target), .min = SPLIT_MIN_CHARGE, .max = SPLIT_MAX_CHARGE
#define LENGTH_OPTION(target) .number = &(target), .min = -SPLIT_MAX_LENGTH, .max = SPLIT_MAX_LENGTH
#define STEPS_OPTION(target) .count = &(target), .min = 1, .max = SPLIT_MAX_STEPS

static ExitStatus run(CommandLine *line) {
  Splitting job = {.cone = 0.05,
                   .track_charge = 20000,
                   .noise = 500,
                   .spread = 0.5,
                   .length_x = 1,
                   .length_y = 2,
                   .steps_x = 2,
                   .steps_y = 1};
  job.tool.line = line;
  const Option options[] = {
      {"--jets", "FILE", "split only near these axes (eta, phi)", .text = &job.jets_path},
      {"--cone", "R", "how near, in eta and phi (0.05)", .number = &job.cone, .max = MAX_ANGLE},
      {"--track-charge", "Q", "the charge of one track (20000)", CHARGE_OPTION(job.track_charge)},
      {"--noise", "Q", "a pixel's noise, which scales chi2 (500)", CHARGE_OPTION(job.noise)},
      {"--spread", "PIXELS", "the width over which charge diffuses (0.5)", .number = &job.spread,
       .min = 0.01, .max = 1},
      {"--length-x", "PIXELS", "a track's path, if the file has no length_x (1)",
       LENGTH_OPTION(job.length_x)},
      {"--length-y", "PIXELS", "the same in y (2)", LENGTH_OPTION(job.length_y)},
      {"--steps-x", "N", "positions across a pixel in x (2)", STEPS_OPTION(job.steps_x)},
      {"--steps-y", "N", "the same in y (1)", STEPS_OPTION(job.steps_y)},
      TOOL_OPTIONS(&job.tool),
      {0}};
  if (!parse_command_line(line, options, 1, 1)) return line->status;
  return split_file(&job, line->operands.items[0]);
}

const Command split_command = {
    "split", "FILE", "Split merged pixel clusters (cluster, x, y, charge) into their tracks",
    "rossi split pixels.csv --track-charge 20000 --length-y 2 --output hits.csv\n"
    "rossi split pixels.csv --jets jets.csv --cone 0.05 --output hits.csv\n",
    .run = run};
