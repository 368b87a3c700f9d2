/* Copies out the candidates of the lines that have accepted an event. */
#include "stream/kernel.h"
#include "stream/gather/launch.h"

/* Returns their number, and lists them if `list` is given. */
DEVICE int find_chosen(const FetchedLine *line, uint32_t event, int32_t *list) {
  const uint32_t first = line->offsets[event];
  const int rows = (int)(line->offsets[event + 1] - first);
  int count = 0;
  FOR_LANES_TOGETHER(row, rows) {
    const vint chosen = vload_u8(line->chosen + first + row, vfirst(rows - row));
    const Append at = block_append(vine(chosen, visplat(0)), &count);
    if (list) viappend(list, viota(row), at);
  }
  return count;
}

DEVICE bool has_accepted(const GatherArgs *a, const FetchedLine *line, size_t event) {
  return a->candidates[event * a->n_lines + line->line];
}

typedef struct {
  uint32_t head, body; /* in words */
} Parts;

/* Measures an event's words, and writes their head if `words` is given. */
DEVICE Parts survey_lines(const GatherArgs *a, uint32_t event, uint32_t *words) {
  const bool writes = words && thread_index() == 0;
  uint32_t n = 0;
  uint64_t body = 0;
  for (const FetchedLine *line = a->lines; line < a->lines + a->n_fetched; line++) {
    if (!has_accepted(a, line, event)) continue;
    const uint32_t count = (uint32_t)find_chosen(line, event, NULL);
    if (writes) words[1 + 2 * n] = line->line, words[2 + 2 * n] = count;
    body += (uint64_t)count * line->width;
    n++;
  }
  if (writes) words[0] = n;
  const Parts parts = {1 + 2 * n, body <= MAX_GATHERED_WORDS ? (uint32_t)body : 0};
  return parts;
}

DEVICE void count_candidates(const GatherArgs *a, Block *block) {
  const Parts parts = survey_lines(a, block->event, NULL);
  if (thread_index() == 0) a->words.counts[block->event] = parts.head + parts.body;
}
NAMED_KERNEL(stream_count_candidates, count_candidates, GatherArgs, 64, 0)

DEVICE void copy_candidates(const GatherArgs *a, Block *block) {
  uint32_t *words = OF_EVENT(CandidateWords, a->words, block->event).word;
  const Parts parts = survey_lines(a, block->event, words);
  if (parts.body == 0) return;
  words += parts.head;
  for (const FetchedLine *line = a->lines; line < a->lines + a->n_fetched; line++) {
    if (!has_accepted(a, line, block->event)) continue;
    const uint32_t count = (uint32_t)find_chosen(line, block->event, (int32_t *)words);
    for (uint32_t f = line->first_field; f < line->end_field; f++) {
      const BoundField field = a->fields[f];
      block_sync();
      FOR_ITEMS(i, count * field.layout.width)
        fetch_word(&field, block->event, words, count, (uint32_t)i);
    }
    words += (size_t)count * line->width;
  }
}
NAMED_KERNEL(stream_copy_candidates, copy_candidates, GatherArgs, 64, 0)

#ifdef ROSSI_HOST
void launch_candidate_counts(Step *step, GatherArgs *args) { LAUNCH(step, count_candidates, args); }
void launch_candidate_copies(Step *step, GatherArgs *args) { LAUNCH(step, copy_candidates, args); }
#endif
