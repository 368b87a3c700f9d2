/* Plans which parts of the input go to a GPU, and where they land. Banks of one kind lie together
 * there: within an event in MDF, and for each source over the events in a MEP. Such a span is
 * copied whole, with the few bytes between its banks. */
#pragma once

#include "base/buffer.h"
#include "stream/banks/launch.h"

typedef struct {
  const uint8_t *input;
  Buffer list;         /* Span */
  uint32_t start, end; /* in the input, of the span that may still grow */
  size_t size;         /* where that lands; after spans_close(), where they all end */
} Spans;

void spans_open(Spans *spans, const uint8_t *input);

/* Returns where these bytes of the input land. */
uint32_t spans_add(Spans *spans, uint32_t start, uint32_t size);

void spans_close(Spans *spans);

/* Does on the host what the fetching kernel does. */
void spans_copy(const Spans *spans, uint8_t *to);
