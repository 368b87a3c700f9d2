#include "host/io/repack.h"

#include "host/io/batch_layout.h"
#include "host/io/output.h"

#include <stdlib.h>

static void begin(Repacked *out, uint32_t n_events) {
  out->size = out->storage.size = 0;
  out->n_events = n_events;
}

static void finish(Repacked *out) {
  out->bytes = out->storage.data;
  out->size = out->storage.size;
}

static void begin_with_sound_events(Repacked *out, Batch *batch) {
  batch_unpack(batch);
  batch_index(batch, 0, batch_size(batch), 0, &out->index);
  begin(out, out->index.n_events);
}

/* They are copied only if there was damage between them. */
static void take_stored_records(Repacked *out, const Batch *batch) {
  const Event *records = batch_events(batch), *last = records + batch_size(batch) - 1;
  begin(out, batch_size(batch));
  for (const Event *record = records; record <= last; record++) out->size += record->size;
  out->bytes = batch->bytes + records->offset;
  if (records->offset + out->size == last->offset + last->size) return;
  for (const Event *record = records; record <= last; record++)
    buffer_append(&out->storage, batch->bytes + record->offset, record->size);
  finish(out);
}

void repack_as_records(Repacked *out, Batch *batch) {
  const bool is_stored = !batch->unpacked && !batch->packet;
  if (is_stored) batch_verify_checksums(batch);
  if (is_stored && batch_size(batch)) {
    take_stored_records(out, batch);
    return;
  }
  begin_with_sound_events(out, batch);
  for (uint32_t e = 0; e < out->n_events; e++) {
    const size_t record = record_begin(&out->storage, &out->index.odin[e], NULL);
    batch_append_banks(batch, out->index.position[e], &out->storage);
    record_finish(&out->storage, record);
  }
  finish(out);
}

/* A packet has one order of blocks for all its events. Each bank goes to the first block of its
 * source after that of the bank before it, and a block is inserted where there is none. */
typedef struct Block {
  BlockPlan plan;
  uint8_t type;
  struct Block *next;
} Block;

typedef struct {
  Block head, *cursor;
  size_t n_blocks;
  Buffer block_of_bank; /* Block *, for all banks of all events */
  size_t n_filled;      /* of those */
  Buffer *packet;
  uint32_t event;
} Packing;

static bool plan_bank(const Bank *bank, void *context) {
  Packing *packing = context;
  Block *block = packing->cursor->next;
  while (block && (block->plan.source != bank->source || block->type != bank->type ||
                   block->plan.version != bank->version))
    block = block->next;
  if (!block) {
    block = allocate(1, sizeof *block);
    *block = (Block){
        {.source = bank->source, .version = bank->version}, bank->type, packing->cursor->next};
    packing->cursor->next = block;
    packing->n_blocks++;
  }
  block->plan.padded_size += pad_to_word(bank->size);
  buffer_append(&packing->block_of_bank, &block, sizeof(Block *));
  packing->cursor = block;
  return packing->n_blocks <= MAX_PACKET_BLOCKS;
}

static bool fill_bank(const Bank *bank, void *context) {
  Packing *packing = context;
  Block *block = ((Block **)packing->block_of_bank.data)[packing->n_filled++];
  packet_add_fragment(packing->packet, &block->plan, packing->event, bank);
  return true;
}

bool repack_as_packet(Repacked *out, Batch *batch, Error *error) {
  begin_with_sound_events(out, batch);
  if (!out->n_events) return true;
  Packing packing = {.packet = &out->storage};
  for (uint32_t e = 0; e < out->n_events && packing.n_blocks <= MAX_PACKET_BLOCKS; e++) {
    packing.cursor = &packing.head;
    batch_visit_banks(batch, out->index.position[e], plan_bank, &packing);
  }
  if (!packing.n_blocks) { /* events without banks: a packet needs a block, if only of fillers */
    packing.head.next = allocate(1, sizeof(Block));
    packing.n_blocks = 1;
  }
  BlockPlan **plans = allocate(packing.n_blocks, sizeof(BlockPlan *)), **plan = plans;
  for (Block *block = packing.head.next; block; block = block->next) *plan++ = &block->plan;
  const bool fits = packet_begin(&out->storage, plans, packing.n_blocks, out->n_events,
                                 out->index.odin[0].event_number, error);
  for (; fits && packing.event < out->n_events; packing.event++)
    batch_visit_banks(batch, out->index.position[packing.event], fill_bank, &packing);
  for (size_t b = 0; b < packing.n_blocks; b++) free(plans[b]); /* each starts its Block */
  free(plans);
  buffer_free(&packing.block_of_bank);
  finish(out);
  return fits;
}

void repacked_free(Repacked *out) {
  buffer_free(&out->storage);
  bank_index_free(&out->index);
}
