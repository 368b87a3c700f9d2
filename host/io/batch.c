#include "host/io/batch_layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

Batch *batch_create(void) {
  Batch *batch = allocate(1, sizeof *batch);
  batch_clear(batch);
  return batch;
}

void batch_destroy(Batch *batch) {
  if (!batch) return;
  packet_release(batch->packet, NULL);
  Buffer *buffers[] = {&batch->stored,         &batch->expanded, &batch->events,
                       &batch->block_offsets,  &batch->names,    &batch->damage,
                       &batch->damage_offsets, &batch->scratch};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
  free(batch);
}

void batch_clear(Batch *batch) {
  packet_release(batch->packet, NULL);
  batch->packet = NULL;
  batch->bytes = NULL;
  batch->lender = (Pinnable){0};
  batch->run = batch->tck = 0;
  batch->has_run = batch->has_tck = false;
  batch->unpacked = true;
  batch->expanded.size = batch->events.size = batch->names.size = 0;
  batch->damage.size = batch->damage_offsets.size = 0;
}

uint32_t batch_size(const Batch *batch) { return batch->events.size / sizeof(Event); }

uint32_t batch_run(const Batch *batch) { return batch->run; }

bool batch_has_run(const Batch *batch) { return batch->has_run; }

uint32_t batch_tck(const Batch *batch) { return batch->tck; }

void batch_set_lender(Batch *batch, Pinnable lender) { batch->lender = lender; }

Pinnable batch_memory(Batch *batch) {
  const Pinnable owners[] = {
      buffer_pinnable(batch->packet ? &batch->packet->storage : &batch->stored),
      buffer_pinnable(&batch->expanded), batch->lender};
  for (size_t i = 0; i < COUNT_OF(owners); i++)
    if ((uintptr_t)batch->bytes - (uintptr_t)owners[i].start < owners[i].size) return owners[i];
  return (Pinnable){0};
}

void batch_swap(Batch *one, Batch *other) {
  const Batch held = *one;
  *one = *other;
  *other = held;
}

static const char *file_of(const Batch *batch, Origin origin) {
  return (const char *)batch->names.data + origin.file;
}

const char *batch_event_file(const Batch *batch, uint32_t event) {
  return file_of(batch, batch_events(batch)[event].origin);
}

Origin batch_origin(Batch *batch, const char *file, uint64_t byte) {
  Origin origin = {byte, batch->last_name, NOT_IN_PACKET};
  if (batch->names.size == 0 || strcmp(file, file_of(batch, origin)) != 0) {
    origin.file = batch->last_name = batch->names.size;
    buffer_append(&batch->names, file, strlen(file) + 1);
  }
  return origin;
}

static void describe(const Batch *batch, Origin origin, Buffer *text) {
  buffer_printf(text, "%s, byte %" PRIu64, file_of(batch, origin), origin.byte);
  if (origin.event_in_packet != NOT_IN_PACKET)
    buffer_printf(text, ", event %u of the packet", origin.event_in_packet);
}

void batch_describe_event(const Batch *batch, uint32_t event, char *text, size_t size) {
  Buffer description = {0};
  describe(batch, batch_events(batch)[event].origin, &description);
  snprintf(text, size, "%s", (const char *)description.data);
  buffer_free(&description);
}

void batch_add_damage(Batch *batch, Origin origin, const char *cause) {
  buffer_append(&batch->damage_offsets, &batch->damage.size, sizeof(size_t));
  describe(batch, origin, &batch->damage);
  buffer_printf(&batch->damage, ": %s", cause);
  batch->damage.size++; /* keeps the NUL */
}

void batch_report(Batch *batch, uint32_t event, const char *cause) {
  batch_add_damage(batch, batch_events(batch)[event].origin, cause);
}

uint32_t batch_damage_count(const Batch *batch) {
  return batch->damage_offsets.size / sizeof(size_t);
}

const char *batch_damage(const Batch *batch, uint32_t index) {
  return (const char *)batch->damage.data + ((const size_t *)batch->damage_offsets.data)[index];
}

static void visit_fragments(const Batch *batch, uint32_t event, BankVisitor *visit, void *context) {
  for (uint32_t b = 0; b < batch->packet->n_blocks; b++) {
    const RawBank fragment = batch_fragment(batch, b, event);
    const Bank bank = bank_at(batch->bytes, &fragment);
    if (!fragment_is_filler(&fragment) && !visit(&bank, context)) return;
  }
}

bool batch_visit_banks(const Batch *batch, uint32_t event, BankVisitor *visit, void *context) {
  if (batch->packet) {
    visit_fragments(batch, event, visit, context);
    return true;
  }
  const Event *body = &batch_events(batch)[event];
  size_t offset = 0;
  for (Bank bank; bank_next(batch->bytes + body->offset, body->size, &offset, &bank);)
    if (!visit(&bank, context)) return true;
  return offset == body->size;
}

size_t batch_event_size(const Batch *batch, uint32_t event) {
  return batch_events(batch)[event].size;
}

void batch_append_banks(const Batch *batch, uint32_t event, Buffer *out) {
  const Event *body = &batch_events(batch)[event];
  if (batch->packet)
    append_fragments(batch, event, out);
  else
    buffer_append(out, batch->bytes + body->offset, body->size);
}

void batch_copy_event(Batch *to, const Batch *from, uint32_t event) {
  const Origin origin = batch_events(from)[event].origin;
  Event copy = {.offset = to->expanded.size,
                .origin = batch_origin(to, file_of(from, origin), origin.byte)};
  copy.origin.event_in_packet = origin.event_in_packet;
  buffer_reserve(&to->expanded, 0);
  batch_append_banks(from, event, &to->expanded);
  copy.size = to->expanded.size - copy.offset;
  buffer_append(&to->events, &copy, sizeof copy);
  to->bytes = to->expanded.data;
  if (!to->has_run) to->run = from->run;
  to->has_run |= from->has_run;
}
