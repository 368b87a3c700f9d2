/* What is inside a batch. Only host/io/ includes this. */
#pragma once

#include "host/io/batch.h"
#include "host/io/packet.h"

typedef struct {
  uint64_t byte; /* of the record or packet in its file */
  uint32_t file; /* the offset of its name in Batch.names */
  uint32_t event_in_packet;
} Origin;
#define NOT_IN_PACKET UINT32_MAX

/* Until the batch is unpacked this is a whole MDF record; afterwards, the banks of one event. An
 * event that lies in a packet has no offset, and the size that its banks would have in a record. */
typedef struct {
  size_t offset, size; /* in Batch.bytes */
  Origin origin;
  bool reported; /* as malformed */
} Event;

struct Batch {
  const uint8_t *bytes; /* in `stored`, in `expanded`, in the packet, or borrowed */
  Buffer stored;        /* as read */
  Buffer expanded;      /* events that were decompressed or copied */
  Buffer events;        /* Event */
  uint32_t run, tck;
  bool has_run, has_tck;
  bool unpacked;

  /* The events are either MDF records or consecutive events of this packet. */
  Packet *packet;
  /* uint32_t: where each block has its fragment of the first event and, once unpacked, of each
   * STRIP-th after that. */
  Buffer block_offsets;
  Pinnable lender; /* of borrowed bytes */

  Buffer names;                  /* of files, each with its NUL */
  uint32_t last_name;            /* its offset */
  Buffer damage, damage_offsets; /* texts, each with its NUL; size_t */
  Buffer scratch;
};

static inline UNUSED Event *batch_events(const Batch *batch) { return (Event *)batch->events.data; }

/* Unpacks a batch that lies in a packet. The rest are for one that has been. */
enum { STRIP = 16 };
void measure_fragments(Batch *batch);

/* In block number `b`. The event may be one past the last. */
uint32_t fragment_offset(const Batch *batch, uint32_t b, uint32_t event);
RawBank batch_fragment(const Batch *batch, uint32_t b, uint32_t event);

/* Appends an event's fragments as banks. */
void append_fragments(const Batch *batch, uint32_t event, Buffer *out);

/* Fills a row for each of events [first, first + count), with a column for each block. */
void tabulate_fragments(const Batch *batch, uint32_t first, uint32_t count, RawBank *table);

/* Block `b` of those events, with no types of its own yet. */
FragmentBlock cut_fragments(const Batch *batch, uint32_t b, uint32_t first, uint32_t count);

Origin batch_origin(Batch *batch, const char *file, uint64_t byte);
void batch_add_damage(Batch *batch, Origin origin, const char *cause);

/* For records that are not yet unpacked. Those that fail are dropped and reported as damage. */
void batch_verify_checksums(Batch *batch);
