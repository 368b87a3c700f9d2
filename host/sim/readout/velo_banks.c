/* The VELO's banks. The same pixels are sent twice: as super-pixels of 2 columns by 4 rows, and as
 * the retina's centroids of 8-connected clusters, which name the hits. Up to version 3 a bank holds
 * a count and one sensor's words; in version 4 it holds just the words of two sensors. */
#include "host/sim/readout/velo_banks.h"

#include "host/conditions/blob.h"
#include "host/conditions/retina_shapes.h"

#include <stdlib.h>

enum { PAIRED_VERSION = 4, SIDE_A = 2, SIDE_C = 3 };
enum { SUPER_COLUMNS = 2, SUPER_ROWS = 4 };
enum { MAX_SENSOR_PIXELS = 8000 }; /* the words of two sensors must fit a bank's 16-bit length */

/* Both maps have a border, and show the sensor that is being written. */
typedef struct {
  const VeloLayout *layout;
  Readout *readout;
  const Signal *first_pixel; /* of the event */
  bool *isolated; /* for each pixel: none of the 8 super-pixels around its own has a hit */
  uint8_t hit_maps[VELO_COLUMNS / SUPER_COLUMNS + 2][VELO_ROWS / SUPER_ROWS + 4];
  struct {
    uint32_t next_column; /* counted across all sensors, from 1 */
    uint32_t pixel;
  } latest_in_row[VELO_ROWS + 2];
} Encoder;

typedef void SensorEncoder(Encoder *encoder, Signals pixels, uint32_t sensor, uint8_t version);

static uint32_t column_of(const Signal *pixel) {
  return pixel->channel % SENSOR_CHANNELS / VELO_ROWS;
}
static uint32_t row_of(const Signal *pixel) { return pixel->channel % VELO_ROWS; }

static uint8_t *hit_map_of(Encoder *encoder, const Signal *pixel) {
  return &encoder->hit_maps[column_of(pixel) / SUPER_COLUMNS + 1][row_of(pixel) / SUPER_ROWS + 1];
}

static bool is_isolated(const Encoder *encoder, uint32_t column, uint32_t row) {
  const uint32_t sides =
      load_u32(&encoder->hit_maps[column][row]) | load_u32(&encoder->hit_maps[column + 2][row]);
  const uint32_t own = load_u32(&encoder->hit_maps[column + 1][row]);
  return ((sides & 0xFFFFFF) | (own & 0xFF00FF)) == 0;
}

/* A super-pixel is sent at its first pixel, which has the lowest bit of its map. */
static void encode_pixels(Encoder *encoder, Signals pixels, uint32_t sensor, uint8_t version) {
  const uint32_t sensor_bit = version == PAIRED_VERSION ? sensor % 2 : 0;
  for (const Signal *pixel = pixels.next; pixel < pixels.end; pixel++)
    *hit_map_of(encoder, pixel) |=
        1U << (column_of(pixel) % SUPER_COLUMNS * SUPER_ROWS + row_of(pixel) % SUPER_ROWS);
  for (const Signal *pixel = pixels.next; pixel < pixels.end; pixel++) {
    const uint32_t column = column_of(pixel) / SUPER_COLUMNS, row = row_of(pixel) / SUPER_ROWS;
    const uint32_t bit = column_of(pixel) % SUPER_COLUMNS * SUPER_ROWS + row_of(pixel) % SUPER_ROWS;
    const uint32_t map = *hit_map_of(encoder, pixel), isolated = is_isolated(encoder, column, row);
    encoder->isolated[pixel - encoder->first_pixel] = isolated;
    Buffer *payload = &encoder->readout->payload;
    put_u32(payload, map | row << 8 | column << 14 | sensor_bit << 23 | isolated << 31);
    payload->size -= ((uint32_t)__builtin_ctz(map) != bit) * sizeof(uint32_t);
  }
  for (const Signal *pixel = pixels.next; pixel < pixels.end; pixel++)
    *hit_map_of(encoder, pixel) = 0;
}

static uint32_t root_of(uint16_t *earlier, uint32_t pixel) {
  while (earlier[pixel] != pixel) pixel = earlier[pixel] = earlier[earlier[pixel]];
  return pixel;
}

/* Points each pixel to an earlier one of its cluster, and the first to itself. Pixels come in order
 * of column and row, so the earlier neighbours of one are the latest pixels of three rows. */
static void connect_pixels(Encoder *encoder, Signals pixels, uint16_t *earlier) {
  for (uint32_t i = 0; i < pixels.end - pixels.next; i++) {
    const uint32_t column = pixels.next[i].channel / VELO_ROWS + 1, row = row_of(&pixels.next[i]);
    int near[3]; /* below, level and above; or else the pixel itself */
    for (uint32_t k = 0; k < COUNT_OF(near); k++) {
      const uint32_t latest = encoder->latest_in_row[row + k].pixel;
      const uint32_t touches = encoder->latest_in_row[row + k].next_column >= column;
      near[k] = (int)(i - touches * (i - latest));
    }
    earlier[i] = (uint16_t)min_int(near[0], min_int(near[1], near[2]));
    if (max_int(near[0], near[2]) < near[1]) { /* it may be all that joins these two */
      const int a = (int)root_of(earlier, near[0]), b = (int)root_of(earlier, near[2]);
      earlier[max_int(a, b)] = (uint16_t)min_int(a, b);
    }
    encoder->latest_in_row[row + 1].next_column = column + 1;
    encoder->latest_in_row[row + 1].pixel = i;
  }
}

typedef struct {
  uint32_t first, size, column_sum, row_sum;
} Cluster;

/* A cluster gets the code of the first shape with its centroid that is nearest to it in size. */
void choose_shape_codes(VeloLayout *layout) {
  RetinaShapes shapes = {0};
  list_retina_shapes(&shapes);
  for (int kind = 0; kind < SHAPE_KINDS; kind++)
    for (int quarters = 0; quarters < SHAPE_QUARTERS; quarters++) {
      const uint8_t *pixels = shapes.pixels[kind][quarters];
      for (int size = 1; size <= MAX_SHAPE_PIXELS; size++) {
        uint8_t best = 0;
        for (uint8_t code = 1; code < SHAPE_CODES && pixels[code]; code++)
          if (abs(pixels[code] - size) < abs(pixels[best] - size)) best = code;
        layout->shape_codes[kind][quarters][size] = best;
      }
    }
}

/* The centroid is in eighths of a pixel in version 2, and in quarters after that. */
static void encode_cluster(Encoder *encoder, const Cluster *cluster, bool isolated, uint32_t sensor,
                           uint8_t version) {
  Readout *readout = encoder->readout;
  const uint32_t fraction_bits = version == 2 ? 3 : 2, parts = 1U << fraction_bits;
  const uint32_t x = rounded_ratio(parts * cluster->column_sum, cluster->size);
  const uint32_t y = rounded_ratio(parts * cluster->row_sum, cluster->size);
  uint32_t lhcbid = velo_pixel_id(sensor, x >> fraction_bits, y >> fraction_bits);
  if (version == 2) {
    const uint32_t quality = isolated ? 1U << 30 | 1U << 28 : 1U << 29;
    put_u32(&readout->payload, y | x << 11 | sensor % VELO_MODULE_SENSORS << 24 | quality);
  } else {
    const uint8_t *codes =
        encoder->layout->shape_codes[shape_kind(isolated, sensor, version)][shape_quarters(x, y)];
    const uint32_t code = codes[min_int((int)cluster->size, MAX_SHAPE_PIXELS)];
    const uint32_t quality =
        code << RETINA_SHAPE_SHIFT | 1U << 29 | (uint32_t)isolated << RETINA_ISOLATED_BIT;
    put_u32(&readout->payload, y | x << 10 | sensor % 2 << 22 | quality);
    lhcbid |= (x % parts ? VELO_ID_X_FRACTION : 0) | (y % parts ? VELO_ID_Y_FRACTION : 0);
  }
  add_hit(readout, lhcbid);
}

static void encode_clusters(Encoder *encoder, Signals pixels, uint32_t sensor, uint8_t version) {
  uint16_t earlier[MAX_SENSOR_PIXELS], cluster_of[MAX_SENSOR_PIXELS];
  Cluster clusters[MAX_SENSOR_PIXELS];
  connect_pixels(encoder, pixels, earlier);
  const uint32_t first_hit = count_hits(encoder->readout);
  uint32_t count = 0;
  for (uint32_t i = 0; i < pixels.end - pixels.next; i++) {
    clusters[count] = (Cluster){.first = i}; /* in case it starts one */
    cluster_of[i] = (uint16_t)count;
    const uint32_t number = cluster_of[i] = cluster_of[earlier[i]];
    count += earlier[i] == i;
    clusters[number].size++;
    clusters[number].column_sum += column_of(&pixels.next[i]);
    clusters[number].row_sum += row_of(&pixels.next[i]);
    give_to_hit(encoder->readout, &pixels.next[i], first_hit + number);
  }
  const bool *isolated = encoder->isolated + (pixels.next - encoder->first_pixel);
  for (const Cluster *cluster = clusters; cluster < clusters + count; cluster++)
    encode_cluster(encoder, cluster, isolated[cluster->first], sensor, version);
}

uint16_t velo_source_id(uint32_t sensor, uint8_t version) {
  const uint32_t side = sensor / VELO_MODULE_SENSORS % 2 ? SIDE_A : SIDE_C;
  return (uint16_t)(version == PAIRED_VERSION ? side << SUBSYSTEM_SHIFT | sensor / 2 : sensor);
}

static void write_banks(Encoder *encoder, const Signals sensors[VELO_SENSORS], uint8_t type,
                        uint8_t version, SensorEncoder *encode, Buffer *out) {
  const bool paired = version == PAIRED_VERSION;
  Buffer *payload = &encoder->readout->payload;
  for (uint32_t sensor = 0; sensor < VELO_SENSORS; sensor++) {
    if (!paired) put_u32(payload, 0);
    encode(encoder, sensors[sensor], sensor, version);
    if (!paired) {
      const uint32_t count = (uint32_t)(payload->size / sizeof count - 1);
      memcpy(payload->data, &count, sizeof count);
    }
    if (!paired || sensor % 2)
      flush_bank(encoder->readout, type, version, velo_source_id(sensor, version), out);
  }
}

void write_velo_banks(const VeloLayout *layout, Readout *readout, Signals pixels, Buffer *out) {
  Encoder encoder = {.layout = layout,
                     .readout = readout,
                     .first_pixel = pixels.next,
                     .isolated = buffer_resize(&readout->scratch, pixels.end - pixels.next)};
  Signals sensors[VELO_SENSORS];
  for (uint32_t s = 0; s < VELO_SENSORS; s++) {
    sensors[s] = take_below(&pixels, (s + 1) * SENSOR_CHANNELS);
    if (sensors[s].end - sensors[s].next > MAX_SENSOR_PIXELS)
      sensors[s].end = sensors[s].next + MAX_SENSOR_PIXELS;
  }
  write_banks(&encoder, sensors, BANK_VELO_PIXELS, layout->pixel_version, encode_pixels, out);
  write_banks(&encoder, sensors, BANK_VELO_CLUSTERS, layout->cluster_version, encode_clusters, out);
}
