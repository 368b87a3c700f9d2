#include "host/conditions/blob.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LARGEST_NUMBER 1e6f

bool blob_parse(const Geometry *geometry, const char *name, void (*parse)(Blob *, void *table),
                void *table, Error *error) {
  Buffer bytes = {0};
  bool ok = geometry_blob(geometry, name, &bytes, error);
  if (ok) {
    Blob blob = {.data = bytes.data, .size = bytes.size, .error = error};
    parse(&blob, table);
    const char *folder = geometry_folder_of(geometry, name);
    if (!blob_require(&blob, blob.offset == blob.size,
                      "too long: it has %zu bytes, but its content ends after %zu", blob.size,
                      blob.offset))
      ok = FAIL_IN(error, "%s/%s", folder ? folder : "(built-in)", name);
  }
  buffer_free(&bytes);
  return ok;
}

bool blob_require(Blob *blob, bool holds, const char *format, ...) {
  if (holds || blob->failed) return !blob->failed;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(blob->error->message, sizeof blob->error->message, format, arguments);
  va_end(arguments);
  blob->failed = true;
  return false;
}

bool blob_expect(Blob *blob, const char *what, uint64_t value, uint64_t expected) {
  return blob_require(blob, value == expected, "%s is %" PRIu64 ", not %" PRIu64, what, value,
                      expected);
}

bool blob_within(Blob *blob, const char *what, unsigned number, float value, Plausible range) {
  if (value >= range.low && value <= range.high) return !blob->failed;
  return blob_require(blob, false, "%s %u is %g, not %g to %g", what, number, (double)value,
                      (double)range.low, (double)range.high);
}

size_t blob_left(const Blob *blob) { return blob->failed ? 0 : blob->size - blob->offset; }

void blob_skip(Blob *blob, size_t size) {
  if (blob_require(blob, size <= blob_left(blob),
                   "truncated: it has %zu bytes, but %zu are needed from byte %zu", blob->size,
                   size, blob->offset))
    blob->offset += size;
}

void blob_read(Blob *blob, void *bytes, size_t size) {
  blob_skip(blob, size);
  if (blob->failed)
    memset(bytes, 0, size);
  else
    memcpy(bytes, blob->data + blob->offset - size, size);
}

uint16_t blob_u16(Blob *blob) {
  uint16_t value;
  blob_read(blob, &value, sizeof value);
  return value;
}

uint32_t blob_u32(Blob *blob) {
  uint32_t value;
  blob_read(blob, &value, sizeof value);
  return value;
}

uint64_t blob_u64(Blob *blob) {
  uint64_t value;
  blob_read(blob, &value, sizeof value);
  return value;
}

float blob_float(Blob *blob) {
  float value;
  blob_read(blob, &value, sizeof value);
  if (fabsf(value) <= LARGEST_NUMBER) return value;
  blob_require(blob, false, "the number at byte %zu is %g, which makes no sense",
               blob->offset - sizeof value, (double)value);
  return 0;
}

void blob_floats(Blob *blob, float *values, size_t count) {
  for (size_t i = 0; i < count; i++) values[i] = blob_float(blob);
}

void put_float(Buffer *out, double value) {
  const float rounded = (float)value;
  buffer_append(out, &rounded, sizeof rounded);
}
