#include "stream/upload.h"

/* Writes a device buffer from start to end, straight into the back end's pinned memory. Each piece
 * is sent as it fills, so the copy to the card overlaps the packing. */
typedef struct {
  Backend *backend;
  uint8_t *device, *piece;
  size_t used;
} Packer;

static void flush(Packer *packer) {
  packer->backend->upload(packer->backend, packer->device, packer->piece, packer->used);
  packer->device += packer->used;
  packer->used = 0;
}

static void put(Packer *packer, const void *bytes, size_t size, size_t padding) {
  if (packer->used + size + padding > STAGE_SIZE) flush(packer);
  if (packer->used == 0) packer->piece = packer->backend->stage(packer->backend);
  memcpy(packer->piece + packer->used, bytes, size);
  packer->used += size + padding;
}

static size_t padding_of(const RawBank *bank) { return -(size_t)bank->size % sizeof(uint32_t); }

/* The buffer holds `first`, then the bank table, then the payloads, each aligned to a word. */
static RawBanks pack(Step *step, RawBanks raw, uint32_t n_events) {
  const RawBank *banks = raw.banks + raw.first[0], *end = raw.banks + raw.first[n_events];
  const size_t table_at = (n_events + 1) * sizeof(uint32_t);
  const size_t payloads_at = table_at + (size_t)(end - banks) * sizeof *banks;
  size_t size = payloads_at;
  for (const RawBank *bank = banks; bank < end; bank++) size += bank->size + padding_of(bank);
  uint8_t *packed = step_take(step, size);
  if (!packed) return (RawBanks){0};

  Packer packer = {step->backend, packed, NULL, 0};
  for (uint32_t e = 0; e <= n_events; e++)
    put(&packer, &(uint32_t){raw.first[e] - raw.first[0]}, sizeof(uint32_t), 0);
  size_t offset = 0;
  for (const RawBank *bank = banks; bank < end; bank++) {
    RawBank moved = *bank;
    moved.offset = (uint32_t)offset;
    put(&packer, &moved, sizeof moved, 0);
    offset += bank->size + padding_of(bank);
  }
  for (const RawBank *bank = banks; bank < end; bank++)
    put(&packer, raw.bytes + bank->offset, bank->size, padding_of(bank));
  flush(&packer);
  return (RawBanks){packed + payloads_at, (const RawBank *)(packed + table_at),
                    (const uint32_t *)packed};
}

static void *upload(Step *step, const void *data, size_t size) {
  void *copy = step_take(step, size);
  if (copy) step->backend->upload(step->backend, copy, data, size);
  return copy;
}

void upload_events(Step *step, const Events *events, uint32_t wanted, RawBanks raw[RAW_KINDS]) {
  const bool in_place = step->backend->host_memory;
  const uint32_t n = events->n_events;
  step->launch.flags = upload(step, events->flags, n * sizeof *events->flags);
  step->launch.odin = in_place ? events->odin : upload(step, events->odin, n * sizeof(Odin));
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (wanted >> kind & 1)
      raw[kind] = in_place ? events->raw[kind] : pack(step, events->raw[kind], n);
}
