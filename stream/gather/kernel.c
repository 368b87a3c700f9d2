/* Copies out the candidates of lines. The grid's "events" are requests. */
#include "stream/kernel.h"
#include "stream/gather/launch.h"

/* Returns their number, and lists them if `list` is given. */
DEVICE int find_chosen(const CandidateRequest *request, int32_t *list) {
  const uint32_t first = request->offsets[request->event];
  const int rows = (int)(request->offsets[request->event + 1] - first);
  int count = 0;
  FOR_LANES_TOGETHER(row, rows) {
    const vint chosen = vload_u8(request->chosen + first + row, vfirst(rows - row));
    const Append at = block_append(vine(chosen, visplat(0)), &count);
    if (list) viappend(list, viota(row), at);
  }
  return count;
}

DEVICE void count_candidates(const GatherArgs *a, Block *block) {
  const int count = find_chosen(&a->requests[block->event], NULL);
  if (thread_index() == 0) a->words[block->event] = (uint32_t)count;
}
NAMED_KERNEL(stream_count_candidates, count_candidates, GatherArgs, 64, 0)

DEVICE void copy_candidates(const GatherArgs *a, Block *block) {
  const CandidateRequest request = a->requests[block->event];
  if (request.first_word == NO_WORD) return;
  uint32_t *words = a->words + request.first_word;
  find_chosen(&request, (int32_t *)words);
  for (uint32_t f = request.first_field; f < request.end_field; f++) {
    const BoundField field = a->fields[f];
    block_sync();
    FOR_ITEMS(i, request.count * field.layout.width)
      fetch_word(&field, request.event, words, request.count, (uint32_t)i);
  }
}
NAMED_KERNEL(stream_copy_candidates, copy_candidates, GatherArgs, 64, 0)

#ifdef ROSSI_HOST
void launch_candidate_counts(Step *step, GatherArgs *args) { LAUNCH(step, count_candidates, args); }
void launch_candidate_copies(Step *step, GatherArgs *args) { LAUNCH(step, copy_candidates, args); }
#endif
