#include "main/output/tuple_truth.h"

#include "device/model/calo.h"
#include "main/output/shown.h"

#include <stdlib.h>

typedef struct {
  bool known;
  Association association;
} Matched;

const uint32_t *fetch_row(Buffer *words, const Shape *shape, const Results *results, uint32_t event,
                          uint32_t row) {
  uint32_t *fetched = buffer_resize(words, shape->width * sizeof *fetched);
  fetched[OWN_ROW] = row;
  for (size_t f = OWN_ROW + 1; f < shape_size(shape); f++) {
    const BoundField field = shape_bind(shape, f, results->tables);
    for (uint32_t i = 0; i < field.layout.width; i++) fetch_word(&field, event, fetched, 1, i);
  }
  return fetched;
}

void print_tuple_float(Buffer *out, float value) {
  const size_t start = out->size;
  buffer_printf(out, ",%.9g", isnan(value) ? NAN : value);
  if (!strpbrk((const char *)out->data + start, ".en")) buffer_printf(out, ".0");
}

void tuple_truth_begin_event(TupleTruth *truth, const Results *results, uint32_t event,
                             Batch *batch, uint32_t position) {
  truth->results = results;
  truth->event = event;
  if (!truth->matched) {
    truth->n_tables = results->sequence->n_tables;
    truth->matched = allocate(truth->n_tables, sizeof(Buffer));
  }
  for (size_t table = 0; table < truth->n_tables; table++) truth->matched[table].size = 0;
  Error error;
  if (!truth_read(&truth->truth, batch, position, &error)) {
    batch_report(batch, position, error.message);
    truth->truth.n_particles = truth->truth.chain.n_particles = 0;
  }
  associator_begin_event(&truth->associator, &truth->truth);
  truth->is_reconstructible = true_decay_is_reconstructible(&truth->associator.decay);
}

void tuple_truth_free(TupleTruth *truth) {
  for (size_t table = 0; table < truth->n_tables; table++) buffer_free(&truth->matched[table]);
  free(truth->matched);
  truth_free(&truth->truth);
  associator_free(&truth->associator);
  buffer_free(&truth->words);
  buffer_free(&truth->channels);
  buffer_free(&truth->finals);
}

static Association match_track(TupleTruth *truth, const TuplePart *part, uint32_t row) {
  fetch_row(&truth->words, &part->hit_shape, truth->results, truth->event, row);
  const LineCandidates track = {part->hits, &part->hit_shape, &(Gathered){.words = truth->words},
                                &(LineWords){.count = 1}};
  truth->channels.size = 0;
  list_channels(&track, &truth->channels);
  uint32_t lhcbids[MAX_TRACK_HITS], count = 0;
  for (; count < truth->channels.size / sizeof(Channel) && count < MAX_TRACK_HITS; count++)
    lhcbids[count] = ((const Channel *)truth->channels.data)[count].id;
  return associate_track(&truth->associator, lhcbids, count);
}

static Association match_cluster(const TupleTruth *truth, EventView view, uint32_t row) {
  const EcalClusters clusters = VIEW(EcalClusters, view);
  return associate_cluster(&truth->associator, clusters.x[row], clusters.y[row],
                           clusters.energy[row]);
}

/* Each is in many candidates, and is matched once. */
Association final_association(TupleTruth *truth, const TuplePart *part, uint32_t row) {
  const EventView view = {truth->results, truth->event, part->table};
  const size_t size = view_rows(view) * sizeof(Matched);
  if (row >= view_rows(view)) return NO_ASSOCIATION;
  Buffer *rows = &truth->matched[part->table];
  if (!rows->size) memset(buffer_resize(rows, size), 0, size);
  Matched *own = (Matched *)rows->data + row;
  if (!own->known)
    *own = (Matched){true, part->kind == PART_TRACK ? match_track(truth, part, row)
                                                    : match_cluster(truth, view, row)};
  return own->association;
}

static uint32_t row_of(const Tuple *tuple, const TuplePart *part, const uint32_t *words) {
  return words[shape_field(&tuple->shape, (size_t)part->row)->layout.place];
}

static Association association_of(TupleTruth *truth, const Tuple *tuple, size_t place,
                                  const uint32_t *words) {
  const TuplePart *part = tuple_part(tuple, place);
  if (part->kind != PART_COMBINATION)
    return final_association(truth, part, row_of(tuple, part, words));
  truth->finals.size = 0;
  for (size_t below = place + 1; below < part->end; below++) {
    const TuplePart *own = tuple_part(tuple, below);
    if (own->kind == PART_COMBINATION) continue;
    const Association final = final_association(truth, own, row_of(tuple, own, words));
    buffer_append(&truth->finals, &final, sizeof final);
  }
  return associate_combination(&truth->associator, (const Association *)truth->finals.data,
                               truth->finals.size / sizeof(Association));
}

void print_truth_names(Buffer *out, const Tuple *tuple) {
  static const char *const names[] = {"signal",       "key", "pdg", "mother_pdg",
                                      "ancestor_pdg", "p",   "pt"};
  buffer_printf(out, ",true_reconstructible");
  for (size_t place = 0; place < tuple_part_count(tuple); place++) {
    const char *prefix = tuple_part(tuple, place)->prefix;
    for (size_t i = 0; i < COUNT_OF(names); i++) buffer_printf(out, ",%strue_%s", prefix, names[i]);
    if (tuple_part(tuple, place)->kind == PART_COMBINATION)
      buffer_printf(out, ",%strue_whole,%strue_lifetime", prefix, prefix);
  }
}

bool print_truth(TupleTruth *truth, Buffer *out, const Tuple *tuple, const uint32_t *words) {
  bool is_signal = false;
  buffer_printf(out, ",%d", truth->is_reconstructible);
  for (size_t place = 0; place < tuple_part_count(tuple); place++) {
    const Association own = association_of(truth, tuple, place, words);
    if (place == 0) is_signal = own.is_signal;
    buffer_printf(out, ",%d,%d,%d,%d,%d", own.is_signal, own.key, own.pdg, own.mother_pdg,
                  own.ancestor_pdg);
    print_tuple_float(out, own.p);
    print_tuple_float(out, own.pt);
    if (tuple_part(tuple, place)->kind != PART_COMBINATION) continue;
    buffer_printf(out, ",%d", own.is_whole);
    print_tuple_float(out, own.decay_time);
  }
  return is_signal;
}
