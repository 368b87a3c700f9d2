#include "stream/gather/gather.h"

#include "stream/step.h"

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
  BoundField *fields = buffer_extend(&gathered->fields, (shape_size(shape) - 1) * sizeof *fields);
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++)
    fields[f - 1] = shape_bind(shape, f, on_device);
  return (uint32_t)bound.first_field;
}

static const Shape *shape_of_line(const Gathered *gathered, uint32_t line) {
  return &gathered->shapes[gathered->sequence->lines[line].candidates];
}

static bool is_fetched(const Gathered *gathered, uint32_t line) {
  return gathered->sequence->lines[line].chosen != NO_TABLE && shape_of_line(gathered, line)->width;
}

/* Returns their number. */
static uint32_t bind_lines(Gathered *gathered, const Table *on_device) {
  gathered->lines.size = gathered->fields.size = gathered->bound_shapes.size = 0;
  for (uint32_t l = 0; gathered->shapes && l < gathered->sequence->n_lines; l++) {
    const Line *line = &gathered->sequence->lines[l];
    if (!is_fetched(gathered, l)) continue;
    const Shape *shape = shape_of_line(gathered, l);
    const uint32_t first_field = bind_once(gathered, shape, on_device);
    *(FetchedLine *)buffer_extend(&gathered->lines, sizeof(FetchedLine)) =
        (FetchedLine){.chosen = on_device[line->chosen].columns[0],
                      .offsets = on_device[line->chosen].offsets,
                      .line = l,
                      .width = shape->width,
                      .first_field = first_field,
                      .end_field = first_field + (uint32_t)shape_size(shape) - 1};
  }
  return (uint32_t)(gathered->lines.size / sizeof(FetchedLine));
}

static size_t offsets_size(uint32_t n_events) { return (n_events + 1) * sizeof(uint32_t); }

void gather_nothing(Gathered *gathered, uint32_t n_events) {
  memset(buffer_resize(&gathered->offsets, offsets_size(n_events)), 0, offsets_size(n_events));
}

void gather_launch(Gathered *gathered, Step *step, Verdicts verdicts, const Table *on_device) {
  gather_nothing(gathered, step_events(step));
  GatherArgs args = {0};
  if (step_is_known_empty(step, verdicts.accepted)) return;
  args.n_fetched = bind_lines(gathered, on_device);
  if (!args.n_fetched) return;
  args.lines = step_show(step, gathered->lines.data, gathered->lines.size);
  args.fields = step_show(step, gathered->fields.data, gathered->fields.size);
  args.candidates = verdicts.candidates;
  args.n_lines = (uint32_t)gathered->sequence->n_lines;
  step->launch.selected = verdicts.accepted;
  step_begin_counts(step, &args.words, &CandidateWords_type);
  launch_candidate_counts(step, &args);
  step_allocate_rows(step, &args.words, &CandidateWords_type,
                     total_of_candidates(step->capacities));
  launch_candidate_copies(step, &args);
  if (step->status != STEP_OK) return;
  Backend *backend = step->backend;
  const size_t size = args.words.rows * sizeof(uint32_t);
  backend->download(backend, gathered->offsets.data, args.words.offsets, gathered->offsets.size);
  backend->download(backend, buffer_resize(&gathered->words, size), args.words.word, size);
}

/* Reads the head of one event's words, which run from `first` to `end`. */
static bool list_event(Gathered *gathered, uint32_t first, uint32_t end) {
  if (first > end || end > gathered->words.size / sizeof(uint32_t)) return false;
  const uint32_t *head = (const uint32_t *)gathered->words.data + first;
  const uint64_t body = first + 1 + 2 * (uint64_t)head[0];
  uint64_t next = body;
  for (uint32_t i = 0; i < head[0] && body <= end; i++) {
    const uint32_t line = head[1 + 2 * i], count = head[2 + 2 * i];
    if (line >= gathered->sequence->n_lines || !is_fetched(gathered, line)) return false;
    const LineWords words = {line, count, count && body == end ? NO_WORD : (uint32_t)next};
    buffer_append(&gathered->accepting, &words, sizeof words);
    next += (uint64_t)count * shape_of_line(gathered, line)->width;
  }
  return next == end || body == end;
}

bool gather_finish(Gathered *gathered, uint32_t n_events) {
  const uint32_t *offsets = (const uint32_t *)gathered->offsets.data;
  uint32_t *first = buffer_resize(&gathered->first_accepting, offsets_size(n_events));
  gathered->accepting.size = first[0] = 0;
  for (uint32_t e = 0; e < n_events; e++) {
    if (offsets[e] != offsets[e + 1] && !list_event(gathered, offsets[e], offsets[e + 1])) {
      gather_nothing(gathered, n_events);
      memset(first, 0, offsets_size(n_events));
      return false;
    }
    first[e + 1] = (uint32_t)(gathered->accepting.size / sizeof(LineWords));
  }
  return true;
}

const LineWords *gathered_lines(const Gathered *gathered, uint32_t event, size_t *count) {
  const uint32_t *first = (const uint32_t *)gathered->first_accepting.data + event;
  *count = first[1] - first[0];
  return *count ? (const LineWords *)gathered->accepting.data + first[0] : NULL;
}

void gathered_free(Gathered *gathered) {
  buffer_free(&gathered->lines);
  buffer_free(&gathered->fields);
  buffer_free(&gathered->bound_shapes);
  buffer_free(&gathered->offsets);
  buffer_free(&gathered->words);
  buffer_free(&gathered->accepting);
  buffer_free(&gathered->first_accepting);
}
