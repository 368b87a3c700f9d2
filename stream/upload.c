#include "stream/upload.h"

static void *upload(Step *step, const void *data, size_t size) {
  void *copy = step_take(step, size);
  if (copy) step->backend->upload(step->backend, copy, data, size);
  return copy;
}

/* The buffer holds `first`, then the bank table, then the payloads, each aligned to a word. */
static RawBanks pack(Step *step, RawBanks raw, uint32_t n_events, Buffer *staging) {
  const RawBank *banks = raw.banks + raw.first[0];
  const size_t n_banks = raw.first[n_events] - raw.first[0];
  const size_t table_at = (n_events + 1) * sizeof(uint32_t);
  size_t size = table_at + n_banks * sizeof(RawBank);
  staging->size = 0;
  buffer_extend(staging, size);
  for (uint32_t e = 0; e <= n_events; e++)
    ((uint32_t *)staging->data)[e] = raw.first[e] - raw.first[0];
  for (size_t b = 0; b < n_banks; b++) {
    RawBank bank = banks[b];
    const size_t padded = (bank.size + 3u) & ~3u;
    memcpy(buffer_extend(staging, padded), raw.bytes + bank.offset, bank.size);
    bank.offset = (uint32_t)size;
    ((RawBank *)(staging->data + table_at))[b] = bank;
    size += padded;
  }
  const uint8_t *packed = upload(step, staging->data, size);
  if (!packed) return (RawBanks){0};
  return (RawBanks){packed, (const RawBank *)(packed + table_at), (const uint32_t *)packed};
}

void upload_events(Step *step, const Events *events, uint32_t wanted, Buffer *staging,
                   RawBanks raw[RAW_KINDS]) {
  const bool in_place = step->backend->host_memory;
  const uint32_t n = events->n_events;
  step->launch.flags = upload(step, events->flags, n * sizeof *events->flags);
  step->launch.odin = in_place ? events->odin : upload(step, events->odin, n * sizeof(Odin));
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (wanted >> kind & 1)
      raw[kind] = in_place ? events->raw[kind] : pack(step, events->raw[kind], n, staging);
}
