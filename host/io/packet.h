/* A multi-event packet (MEP) from the event builder: a block of fragments for each readout source,
 * with one fragment an event. Batches share a packet and read its fragments in place. */
#pragma once

#include "host/io/banks.h"

#include <stdatomic.h>

typedef enum { PACKET_PROTOTYPE, PACKET_PRODUCTION } PacketLayout;

/* Offsets count from the start of the packet. */
typedef struct {
  uint32_t types, sizes, fragments; /* a u8 an event, a u16 an event, the data */
  uint32_t padding_mask;            /* the alignment of fragments, less 1 */
  uint16_t source;
  uint16_t largest; /* the size of its largest fragment */
  uint8_t version;
} PacketBlock;

typedef struct {
  const uint8_t *bytes;
  PacketBlock *blocks;
  uint32_t n_blocks, n_events;
  Buffer storage; /* holds `bytes`, unless they are borrowed */
  atomic_uint n_users;
} Packet;

enum { PACKET_MAGIC = 0xCEFA };

/* The size of the production packet that may start here; 0 if none does. */
size_t packet_declared_size(const uint8_t *prefix);

/* How many of its bytes packet_starts_here() needs. */
size_t packet_probe_size(const uint8_t *prefix);

/* Whether a block is where the header puts the first. */
bool packet_starts_here(const uint8_t *bytes, size_t available);

/* Checks that every fragment lies within the bytes, which must outlive the packet or be moved into
 * its `storage`. The caller is the packet's one user. */
Packet *packet_open(const uint8_t *bytes, size_t size, PacketLayout layout, Error *error);

Packet *packet_share(Packet *packet);

/* Writes a production packet. Each block has a fragment for every event, and a filler where the
 * event has no such bank. */
typedef struct {
  uint16_t source;
  uint8_t version;
  size_t padded_size;                 /* of its fragments together, each padded to a whole word */
  size_t types, sizes, next_fragment; /* set by packet_begin(): offsets in the packet */
} BlockPlan;

enum { MAX_PACKET_EVENTS = UINT16_MAX, MAX_PACKET_BLOCKS = UINT16_MAX };

/* Replaces the contents of `out` with a packet whose fragments are all fillers. */
bool packet_begin(Buffer *out, BlockPlan *const *blocks, size_t n_blocks, uint32_t n_events,
                  uint64_t event_id, Error *error);

/* Events must come in order. */
void packet_add_fragment(Buffer *out, BlockPlan *block, uint32_t event, const Bank *bank);

/* The last user frees the packet. Its memory then replaces `spare`, if that is given and smaller.
 */
void packet_release(Packet *packet, Buffer *spare);

/* The bytes that a block's fragments of events [first, first + count) take up. */
size_t packet_span(const Packet *packet, const PacketBlock *block, uint32_t first, uint32_t count);

/* A block's fragment of an event, which starts at `offset`. */
static inline UNUSED RawBank packet_fragment(const Packet *packet, const PacketBlock *block,
                                             uint32_t event, uint32_t offset) {
  return (RawBank){.offset = offset,
                   .size = load_u16(packet->bytes + block->sizes + 2 * event),
                   .source = block->source,
                   .type = packet->bytes[block->types + event],
                   .version = block->version};
}

static inline UNUSED uint32_t packet_padded(const PacketBlock *block, uint32_t size) {
  return (size + block->padding_mask) & ~block->padding_mask;
}

/* An empty fragment of type 0 only fills a slot that the event does not use. */
static inline UNUSED bool fragment_is_filler(const RawBank *fragment) {
  return fragment->type == 0 && fragment->size == 0;
}

static inline UNUSED Bank bank_at(const uint8_t *bytes, const RawBank *entry) {
  return (Bank){bytes + entry->offset, entry->size, entry->source, entry->type, entry->version};
}
