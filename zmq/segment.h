/* Memory that holds a batch, and that another process of this user and host can map.
 *
 * It is an anonymous file, so nothing is left behind by a process that is killed, and it is sealed
 * against shrinking, so that its owner cannot make a reader fault. */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>

/* Where a batch is, as it goes over the wire. */
typedef struct {
  uint32_t process, descriptor;
  uint64_t token; /* is in the file's name, which shows that the other two lead to the right one */
  uint64_t offset;
} Locator;

typedef struct {
  uint8_t *bytes;
  size_t capacity;
  int descriptor; /* of the owner of shared memory; else -1 */
  bool mapped;
  uint64_t token;
  atomic_uint n_users;
  Pin *pin;
} Segment;

/* Gives private memory if shared memory is not wanted, or if the system has none to give. */
Segment *segment_create(size_t capacity, bool shared);

Locator segment_locator(const Segment *segment);

/* Maps another process's segment for reading. */
Segment *segment_map(const Locator *locator, Error *error);

/* Of a segment that segment_map() gave. */
Pinnable segment_pinnable(Segment *segment);

/* The last user frees it. Any thread may call these. */
Segment *segment_share(Segment *segment);
void segment_release(Segment *segment);

/* A number that no other process will come up with. */
uint64_t unique_number(void);
