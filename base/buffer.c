#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { HUGE_PAGE = 2 << 20 };

static void *checked(void *memory) {
  if (!memory) {
    fputs("rossi: the host is out of memory\n", stderr);
    abort();
  }
  return memory;
}

void *allocate(size_t count, size_t size) {
  return checked(calloc(count ? count : 1, size ? size : 1));
}

char *copy_string(const char *text) { return checked(strdup(text)); }

/* Batches are walked from end to end, and on small pages much of that time goes to the TLB. */
static void *move_to_huge_pages(const Buffer *buffer) {
  void *memory;
  if (posix_memalign(&memory, HUGE_PAGE, buffer->capacity) != 0) return NULL;
  madvise(memory, buffer->capacity, MADV_HUGEPAGE); /* only a hint */
  if (buffer->data) memcpy(memory, buffer->data, buffer->size);
  free(buffer->data);
  return memory;
}

uint8_t *buffer_reserve(Buffer *buffer, size_t extra) {
  if (!buffer->data || buffer->capacity - buffer->size < extra) {
    unpin(&buffer->pin);
    const size_t needed = buffer->size + extra;
    buffer->capacity = needed + needed / 2 + 64;
    buffer->data =
        checked(buffer->capacity < (size_t)4 * HUGE_PAGE ? realloc(buffer->data, buffer->capacity)
                                                         : move_to_huge_pages(buffer));
  }
  return buffer->data + buffer->size;
}

void *buffer_extend(Buffer *buffer, size_t size) {
  uint8_t *start = buffer_reserve(buffer, size);
  buffer->size += size;
  return start;
}

void *buffer_resize(Buffer *buffer, size_t size) {
  buffer->size = 0;
  return buffer_extend(buffer, size);
}

void buffer_append(Buffer *buffer, const void *bytes, size_t size) {
  if (size) memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_printf(Buffer *buffer, const char *format, ...) {
  for (size_t room = 128;;) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf((char *)buffer_reserve(buffer, room), room, format, arguments);
    va_end(arguments);
    if (length < 0) return;
    if ((size_t)length < room) {
      buffer->size += (size_t)length;
      return;
    }
    room = (size_t)length + 1;
  }
}

bool buffer_read_file(Buffer *buffer, const char *path, size_t max_size, Error *error) {
  enum { CHUNK = 1 << 16 };
  FILE *file = fopen(path, "rb");
  if (!file) return FAIL(error, "cannot open %s: %s", path, strerror(errno));
  struct stat status; /* a pipe's size shows only as it is read */
  const bool too_large = fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
                         (size_t)status.st_size > max_size;
  size_t total = too_large ? (size_t)status.st_size : 0;
  for (size_t got = CHUNK; got == CHUNK && total <= max_size; total += got) {
    got = fread(buffer_reserve(buffer, CHUNK), 1, CHUNK, file);
    buffer->size += got;
  }
  bool ok = true;
  if (ferror(file)) ok = FAIL(error, "cannot read %s: %s", path, strerror(errno));
  if (total > max_size) ok = FAIL(error, "%s is larger than %zu bytes", path, max_size);
  *buffer_reserve(buffer, 1) = 0;
  fclose(file);
  return ok;
}

Pinnable buffer_pinnable(Buffer *buffer) {
  return (Pinnable){buffer->data, buffer->capacity, &buffer->pin, false};
}

void buffer_free(Buffer *buffer) {
  unpin(&buffer->pin);
  free(buffer->data);
  *buffer = (Buffer){0};
}
