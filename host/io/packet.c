/* Both layouts are a header that lists the blocks, and blocks that hold a header, a table of types,
 * a table of sizes and the fragments. They differ in the headers. */
#include "host/io/packet.h"

#include "host/io/record.h"

#include <stdlib.h>

enum {
  BLOCK_MAGIC = 0x40CE,
  MAX_ALIGNMENT_EXPONENT = 16,
  MAX_GAP_BEFORE_BLOCKS = 1 << 16,
};
#define END_OF_RUN_EVENT_ID UINT64_MAX

/* Then u16 source IDs, and u32 offsets in words from the start of the packet. */
typedef struct {
  uint16_t magic, n_blocks;
  uint32_t size_words;
} ProductionHeader;

typedef struct __attribute__((packed)) {
  uint16_t magic, n_events;
  uint32_t size;
  uint64_t event_id;
  uint16_t source;
  uint8_t alignment_exponent, version;
} ProductionBlock;

/* Then u16 source IDs, u16 versions, and u32 offsets in bytes from the end of these tables. */
typedef struct {
  uint16_t n_blocks, n_events;
  uint32_t reserved;
  uint64_t blocks_size;
} PrototypeHeader;

typedef struct {
  uint64_t event_id;
  uint16_t n_events, reserved;
  uint32_t fragments_size;
} PrototypeBlock;

static size_t u16_table_size(size_t count) { return pad_to_word(2 * count); }

static ProductionHeader production_header(const uint8_t *bytes) {
  ProductionHeader header;
  memcpy(&header, bytes, sizeof header);
  return header;
}

static size_t production_header_size(size_t n_blocks) {
  return sizeof(ProductionHeader) + u16_table_size(n_blocks) + 4 * n_blocks;
}

static size_t production_block_offset(const uint8_t *bytes, size_t n_blocks, size_t block) {
  return (size_t)4 * load_u32(bytes + production_header_size(n_blocks) - 4 * (n_blocks - block));
}

size_t packet_declared_size(const uint8_t *prefix) {
  const ProductionHeader header = production_header(prefix);
  if (header.magic != PACKET_MAGIC || header.n_blocks == 0) return 0;
  const size_t size = (size_t)4 * header.size_words;
  return size > production_header_size(header.n_blocks) ? size : 0;
}

size_t packet_probe_size(const uint8_t *prefix) {
  return production_header_size(production_header(prefix).n_blocks) + MAX_GAP_BEFORE_BLOCKS;
}

bool packet_starts_here(const uint8_t *bytes, size_t available) {
  const size_t n_blocks = production_header(bytes).n_blocks;
  const size_t header_size = production_header_size(n_blocks);
  if (available < header_size || !packet_declared_size(bytes)) return false;
  const size_t block = production_block_offset(bytes, n_blocks, 0);
  return block >= header_size && block + 2 <= packet_probe_size(bytes) && block + 2 <= available &&
         load_u16(bytes + block) == BLOCK_MAGIC;
}

size_t packet_span(const Packet *packet, const PacketBlock *block, uint32_t first, uint32_t count) {
  const uint8_t *sizes = packet->bytes + block->sizes + 2 * first;
  size_t span = 0;
  for (size_t i = 0; i < count; i++) span += packet_padded(block, load_u16(sizes + 2 * i));
  return span;
}

static size_t tables_size(const Packet *packet) {
  return pad_to_word(packet->n_events) + u16_table_size(packet->n_events);
}

/* Places a block's tables at `start`, and checks that they and the fragments end at `end`. Spare
 * bytes could be padding that this reader does not know of, which would shift every fragment. */
static bool place_block(const Packet *packet, PacketBlock *block, size_t start, size_t end,
                        Error *error) {
  if (start + tables_size(packet) > end) return FAIL(error, "its tables do not fit in it");
  block->types = start;
  block->sizes = start + pad_to_word(packet->n_events);
  block->fragments = start + tables_size(packet);
  const uint8_t *sizes = packet->bytes + block->sizes;
  uint16_t largest = 0;
  for (size_t e = 0; e < packet->n_events; e++)
    largest = load_u16(sizes + 2 * e) > largest ? load_u16(sizes + 2 * e) : largest;
  block->largest = largest;
  for (uint32_t event = 0; largest > BANK_MAX_PAYLOAD; event++)
    if (load_u16(sizes + 2 * event) > BANK_MAX_PAYLOAD)
      return FAIL(error, "fragment %u is too long for a bank", event);
  const size_t span = packet_span(packet, block, 0, packet->n_events);
  if (block->fragments + span > end) return FAIL(error, "its fragments do not fit in it");
  return block->fragments + span == end ||
         FAIL(error, "it is %zu bytes longer than its fragments", end - block->fragments - span);
}

/* `budget` is what the blocks may still take up. Without it, blocks that overlap could make a small
 * packet stand for any amount of data. */
static bool claim(size_t start, size_t size, size_t packet_size, size_t *budget, Error *error) {
  if (start + size > packet_size) return FAIL(error, "it runs past the end of the packet");
  if (size > *budget) return FAIL(error, "it overlaps another block");
  *budget -= size;
  return true;
}

static bool check_event_count(const Packet *packet, uint32_t n_events, Error *error) {
  return n_events == packet->n_events ||
         FAIL(error, "it has %u fragments, not %u", n_events, packet->n_events);
}

static bool parse_production_block(Packet *packet, size_t size, uint32_t number, size_t *budget,
                                   uint64_t *event_id, Error *error) {
  const size_t start = production_block_offset(packet->bytes, packet->n_blocks, number);
  ProductionBlock header;
  if (start + sizeof header > size) return FAIL(error, "it starts past the end of the packet");
  memcpy(&header, packet->bytes + start, sizeof header);
  if (header.magic != BLOCK_MAGIC) return FAIL(error, "it lacks the magic number");
  if (number == 0) {
    packet->n_events = header.n_events;
    *event_id = header.event_id;
  }
  if (header.event_id != *event_id) return FAIL(error, "it starts at another event than block 0");
  if (header.alignment_exponent > MAX_ALIGNMENT_EXPONENT)
    return FAIL(error, "its fragments are aligned to 2^%u bytes", header.alignment_exponent);
  PacketBlock *block = &packet->blocks[number];
  *block = (PacketBlock){.padding_mask = (1U << header.alignment_exponent) - 1,
                         .source = header.source,
                         .version = header.version};
  return check_event_count(packet, header.n_events, error) &&
         claim(start, header.size, size, budget, error) &&
         place_block(packet, block, start + sizeof header, start + header.size, error);
}

static bool parse_production(Packet *packet, size_t size, Error *error) {
  packet->n_blocks = production_header(packet->bytes).n_blocks;
  packet->blocks = allocate(packet->n_blocks, sizeof *packet->blocks);
  uint64_t event_id = 0;
  size_t budget = size;
  for (uint32_t number = 0; number < packet->n_blocks; number++)
    if (!parse_production_block(packet, size, number, &budget, &event_id, error))
      return FAIL_IN(error, "block %u", number);
  if (event_id == END_OF_RUN_EVENT_ID) packet->n_events = 0;
  return true;
}

static bool parse_prototype_block(const Packet *packet, size_t size, PacketBlock *block,
                                  size_t start, size_t *budget, Error *error) {
  PrototypeBlock header;
  if (start + sizeof header > size) return FAIL(error, "it starts past the end of the packet");
  memcpy(&header, packet->bytes + start, sizeof header);
  const size_t block_size = sizeof header + tables_size(packet) + header.fragments_size;
  return check_event_count(packet, header.n_events, error) &&
         claim(start, block_size, size, budget, error) &&
         place_block(packet, block, start + sizeof header, start + block_size, error);
}

static bool parse_prototype(Packet *packet, size_t size, Error *error) {
  PrototypeHeader header;
  if (size < sizeof header) return FAIL(error, "it is shorter than its header");
  memcpy(&header, packet->bytes, sizeof header);
  const size_t versions = sizeof header + u16_table_size(header.n_blocks);
  const size_t offsets = versions + u16_table_size(header.n_blocks);
  const size_t blocks = offsets + (size_t)4 * header.n_blocks;
  if (header.n_blocks == 0) return FAIL(error, "it has no blocks");
  if (blocks > size) return FAIL(error, "it is shorter than its list of blocks");
  packet->n_blocks = header.n_blocks;
  packet->n_events = header.n_events;
  packet->blocks = allocate(packet->n_blocks, sizeof *packet->blocks);
  size_t budget = size;
  for (uint32_t number = 0; number < packet->n_blocks; number++) {
    PacketBlock *block = &packet->blocks[number];
    block->source = load_u16(packet->bytes + sizeof header + 2 * number);
    block->version = load_u16(packet->bytes + versions + 2 * number);
    const size_t start = blocks + load_u32(packet->bytes + offsets + 4 * number);
    if (!parse_prototype_block(packet, size, block, start, &budget, error))
      return FAIL_IN(error, "block %u", number);
  }
  return true;
}

/* An event must fit the record that it may be written as. The largest fragments together show that
 * for any real packet, without a sum for each event. */
static bool check_event_sizes(const Packet *packet, Error *error) {
  const PacketBlock *const end = packet->blocks + packet->n_blocks;
  size_t bound = 0;
  for (const PacketBlock *block = packet->blocks; block < end; block++)
    bound += BANK_HEADER_SIZE + pad_to_word(block->largest);
  for (uint32_t event = 0; bound > MAX_EVENT_SIZE && event < packet->n_events; event++) {
    size_t size = 0;
    for (const PacketBlock *block = packet->blocks; block < end; block++)
      size += BANK_HEADER_SIZE + pad_to_word(packet_fragment(packet, block, event, 0).size);
    if (size > MAX_EVENT_SIZE)
      return FAIL(error, "event %u has %zu bytes, above the limit of %zu", event, size,
                  MAX_EVENT_SIZE);
  }
  return true;
}

Packet *packet_open(const uint8_t *bytes, size_t size, PacketLayout layout, Error *error) {
  Packet *packet = allocate(1, sizeof *packet);
  packet->bytes = bytes;
  atomic_init(&packet->n_users, 1);
  if ((layout == PACKET_PRODUCTION ? parse_production : parse_prototype)(packet, size, error) &&
      check_event_sizes(packet, error))
    return packet;
  error_prefix(error, "malformed multi-event packet");
  packet_release(packet, NULL);
  return NULL;
}

bool packet_begin(Buffer *out, BlockPlan *const *blocks, size_t n_blocks, uint32_t n_events,
                  uint64_t event_id, Error *error) {
  enum { WORD_EXPONENT = 2 };
  const size_t before_fragments =
      sizeof(ProductionBlock) + tables_size(&(Packet){.n_events = n_events});
  size_t start = production_header_size(n_blocks), size = start;
  for (size_t b = 0; b < n_blocks; b++) size += before_fragments + blocks[b]->padded_size;
  if (n_events > MAX_PACKET_EVENTS || n_blocks > MAX_PACKET_BLOCKS || size > MAX_PACKET_SIZE)
    return FAIL(error, "%u events of %zu sources and %zu bytes do not fit one packet", n_events,
                n_blocks, size);
  if (event_id == END_OF_RUN_EVENT_ID) event_id = 0; /* or a reader would drop the events */
  uint8_t *bytes = memset(buffer_resize(out, size), 0, size),
          *offsets = bytes + start - 4 * n_blocks;
  const ProductionHeader header = {PACKET_MAGIC, n_blocks, size / 4};
  memcpy(bytes, &header, sizeof header);
  for (size_t b = 0; b < n_blocks; b++) {
    BlockPlan *plan = blocks[b];
    const ProductionBlock block = {BLOCK_MAGIC,  n_events,     before_fragments + plan->padded_size,
                                   event_id,     plan->source, WORD_EXPONENT,
                                   plan->version};
    memcpy(bytes + sizeof header + 2 * b, &plan->source, sizeof plan->source);
    memcpy(offsets + 4 * b, &(uint32_t){start / 4}, sizeof(uint32_t));
    memcpy(bytes + start, &block, sizeof block);
    plan->types = start + sizeof block;
    plan->sizes = plan->types + pad_to_word(n_events);
    plan->next_fragment = start + before_fragments;
    start += block.size;
  }
  return true;
}

void packet_add_fragment(Buffer *out, BlockPlan *block, uint32_t event, const Bank *bank) {
  out->data[block->types + event] = bank->type;
  memcpy(out->data + block->sizes + 2 * event, &bank->size, sizeof bank->size);
  memcpy(out->data + block->next_fragment, bank->payload, bank->size);
  block->next_fragment += pad_to_word(bank->size);
}

Packet *packet_share(Packet *packet) {
  atomic_fetch_add(&packet->n_users, 1);
  return packet;
}

void packet_release(Packet *packet, Buffer *spare) {
  if (!packet || atomic_fetch_sub(&packet->n_users, 1) != 1) return;
  if (spare && spare->capacity < packet->storage.capacity) {
    buffer_free(spare);
    *spare = packet->storage;
  } else {
    buffer_free(&packet->storage);
  }
  free(packet->blocks);
  free(packet);
}
