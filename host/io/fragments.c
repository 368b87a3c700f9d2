/* Finds a batch's fragments in its packet. A packet is read down its blocks, where sizes lie side
 * by side, and only each STRIP-th event's offsets are kept. So a fragment costs next to nothing
 * until its event is asked for. */
#include "host/io/batch_layout.h"

static uint32_t first_in_packet(const Batch *batch) {
  return batch_events(batch)[0].origin.event_in_packet;
}

/* Adds a strip of a block's fragments to the sizes of their events, and returns the bytes that they
 * take in the block. Its length is fixed, for the compiler to use vectors. */
static uint32_t measure_strip(const uint8_t *types, const uint8_t *sizes, uint32_t padding_mask,
                              uint32_t *restrict event_sizes) {
  uint32_t span = 0;
  for (size_t e = 0; e < STRIP; e++) {
    const uint32_t size = load_u16(sizes + 2 * e), as_bank = BANK_HEADER_SIZE + ((size + 3) & ~3U);
    event_sizes[e] += size | types[e] ? as_bank : 0; /* a filler is no bank */
    span += (size + padding_mask) & ~padding_mask;
  }
  return span;
}

static void measure_block(const Batch *batch, uint32_t b, uint32_t *offsets,
                          uint32_t *event_sizes) {
  const PacketBlock block = batch->packet->blocks[b];
  const size_t count = batch_size(batch), n_blocks = batch->packet->n_blocks;
  const uint8_t *types = batch->bytes + block.types + first_in_packet(batch);
  const uint8_t *sizes = batch->bytes + block.sizes + 2 * (size_t)first_in_packet(batch);
  uint32_t offset = offsets[b];
  size_t e = 0;
  for (; e + STRIP <= count; e += STRIP) {
    offset += measure_strip(types + e, sizes + 2 * e, block.padding_mask, event_sizes + e);
    offsets[(e / STRIP + 1) * n_blocks + b] = offset;
  }
  uint8_t last_types[STRIP] = {0}, last_sizes[2 * STRIP] = {0};
  memcpy(last_types, types + e, count - e);
  memcpy(last_sizes, sizes + 2 * e, 2 * (count - e));
  measure_strip(last_types, last_sizes, block.padding_mask, event_sizes + e);
}

void measure_fragments(Batch *batch) {
  const size_t count = batch_size(batch), n_blocks = batch->packet->n_blocks;
  buffer_extend(&batch->block_offsets, count / STRIP * n_blocks * sizeof(uint32_t));
  const size_t sizes_size = (count + STRIP) * sizeof(uint32_t);
  uint32_t *event_sizes = memset(buffer_resize(&batch->scratch, sizes_size), 0, sizes_size);
  for (uint32_t b = 0; b < n_blocks; b++)
    measure_block(batch, b, (uint32_t *)batch->block_offsets.data, event_sizes);
  for (size_t e = 0; e < count; e++) batch_events(batch)[e].size = event_sizes[e];
}

uint32_t fragment_offset(const Batch *batch, uint32_t b, uint32_t event) {
  const Packet *packet = batch->packet;
  const uint32_t strip = event / STRIP;
  return ((const uint32_t *)batch->block_offsets.data)[(size_t)strip * packet->n_blocks + b] +
         (uint32_t)packet_span(packet, &packet->blocks[b], first_in_packet(batch) + strip * STRIP,
                               event % STRIP);
}

RawBank batch_fragment(const Batch *batch, uint32_t b, uint32_t event) {
  return packet_fragment(batch->packet, &batch->packet->blocks[b], first_in_packet(batch) + event,
                         fragment_offset(batch, b, event));
}

static void prefetch_entries(const Batch *batch, uint32_t b, uint32_t event) {
  const PacketBlock *block = &batch->packet->blocks[b];
  __builtin_prefetch(batch->bytes + block->types + first_in_packet(batch) + event);
  __builtin_prefetch(batch->bytes + block->sizes + 2 * (size_t)(first_in_packet(batch) + event));
}

/* An event's fragments lie far apart, and so do their types and sizes. Each is asked for AHEAD
 * blocks before it is needed, or every one would wait for memory three times. */
void append_fragments(const Batch *batch, uint32_t event, Buffer *out) {
  enum { AHEAD = 8, CACHE_LINE = 64, PREFETCHED_BYTES = 256 };
  const uint32_t n_blocks = batch->packet->n_blocks;
  RawBank coming[AHEAD];
  for (uint32_t b = 0; b < n_blocks + AHEAD; b++) {
    RawBank *fragment = &coming[b % AHEAD];
    if (b >= AHEAD && !fragment_is_filler(fragment)) {
      const Bank bank = bank_at(batch->bytes, fragment);
      bank_append(out, &bank);
    }
    if (b + AHEAD < n_blocks) prefetch_entries(batch, b + AHEAD, event);
    if (b >= n_blocks) continue;
    *fragment = batch_fragment(batch, b, event);
    for (uint32_t at = 0; at < fragment->size + CACHE_LINE - 1U && at < PREFETCHED_BYTES;
         at += CACHE_LINE)
      __builtin_prefetch(batch->bytes + fragment->offset + at);
  }
}

void tabulate_fragments(const Batch *batch, uint32_t first, uint32_t count, RawBank *table) {
  const Packet *packet = batch->packet;
  const size_t n_blocks = packet->n_blocks;
  const uint32_t start = first_in_packet(batch) + first;
  for (uint32_t b = 0; b < n_blocks; b++) {
    const PacketBlock block = packet->blocks[b];
    uint32_t offset = fragment_offset(batch, b, first);
    for (uint32_t e = 0; e < count; e++) {
      const RawBank fragment = packet_fragment(packet, &block, start + e, offset);
      table[e * n_blocks + b] = fragment;
      offset += packet_padded(&block, fragment.size);
    }
  }
}

FragmentBlock cut_fragments(const Batch *batch, uint32_t b, uint32_t first, uint32_t count) {
  const PacketBlock *block = &batch->packet->blocks[b];
  const uint32_t start = first_in_packet(batch) + first, data = fragment_offset(batch, b, first);
  return (FragmentBlock){.types = block->types + start,
                         .sizes = block->sizes + 2 * start,
                         .data = data,
                         .size = fragment_offset(batch, b, first + count) - data,
                         .padding_mask = block->padding_mask,
                         .source = block->source,
                         .version = block->version};
}
