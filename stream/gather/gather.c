#include "stream/gather/gather.h"

#include "stream/step.h"

static uint32_t count_requests(const Gathered *gathered) {
  return (uint32_t)(gathered->requests.size / sizeof(CandidateRequest));
}

void gather_nothing(Gathered *gathered, uint32_t n_events) {
  const size_t size = (n_events + 1) * sizeof(uint32_t);
  memset(buffer_resize(&gathered->first_request, size), 0, size);
  gathered->requests.size = gathered->fields.size = gathered->bound_shapes.size = 0;
}

/* Returns where the shape's fields after OWN_ROW start. Lines that share a table share them. */
static uint32_t bind_once(Gathered *gathered, const Shape *shape, const Table *on_device) {
  typedef struct {
    const Shape *shape;
    size_t first_field;
  } BoundShape;
  const BoundShape *known = (const BoundShape *)gathered->bound_shapes.data;
  for (size_t s = 0; s < gathered->bound_shapes.size / sizeof *known; s++)
    if (known[s].shape == shape) return (uint32_t)known[s].first_field;
  const BoundShape bound = {shape, gathered->fields.size / sizeof(BoundField)};
  buffer_append(&gathered->bound_shapes, &bound, sizeof bound);
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++)
    *(BoundField *)buffer_extend(&gathered->fields, sizeof(BoundField)) =
        shape_bind(shape, f, on_device);
  return (uint32_t)bound.first_field;
}

static bool is_fetched(const Line *line, const Shape *shapes) {
  return line->chosen != NO_TABLE && shapes[line->candidates].width;
}

static void list_requests(Gathered *gathered, const Sequence *sequence, const Shape *shapes,
                          const Results *results, const Table *on_device) {
  for (uint32_t event = 0; event < results->n_events; event++) {
    const Decision *decision = &results->decisions[event];
    for (uint32_t l = 0; decision->accepted && l < sequence->n_lines; l++) {
      const Line *line = &sequence->lines[l];
      if (!decision->candidates[l] || !is_fetched(line, shapes)) continue;
      const Shape *shape = &shapes[line->candidates];
      const uint32_t first_field = bind_once(gathered, shape, on_device);
      const CandidateRequest request = {.chosen = on_device[line->chosen].columns[0],
                                        .offsets = on_device[line->chosen].offsets,
                                        .event = event,
                                        .line = l,
                                        .first_field = first_field,
                                        .end_field = first_field + (uint32_t)shape_size(shape) - 1};
      buffer_append(&gathered->requests, &request, sizeof request);
    }
    ((uint32_t *)gathered->first_request.data)[event + 1] = count_requests(gathered);
  }
}

/* Takes the counts from the words, and returns the number of words that the candidates need. */
static uint64_t place_requests(Gathered *gathered, const Sequence *sequence, const Shape *shapes,
                               uint32_t n_events) {
  CandidateRequest *requests = (CandidateRequest *)gathered->requests.data;
  const uint32_t *first = (const uint32_t *)gathered->first_request.data;
  uint64_t total = 0;
  for (uint32_t event = 0; event < n_events; event++) {
    const uint64_t before = total;
    for (uint32_t r = first[event]; r < first[event + 1]; r++) {
      const Shape *shape = &shapes[sequence->lines[requests[r].line].candidates];
      requests[r].count = ((const uint32_t *)gathered->words.data)[r];
      requests[r].first_word = (uint32_t)total;
      total += (uint64_t)requests[r].count * shape->width;
    }
    if (total - before <= MAX_GATHERED_WORDS) continue;
    for (uint32_t r = first[event]; r < first[event + 1]; r++) requests[r].first_word = NO_WORD;
    total = before;
  }
  return total;
}

/* Runs a kernel on the requests, and waits for the words that it writes. */
static void serve_requests(Gathered *gathered, Step *step, void (*launch)(Step *, GatherArgs *),
                           uint64_t n_words) {
  if (n_words > INT32_MAX) step->status = STEP_OUT_OF_MEMORY;
  const Buffer *requests = &gathered->requests, *fields = &gathered->fields;
  const size_t words_size = n_words * sizeof(uint32_t);
  uint8_t *memory = step_take(step, requests->size + fields->size + words_size);
  if (!memory) return;
  GatherArgs args = {.requests = (const CandidateRequest *)memory,
                     .fields = (const BoundField *)(memory + requests->size),
                     .words = (uint32_t *)(memory + requests->size + fields->size)};
  Backend *backend = step->backend;
  backend->upload(backend, memory, requests->data, requests->size);
  backend->upload(backend, memory + requests->size, fields->data, fields->size);
  launch(step, &args);
  backend->download(backend, buffer_resize(&gathered->words, words_size), args.words, words_size);
  step_wait(step);
}

void gather_candidates(Gathered *gathered, Step *step, const Shape *shapes, const Results *results,
                       const Table *on_device) {
  const Sequence *sequence = results->sequence;
  list_requests(gathered, sequence, shapes, results, on_device);
  if (!count_requests(gathered)) return;
  step->launch.selected = NULL;
  step->launch.n_events = count_requests(gathered);
  serve_requests(gathered, step, launch_candidate_counts, count_requests(gathered));
  if (step->status != STEP_OK) return;
  const uint64_t n_words = place_requests(gathered, sequence, shapes, results->n_events);
  if (n_words) serve_requests(gathered, step, launch_candidate_copies, n_words);
}

const CandidateRequest *gathered_lines(const Gathered *gathered, uint32_t event, size_t *count) {
  const uint32_t *first = (const uint32_t *)gathered->first_request.data + event;
  *count = first[1] - first[0];
  return *count ? (const CandidateRequest *)gathered->requests.data + first[0] : NULL;
}

void gathered_free(Gathered *gathered) {
  buffer_free(&gathered->requests);
  buffer_free(&gathered->first_request);
  buffer_free(&gathered->fields);
  buffer_free(&gathered->bound_shapes);
  buffer_free(&gathered->words);
}
