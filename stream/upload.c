/* Banks of one kind lie together in the input: within an event in MDF, and for each source over the
 * events in a MEP. Such a span is copied whole, with the few bytes between its banks. */
#include "stream/upload.h"

/* A bank header with its padding, or a fragment's padding. */
enum { MAX_GAP = 64, CACHE_LINE = 64, PREFETCHED_SPANS = 2, PREFETCHED_BYTES = 1024 };

typedef struct {
  uint32_t start, end; /* in the input */
} Span;

Uploader uploader_create(const Sequence *sequence) {
  Uploader uploader = {.wanted = sequence_banks(sequence)};
  for (int kind = 0; kind < RAW_KINDS; kind++)
    uploader.preferred[kind] = sequence_preferred_banks(sequence, kind);
  return uploader;
}

void uploader_free(Uploader *uploader) {
  buffer_free(&uploader->table);
  buffer_free(&uploader->spans);
}

static size_t whole_words(size_t size) { return (size + 3) & ~(size_t)3; }

static bool has_any(const Events *events, uint32_t kinds, uint32_t event) {
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (kinds >> kind & 1 && events->raw[kind].first[event + 1] > events->raw[kind].first[event])
      return true;
  return false;
}

/* Fills the table with `first`, then the banks that are needed. Returns their number. */
static uint32_t list_banks(Uploader *uploader, const Events *events, RawKind kind) {
  const RawBanks raw = events->raw[kind];
  Buffer *table = &uploader->table;
  table->size = 0;
  buffer_extend(table, (events->n_events + 1) * sizeof(uint32_t));
  uint32_t count = 0;
  for (uint32_t e = 0; e <= events->n_events; e++) {
    ((uint32_t *)table->data)[e] = count;
    if (e == events->n_events || has_any(events, uploader->preferred[kind], e)) continue;
    const uint32_t own = raw.first[e + 1] - raw.first[e];
    if (own) buffer_append(table, raw.banks + raw.first[e], own * sizeof(RawBank));
    count += own;
  }
  return count;
}

static bool follows(uint32_t end, const RawBank *bank) { return bank->offset - end <= MAX_GAP; }

/* The distance in the table from a bank to its neighbour in the input: in a MEP, a whole event. */
static uint32_t neighbour_stride(const RawBank *banks, uint32_t count, uint32_t in_first_event) {
  const bool by_source = in_first_event && in_first_event < count &&
                         follows(banks[0].offset + banks[0].size, &banks[in_first_event]);
  return by_source ? in_first_event : 1;
}

/* Lists the spans, and turns the banks' offsets into those after packing. Each span starts on a
 * word. Any stride gives a right result. The first is at `packed`; returns where the last ends. */
static size_t find_spans(Buffer *spans, RawBank *banks, uint32_t count, uint32_t stride,
                         size_t packed) {
  spans->size = 0;
  if (!count) return packed;
  Span span = {banks[0].offset, banks[0].offset};
  for (uint32_t column = 0; column < stride; column++)
    for (uint32_t b = column; b < count; b += stride) {
      if (!follows(span.end, &banks[b])) {
        buffer_append(spans, &span, sizeof span);
        packed += whole_words(span.end - span.start);
        span.start = banks[b].offset;
      }
      span.end = banks[b].offset + banks[b].size;
      banks[b].offset += (uint32_t)packed - span.start;
    }
  buffer_append(spans, &span, sizeof span);
  return packed + whole_words(span.end - span.start);
}

static void put_spans(uint8_t *to, const uint8_t *bytes, const Span *spans, size_t count) {
  for (size_t s = 0; s < count; s++) {
    if (s + PREFETCHED_SPANS < count) {
      const Span ahead = spans[s + PREFETCHED_SPANS];
      for (uint32_t at = 0; at < ahead.end - ahead.start && at < PREFETCHED_BYTES; at += CACHE_LINE)
        __builtin_prefetch(bytes + ahead.start + at);
    }
    const size_t size = spans[s].end - spans[s].start;
    memcpy(to, bytes + spans[s].start, size);
    to += whole_words(size);
  }
}

/* The buffer holds `first`, then the bank table, then the spans. It is filled in pinned memory and
 * sent to its full capacity, so that the copy is the same for every batch. */
static RawBanks pack(Uploader *uploader, Step *step, const Events *events, RawKind kind) {
  const uint32_t count = list_banks(uploader, events, kind);
  const Buffer *table = &uploader->table;
  const size_t banks_at = (events->n_events + 1) * sizeof(uint32_t);
  RawBank *banks = (RawBank *)(table->data + banks_at);
  const uint32_t stride = neighbour_stride(banks, count, ((uint32_t *)table->data)[1]);
  const size_t size = find_spans(&uploader->spans, banks, count, stride, table->size);
  if (size > INT32_MAX && step->status == STEP_OK) step->status = STEP_POOL_FULL;
  if (step->status != STEP_OK) return (RawBanks){0};
  const size_t room = capacity_for_banks(step->capacities, kind, (uint32_t)size, events->n_events);
  Backend *backend = step->backend;
  uint8_t *packed = step_take(step, room), *staged = packed ? backend->stage(backend, room) : NULL;
  if (staged) {
    memcpy(staged, table->data, table->size);
    put_spans(staged + table->size, events->raw[kind].bytes, (Span *)uploader->spans.data,
              uploader->spans.size / sizeof(Span));
    backend->upload(backend, packed, staged, room);
  }
  if (!packed) return (RawBanks){0};
  return (RawBanks){packed, (const RawBank *)(packed + banks_at), (const uint32_t *)packed};
}

void upload_events(Uploader *uploader, Step *step, const Events *events, RawBanks raw[RAW_KINDS]) {
  const bool in_place = step->backend->host_memory;
  const uint32_t n = events->n_events;
  step->launch.flags = step_upload(step, events->flags, n * sizeof *events->flags);
  if (uploader->wanted) step->launch.faults = step_take_zeroed(step, n * sizeof(BankFaults));
  step->launch.odin = step_show(step, events->odin, n * sizeof(Odin));
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (uploader->wanted >> kind & 1)
      raw[kind] = in_place ? events->raw[kind] : pack(uploader, step, events, kind);
}
