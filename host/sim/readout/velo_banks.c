/* The VELO's two encodings of the same pixels: super-pixels of 2 columns by 4 rows, and the
 * retina's centroids of 8-connected clusters. Up to version 3 a bank holds a count and one sensor's
 * words; in version 4 it holds just the words of two sensors. */
#include "host/conditions/blob.h"
#include "host/sim/readout/velo.h"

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
      flush_bank(readout, type, version, sensor, out);
    } else if (sensor % 2) {
      const uint32_t side = sensor / VELO_MODULE_SENSORS % 2 ? SIDE_A : SIDE_C;
      flush_bank(readout, type, version, side << SUBSYSTEM_SHIFT | sensor / 2, out);
    }
  }
}

void velo_write_pixels(Readout *readout, Signals pixels, uint8_t version, Buffer *out) {
  write_banks(readout, pixels, BANK_VELO_PIXELS, version, encode_pixels, out);
}

void velo_write_clusters(Readout *readout, Signals pixels, uint8_t version, Buffer *out) {
  write_banks(readout, pixels, BANK_VELO_CLUSTERS, version, encode_clusters, out);
}
