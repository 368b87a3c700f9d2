/* Fetches raw banks from the host's memory, and makes their table from the blocks of a packet. */
#include "stream/kernel.h"
#include "device/portable/bits.h"
#include "device/portable/lists.h"
#include "device/portable/lookup.h"
#include "stream/banks/launch.h"

/* Together they keep 256 KB on the way, which is more than PCIe 5 needs to be busy. */
enum { FETCH_BLOCKS = 64, FETCH_THREADS = 256 };

DEVICE void fetch_spans(const FetchArgs *a, Block *block) {
  const Span *spans = (const Span *)(a->list + 1);
  for (uint32_t s = block->event; s < a->list->count; s += FETCH_BLOCKS)
    block_copy(a->to + spans[s].to, a->list->input + spans[s].from, spans[s].size);
}
NAMED_KERNEL(stream_fetch, fetch_spans, FetchArgs, FETCH_THREADS, 0)

/* A block of threads takes a block of fragments. */
DEVICE void place_fragments(const ListingArgs *a, Block *block) {
  const FragmentBlock *own = &a->blocks[block->event];
  const int n = (int)a->n_events;
  int32_t *offsets = (int32_t *)a->offsets + (size_t)block->event * a->n_events;
  uint32_t next = own->data;
  FOR_LANES_TOGETHER(e, n) {
    const vuint size = (vuint)vload_raw_u16(a->bytes + own->sizes + 2 * (size_t)e, n - e);
    const vuint padded = (size + own->padding_mask) & ~own->padding_mask;
    vistore(offsets + e, (vint)block_sum_before(padded, &next), vfirst(n - e));
  }
}
NAMED_KERNEL(stream_place_fragments, place_fragments, ListingArgs, 128, 0)

DEVICE bool has_bank(const ListingArgs *a, int b, uint32_t event) {
  return b < (int)a->n_blocks && block_has_bank(a->bytes, &a->blocks[b], event);
}

DEVICE void list_fragments(const ListingArgs *a, Block *block) {
  const uint32_t event = block->event;
  RawBank *banks = a->banks + a->first[event];
  int count = 0;
  FOR_LANES_TOGETHER(b, a->n_blocks) {
    vint has = visplat(0);
    EACH_LANE(has, has_bank(a, b + lane, event));
    const Append at = block_append(vine(has, visplat(0)), &count);
    const vint places = places_of(at);
    FOR_EACH_LANE_OF(lane, at.keep) {
      const uint32_t offset = a->offsets[(size_t)(b + lane) * a->n_events + event];
      banks[LANE(places, lane)] = block_bank(a->bytes, &a->blocks[b + lane], event, offset);
    }
  }
}
NAMED_KERNEL(stream_list_fragments, list_fragments, ListingArgs, 128, 0)

#ifdef ROSSI_HOST
#include "stream/step.h"

void launch_fetch(Step *step, FetchArgs *args) {
  const uint32_t n_events = step_events(step);
  step->launch.n_events = FETCH_BLOCKS;
  LAUNCH(step, fetch_spans, args);
  step->launch.n_events = n_events;
}

void launch_listing(Step *step, ListingArgs *args) {
  if (!args->n_blocks) return;
  step->launch.n_events = args->n_blocks;
  LAUNCH(step, place_fragments, args);
  step->launch.n_events = args->n_events;
  LAUNCH(step, list_fragments, args);
}
#endif
