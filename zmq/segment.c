#include "zmq/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME_FORMAT "rossi-%016" PRIx64

enum { NAME_SIZE = 64 };

uint64_t unique_number(void) {
  uint64_t number = 0;
  while (getrandom(&number, sizeof number, 0) < 0 && errno == EINTR) continue;
  return number;
}

static Segment *wrap(void *bytes, size_t capacity, int descriptor, bool mapped, uint64_t token) {
  Segment *segment = allocate(1, sizeof *segment);
  *segment = (Segment){bytes, capacity, descriptor, mapped, token, 1, NULL};
  return segment;
}

static Segment *create_shared(size_t capacity) {
  const uint64_t token = unique_number();
  char name[NAME_SIZE];
  snprintf(name, sizeof name, NAME_FORMAT, token);
  const int file = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) return NULL;
  void *bytes = MAP_FAILED;
  if (ftruncate(file, (off_t)capacity) == 0 && fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK) == 0)
    bytes = mmap(NULL, capacity, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (bytes != MAP_FAILED) return wrap(bytes, capacity, file, true, token);
  close(file);
  return NULL;
}

Segment *segment_create(size_t capacity, bool shared) {
  Segment *segment = shared ? create_shared(capacity) : NULL;
  return segment ? segment : wrap(allocate(capacity, 1), capacity, -1, false, 0);
}

Locator segment_locator(const Segment *segment) {
  return (Locator){(uint32_t)getpid(), (uint32_t)segment->descriptor, segment->token, 0};
}

/* The link is read first, so that a locator cannot make us open anything but a segment. */
static int open_segment(const Locator *locator, Error *error) {
  char path[NAME_SIZE], expected[NAME_SIZE], target[NAME_SIZE] = {0};
  snprintf(path, sizeof path, "/proc/%u/fd/%u", locator->process, locator->descriptor);
  snprintf(expected, sizeof expected, "/memfd:" NAME_FORMAT " (deleted)", locator->token);
  const bool read = readlink(path, target, sizeof target - 1) >= 0;
  if (read && strcmp(target, expected) != 0) {
    error_set(error, "%s is not the sender's memory", path);
    return -1;
  }
  const int file = read ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file < 0) error_set(error, "%s: %s", path, strerror(errno));
  return file;
}

Segment *segment_map(const Locator *locator, Error *error) {
  const int file = open_segment(locator, error);
  if (file < 0) return NULL;
  const int seals = fcntl(file, F_GET_SEALS);
  struct stat status;
  void *bytes = MAP_FAILED;
  if (seals < 0 || !(seals & F_SEAL_SHRINK))
    error_set(error, "the memory is not sealed against shrinking");
  else if (fstat(file, &status) != 0 || (bytes = mmap(NULL, (size_t)status.st_size, PROT_READ,
                                                      MAP_SHARED, file, 0)) == MAP_FAILED)
    error_set(error, "mmap: %s", strerror(errno));
  close(file);
  return bytes == MAP_FAILED ? NULL : wrap(bytes, (size_t)status.st_size, -1, true, locator->token);
}

Pinnable segment_pinnable(Segment *segment) {
  return (Pinnable){segment->bytes, segment->capacity, &segment->pin, .read_only = true};
}

Segment *segment_share(Segment *segment) {
  atomic_fetch_add(&segment->n_users, 1);
  return segment;
}

void segment_release(Segment *segment) {
  if (!segment || atomic_fetch_sub(&segment->n_users, 1) != 1) return;
  unpin(&segment->pin);
  if (segment->mapped)
    munmap(segment->bytes, segment->capacity);
  else
    free(segment->bytes);
  if (segment->descriptor >= 0) close(segment->descriptor);
  free(segment);
}
