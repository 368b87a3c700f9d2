/* Reading and writing the little-endian, packed blobs.
 *
 * A Blob remembers its first failure. After that every read gives zeros and every requirement is
 * false, so a parser reads on and needs a test only before it uses a value as an index or size. */
#pragma once

#include "base/push.h"
#include "host/conditions/geometry.h"

#define BEAMLINE_BLOB "beamline.bin"
#define POLARITY_BLOB "polarity.bin"
#define VELO_BLOB "velo_geometry.bin"
#define UT_SECTORS_BLOB "ut_geometry.bin"
#define UT_BOARDS_BLOB "ut_boards.bin"
#define SCIFI_BLOB "scifi_geometry.bin"
#define MUON_CABLING_BLOB "muon_geometry.bin"
#define MUON_TABLES_BLOB "muon_tables.bin"
#define ECAL_BLOB "ecal_geometry.bin"
#define CALIBRATED_ON_BLOB "calibrated_on.bin"

typedef struct {
  const uint8_t *data;
  size_t size, offset;
  bool failed;
  Error *error;
} Blob;

/* Loads a blob and has `parse` read it to the last byte. An error names the file. */
bool blob_parse(const Geometry *geometry, const char *name, void (*parse)(Blob *, void *table),
                void *table, Error *error);

/* Fails the blob with this message unless `holds`. Returns whether the blob is still sound. */
bool blob_require(Blob *blob, bool holds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Requires that `what`, such as "the number of sensors", has the only value that makes sense. */
bool blob_expect(Blob *blob, const char *what, uint64_t value, uint64_t expected);

/* Requires a figure of one element, such as "the z of layer" 3, to be plausible. The ranges are
 * far wider than any alignment. They keep kernels from dividing by nothing or overflowing. */
typedef struct {
  float low, high;
} Plausible;
bool blob_within(Blob *blob, const char *what, unsigned number, float value, Plausible range);

size_t blob_left(const Blob *blob);
void blob_skip(Blob *blob, size_t size);
void blob_read(Blob *blob, void *bytes, size_t size);
uint16_t blob_u16(Blob *blob);
uint32_t blob_u32(Blob *blob);
uint64_t blob_u64(Blob *blob);

/* Numbers that are not finite, or are beyond any length in the cavern, fail the blob. */
float blob_float(Blob *blob);
void blob_floats(Blob *blob, float *values, size_t count);

static inline __attribute__((unused)) void put_u8(Buffer *out, uint8_t value) {
  memcpy(buffer_push(out, sizeof value), &value, sizeof value);
}
static inline __attribute__((unused)) void put_u16(Buffer *out, uint16_t value) {
  memcpy(buffer_push(out, sizeof value), &value, sizeof value);
}
static inline __attribute__((unused)) void put_u32(Buffer *out, uint32_t value) {
  memcpy(buffer_push(out, sizeof value), &value, sizeof value);
}
static inline __attribute__((unused)) void put_u64(Buffer *out, uint64_t value) {
  memcpy(buffer_push(out, sizeof value), &value, sizeof value);
}
void put_float(Buffer *out, double value);
