/* The VELO's response and banks. Charge is laid in short steps along the path through the silicon,
 * diffuses a few micrometres, and fires the pixels in which it passes a threshold. Now and then a
 * knock-on electron wanders off along the sensor. The chips have no noise to speak of.
 *
 * A channel here is a pixel's LHCbID without its tag. */
#include "device/model/velo_geometry.h"
#include "host/conditions/blob.h"
#include "host/sim/readout/ruler.h"
#include "host/sim/readout/subdetector.h"

#define THICKNESS 0.2    /* mm */
#define HALF_SIZE 80.0   /* mm */
#define THRESHOLD 0.065  /* 1000 electrons, as a share of a fast particle's charge */
#define DIFFUSION 0.0055 /* mm: half the side of the charge cloud */
#define STEP 0.014       /* mm along the sensor */
#define KNOCK_ON_CHANCE 0.02
#define KNOCK_ON_RANGE 0.03 /* mm: the scale of a 1/length^2 distribution */
#define KNOCK_ON_CHARGE 8.0 /* for each mm */
#define KNOCK_ON_BEND 0.3   /* radians in each step */

enum { MAX_STEPS = 200, RECENT_DEPOSITS = 4, SENSOR_CHANNELS = 1 << 18 };

/* The modules of one side, seen along the beam. The sensors are turned by 45 degrees, so x + y and
 * x - y tell them apart. */
typedef struct {
  Ruler by_sum, by_difference;
  double depth; /* how far a sensor is from its module's z, at most */
} Side;

typedef struct {
  const VeloGeometry *geometry;
  Side sides[2];
  double column_edge[VELO_COLUMNS + 1], columns_per_mm;
  uint8_t pixel_version, cluster_version;
} VeloLayout;

/* A particle's way through one sensor. */
typedef struct {
  const VeloLayout *layout;
  Buffer *deposits;
  uint32_t sensor, particle;
} Passage;

static void measure_sensor(VeloLayout *layout, unsigned number) {
  const VeloSensor *sensor = &layout->geometry->sensors[number];
  const unsigned m = number / VELO_MODULE_SENSORS;
  Side *side = &layout->sides[m % 2];
  ruler_set_range(&side->by_sum, HALF_SIZE);
  ruler_set_range(&side->by_difference, HALF_SIZE);
  const float *first = sensor->corner;
  for (int corner = 0; corner < 4; corner++) {
    const double u = corner & 1 ? layout->column_edge[VELO_COLUMNS] : 0;
    const double v = corner & 2 ? VELO_ROWS * VELO_PITCH : 0;
    double at[3];
    for (int i = 0; i < 3; i++) at[i] = first[i] + u * sensor->u_axis[i] + v * sensor->v_axis[i];
    ruler_mark(&side->by_sum, number % VELO_MODULE_SENSORS, first[0] + first[1], at[0] + at[1]);
    ruler_mark(&side->by_difference, number % VELO_MODULE_SENSORS, first[0] - first[1],
               at[0] - at[1]);
    side->depth = sim_max(side->depth, fabs(at[2] - layout->geometry->module_z[m]));
  }
}

static bool prepare_velo(void *memory, const void *table, BankVersions versions, double *plane_z,
                         Error *error) {
  VeloLayout *layout = memory;
  const VeloGeometry *velo = layout->geometry = table;
  for (unsigned m = 0; m < VELO_MODULES; m++) plane_z[m] = velo->module_z[m];
  for (unsigned c = 0; c < VELO_COLUMNS; c++)
    layout->column_edge[c + 1] = 2.0 * velo->column_centre[c] - layout->column_edge[c];
  layout->columns_per_mm = VELO_COLUMNS / layout->column_edge[VELO_COLUMNS];
  for (unsigned s = 0; s < VELO_SENSORS; s++) measure_sensor(layout, s);
  const bool run3 = versions.run3_source_ids;
  return choose_version("VELO super-pixel", versions.velo_pixels, run3 ? 4 : 2, 2, 4,
                        &layout->pixel_version, error) &&
         choose_version("VELO retina", versions.velo_clusters, run3 ? 4 : 3, 2, 4,
                        &layout->cluster_version, error);
}

static bool is_in_sensor(const VeloLayout *layout, double u, double v) {
  return u >= 0 && u < layout->column_edge[VELO_COLUMNS] && v >= 0 &&
         v < VELO_ROWS * (double)VELO_PITCH;
}

static int column_at(const VeloLayout *layout, double u) {
  const double *edge = layout->column_edge;
  int column = min_int((int)(u * layout->columns_per_mm), VELO_COLUMNS - 1);
  column += (u >= edge[column + 1]) - (u < edge[column]); /* the usual step, without a branch */
  while (u < edge[column]) column--;
  while (u >= edge[column + 1]) column++;
  return column;
}

/* Successive steps mostly fall in the same pixels, so look for one of those first. */
static void charge_pixel(const Passage *passage, int column, int row, double charge) {
  if (charge <= 0 || column < 0 || column >= VELO_COLUMNS || row < 0 || row >= VELO_ROWS) return;
  const uint32_t channel = passage->sensor * SENSOR_CHANNELS + column * VELO_ROWS + row;
  Deposit *deposits = (Deposit *)passage->deposits->data;
  const size_t count = passage->deposits->size / sizeof(Deposit);
  for (size_t back = 1; back <= RECENT_DEPOSITS && back <= count; back++) {
    Deposit *recent = &deposits[count - back];
    if (recent->channel != channel || recent->particle != passage->particle) continue;
    recent->amount += (float)charge;
    return;
  }
  add_deposit(passage->deposits, channel, passage->particle, charge);
}

/* The share of a cloud at `x` that leaves [low, high), and on which side. */
static double spill(double x, double low, double high, int *side) {
  *side = 1 - 2 * (x - low < high - x);
  return sim_max(0, 0.5 - sim_min(x - low, high - x) * (0.5 / DIFFUSION));
}

static void lay_charge(const Passage *passage, double u, double v, double charge) {
  if (!is_in_sensor(passage->layout, u, v)) return;
  const double *edge = passage->layout->column_edge, pitch = VELO_PITCH;
  const int column = column_at(passage->layout, u), row = (int)(v * (1 / pitch));
  int column_side, row_side;
  const double across = spill(u, edge[column], edge[column + 1], &column_side);
  const double up = spill(v, row * pitch, (row + 1) * pitch, &row_side);
  charge_pixel(passage, column, row, charge * (1 - across) * (1 - up));
  if (across == 0 && up == 0) return;
  charge_pixel(passage, column + column_side, row, charge * across * (1 - up));
  charge_pixel(passage, column, row + row_side, charge * (1 - across) * up);
  charge_pixel(passage, column + column_side, row + row_side, charge * across * up);
}

static void knock_on(const Passage *passage, double u, double v, Random *random) {
  const double range = KNOCK_ON_RANGE / random_uniform(random);
  double du, dv;
  random_azimuth(random, &du, &dv);
  for (int step = 0; step < MAX_STEPS && step * STEP < range; step++) {
    const double bend = KNOCK_ON_BEND * quick_noise(random), norm = sqrt(1 + bend * bend);
    const double turned_du = (du - bend * dv) / norm;
    dv = (dv + bend * du) / norm;
    du = turned_du;
    u += STEP * du;
    v += STEP * dv;
    lay_charge(passage, u, v, KNOCK_ON_CHARGE * STEP);
  }
}

static double along(const float axis[3], const double vector[3]) {
  return axis[0] * vector[0] + axis[1] * vector[1] + axis[2] * vector[2];
}

static bool cross_sensor(const Passage *passage, double z, const Crossing *crossing,
                         Random *random) {
  const VeloSensor *sensor = &passage->layout->geometry->sensors[passage->sensor];
  const float *a = sensor->u_axis, *b = sensor->v_axis, *corner = sensor->corner;
  const float normal[3] = {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
                           a[0] * b[1] - a[1] * b[0]};
  const double offset[3] = {crossing->x - corner[0], crossing->y - corner[1], z - corner[2]};
  const double direction[3] = {crossing->tx, crossing->ty, 1};
  const double per_depth = 1 / along(normal, direction), depth = along(normal, offset);
  const double tu = along(a, direction) * per_depth, tv = along(b, direction) * per_depth;
  const double u = along(a, offset) - tu * depth, v = along(b, offset) - tv * depth;
  if (!is_in_sensor(passage->layout, u, v)) return false;

  const double slope2 = tu * tu + tv * tv;
  const int steps = 1 + (int)sim_min(THICKNESS * sqrt(slope2) / STEP, MAX_STEPS);
  const double charge = ionisation(crossing, random) * sqrt(1 + slope2) / steps;
  for (int step = 0; step < steps; step++) {
    const double w = THICKNESS * ((step + 0.5) / steps - 0.5);
    lay_charge(passage, u + tu * w, v + tv * w, charge);
  }
  if (random_chance(random, KNOCK_ON_CHANCE)) knock_on(passage, u, v, random);
  return true;
}

static unsigned cross_velo(const void *layout, Readout *readout, const Plane *plane,
                           const Crossing *crossing, Random *random) {
  const Side *side = &((const VeloLayout *)layout)->sides[plane->number % 2];
  const double margin = side->depth * (fabs(crossing->tx) + fabs(crossing->ty));
  uint64_t near = ruler_near(&side->by_sum, crossing->x + crossing->y, margin) &
                  ruler_near(&side->by_difference, crossing->x - crossing->y, margin);
  unsigned crossed = 0;
  while (near) {
    const Passage passage = {layout, &readout->deposits[PLANE_VELO],
                             plane->number * VELO_MODULE_SENSORS + take_lowest(&near),
                             crossing->particle};
    crossed += cross_sensor(&passage, plane->z, crossing, random);
  }
  return crossed;
}

/* The same pixels are sent twice: as super-pixels of 2 columns by 4 rows, and as the retina's
 * centroids of 8-connected clusters, which name the hits. Up to version 3 a bank holds a count and
 * one sensor's words; in version 4 it holds just the words of two sensors. */
enum { PAIRED_VERSION = 4, SIDE_A = 2, SIDE_C = 3 };
enum { SUPER_COLUMNS = 2, SUPER_ROWS = 4 };
enum { MAX_SENSOR_PIXELS = 8000 }; /* the words of two sensors must fit a bank's 16-bit length */

typedef void SensorEncoder(Readout *readout, Signals pixels, uint32_t sensor, uint8_t version);

static int column_of(const Signal *pixel) { return pixel->channel % SENSOR_CHANNELS / VELO_ROWS; }
static int row_of(const Signal *pixel) { return pixel->channel % VELO_ROWS; }

/* The pixels of the columns from `first` to `last`, found by walking away from a pixel in them. */
static Signals columns_around(Signals pixels, const Signal *pixel, int first, int last) {
  Signals near = {pixel, pixel};
  while (near.next > pixels.next && column_of(near.next - 1) >= first) near.next--;
  while (near.end < pixels.end && column_of(near.end) <= last) near.end++;
  return near;
}

typedef struct {
  uint32_t hit_map;
  bool isolated;       /* none of the 8 super-pixels around it has a hit */
  const Signal *first; /* of its pixels */
} SuperPixel;

static SuperPixel super_pixel_of(Signals pixels, const Signal *pixel) {
  const int column = column_of(pixel) / SUPER_COLUMNS, row = row_of(pixel) / SUPER_ROWS;
  const Signals near =
      columns_around(pixels, pixel, (column - 1) * SUPER_COLUMNS, (column + 2) * SUPER_COLUMNS - 1);
  SuperPixel super = {.isolated = true};
  for (const Signal *other = near.next; other < near.end; other++) {
    const int rows_away = row_of(other) / SUPER_ROWS - row;
    if (rows_away == 0 && column_of(other) / SUPER_COLUMNS == column) {
      if (!super.first) super.first = other;
      super.hit_map |=
          1U << (column_of(other) % SUPER_COLUMNS * SUPER_ROWS + row_of(other) % SUPER_ROWS);
    } else if (rows_away >= -1 && rows_away <= 1) {
      super.isolated = false;
    }
  }
  return super;
}

static void encode_pixels(Readout *readout, Signals pixels, uint32_t sensor, uint8_t version) {
  const uint32_t sensor_bit = version == PAIRED_VERSION ? sensor % 2 : 0;
  for (const Signal *pixel = pixels.next; pixel < pixels.end; pixel++) {
    const SuperPixel super = super_pixel_of(pixels, pixel);
    if (super.first != pixel) continue;
    const uint32_t column = column_of(pixel) / SUPER_COLUMNS, row = row_of(pixel) / SUPER_ROWS;
    put_u32(&readout->payload, super.hit_map | row << 8 | column << 14 | sensor_bit << 23 |
                                   (uint32_t)super.isolated << 31);
  }
}

/* Lists the cluster of members[0] in `members`, marks its pixels, and returns their number. */
static uint32_t grow_cluster(Signals pixels, const Signal **members, bool *taken) {
  uint32_t size = 1;
  taken[members[0] - pixels.next] = true;
  for (uint32_t i = 0; i < size; i++) {
    const int column = column_of(members[i]), row = row_of(members[i]);
    const Signals near = columns_around(pixels, members[i], column - 1, column + 1);
    for (const Signal *other = near.next; other < near.end; other++) {
      if (taken[other - pixels.next] || row_of(other) < row - 1 || row_of(other) > row + 1)
        continue;
      taken[other - pixels.next] = true;
      members[size++] = other;
    }
  }
  return size;
}

/* The centroid is in eighths of a pixel in version 2, and in quarters after that. */
static void encode_cluster(Readout *readout, const Signal *const *members, uint32_t size,
                           bool isolated, uint32_t sensor, uint8_t version) {
  uint32_t column_sum = 0, row_sum = 0;
  for (uint32_t i = 0; i < size; i++) {
    column_sum += column_of(members[i]);
    row_sum += row_of(members[i]);
  }
  const uint32_t parts = version == 2 ? 8 : 4;
  const uint32_t x = rounded_ratio(parts * column_sum, size);
  const uint32_t y = rounded_ratio(parts * row_sum, size);
  uint32_t lhcbid = velo_pixel_id(sensor, x / parts, y / parts);
  if (version == 2) {
    const uint32_t quality = isolated ? 1U << 30 | 1U << 28 : 1U << 29;
    put_u32(&readout->payload, y | x << 11 | sensor % VELO_MODULE_SENSORS << 24 | quality);
  } else {
    const uint32_t quality = 1U << 29 | (uint32_t)isolated << 30;
    put_u32(&readout->payload, y | x << 10 | sensor % 2 << 22 | quality);
    lhcbid |= (x % parts ? VELO_ID_X_FRACTION : 0) | (y % parts ? VELO_ID_Y_FRACTION : 0);
  }
  for (uint32_t i = 0; i < size; i++)
    name_hit(readout, (Signals){members[i], members[i] + 1}, lhcbid);
}

static void encode_clusters(Readout *readout, Signals pixels, uint32_t sensor, uint8_t version) {
  const Signal *members[MAX_SENSOR_PIXELS];
  bool taken[MAX_SENSOR_PIXELS];
  memset(taken, 0, (size_t)(pixels.end - pixels.next) * sizeof *taken);
  for (const Signal *seed = pixels.next; seed < pixels.end; seed++) {
    if (taken[seed - pixels.next]) continue;
    members[0] = seed;
    const uint32_t size = grow_cluster(pixels, members, taken);
    encode_cluster(readout, members, size, super_pixel_of(pixels, seed).isolated, sensor, version);
  }
}

static uint16_t source_id(uint32_t sensor, uint8_t version) {
  const uint32_t side = sensor / VELO_MODULE_SENSORS % 2 ? SIDE_A : SIDE_C;
  return (uint16_t)(version == PAIRED_VERSION ? side << SUBSYSTEM_SHIFT | sensor / 2 : sensor);
}

static void write_banks(Readout *readout, Signals all, uint8_t type, uint8_t version,
                        SensorEncoder *encode, Buffer *out) {
  const bool paired = version == PAIRED_VERSION;
  Buffer *payload = &readout->payload;
  for (uint32_t sensor = 0; sensor < VELO_SENSORS; sensor++) {
    Signals pixels = take_below(&all, (sensor + 1) * SENSOR_CHANNELS);
    if (pixels.end - pixels.next > MAX_SENSOR_PIXELS) pixels.end = pixels.next + MAX_SENSOR_PIXELS;
    if (!paired) put_u32(payload, 0);
    encode(readout, pixels, sensor, version);
    if (!paired) {
      const uint32_t count = (uint32_t)(payload->size / sizeof count - 1);
      memcpy(payload->data, &count, sizeof count);
    }
    if (!paired || sensor % 2) flush_bank(readout, type, version, source_id(sensor, version), out);
  }
}

static void finish_velo(const void *memory, Readout *readout, UNUSED Random *random, Buffer *out) {
  const VeloLayout *layout = memory;
  const Signals pixels = collect_signals(readout, PLANE_VELO, THRESHOLD);
  write_banks(readout, pixels, BANK_VELO_PIXELS, layout->pixel_version, encode_pixels, out);
  write_banks(readout, pixels, BANK_VELO_CLUSTERS, layout->cluster_version, encode_clusters, out);
}

static void list_velo(const void *memory, Buffer *list) {
  const VeloLayout *layout = memory;
  for (uint32_t s = 0; s < VELO_SENSORS; s++)
    add_channels(list, (Targets){velo_pixel_id(s, 0, 0), VELO_COLUMNS * VELO_ROWS,
                                 s * SENSOR_CHANNELS, source_id(s, layout->cluster_version)});
}

const Subdetector VELO_READOUT = {"VeloGeometry", sizeof(VeloLayout), VELO_MODULES, prepare_velo,
                                  cross_velo,     finish_velo,        list_velo};
