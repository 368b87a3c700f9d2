#include "stream/banks/spans.h"

enum {
  MAX_GAP = 64,        /* a bank's or a block's header, with padding */
  MAX_SPAN = 64 << 10, /* so that a GPU's blocks share a long run of banks */
  COPY_ALIGNMENT = 16, /* a span keeps its place within so many bytes, for the widest loads */
  CACHE_LINE = 64,
  PREFETCHED_SPANS = 2,
  PREFETCHED_BYTES = 1024,
};

void spans_open(Spans *spans, const uint8_t *input) {
  spans->input = input;
  spans->list.size = spans->size = spans->start = spans->end = 0;
}

void spans_close(Spans *spans) {
  for (uint32_t size; spans->start < spans->end; spans->start += size, spans->size += size) {
    size = spans->end - spans->start < MAX_SPAN ? spans->end - spans->start : MAX_SPAN;
    *(Span *)buffer_extend(&spans->list, sizeof(Span)) =
        (Span){spans->start, (uint32_t)spans->size, size};
  }
}

uint32_t spans_add(Spans *spans, uint32_t start, uint32_t size) {
  if (spans->start == spans->end || start < spans->end || start - spans->end > MAX_GAP) {
    spans_close(spans);
    spans->size += ((uintptr_t)spans->input + start - spans->size) % COPY_ALIGNMENT;
    spans->start = start;
  }
  spans->end = start + size;
  return (uint32_t)spans->size + (start - spans->start);
}

void spans_copy(const Spans *spans, uint8_t *to) {
  const Span *list = (const Span *)spans->list.data;
  const size_t count = spans->list.size / sizeof *list;
  for (size_t s = 0; s < count; s++) {
    const Span ahead = s + PREFETCHED_SPANS < count ? list[s + PREFETCHED_SPANS] : (Span){0};
    for (uint32_t at = 0; at < ahead.size && at < PREFETCHED_BYTES; at += CACHE_LINE)
      __builtin_prefetch(spans->input + ahead.from + at);
    memcpy(to + list[s].to, spans->input + list[s].from, list[s].size);
  }
}
