#include "stream/fingerprints.h"

#include "stream/gather/gather.h"

#include <xxhash.h>

static const char *const of_events[] = {"flags", "faults", "decision", "candidates"};

static size_t hashes_per_event(const Sequence *sequence) {
  size_t count = COUNT_OF(of_events);
  for (size_t t = 0; t < sequence->n_tables; t++) count += sequence->tables[t].type->n_columns;
  return count;
}

/* Returns the end of the hashes. */
static uint64_t *hash_columns(const Table *table, const TableType *type, uint32_t event,
                              uint64_t *hash) {
  const uint32_t *offsets = table->offsets + (size_t)event * type->groups;
  uint64_t shape = 0;
  for (uint32_t g = 0; g < type->groups; g++) shape = 31 * shape + offsets[g + 1] - offsets[g];
  const bool is_possible =
      offsets[0] <= offsets[type->groups] && offsets[type->groups] <= table->rows;
  for (uint32_t c = 0; c < type->n_columns; c++) {
    const size_t size = is_possible ? type->columns[c].size : 0;
    *hash++ = XXH3_64bits_withSeed(table->columns[c] + offsets[0] * size,
                                   (offsets[type->groups] - offsets[0]) * size, shape);
  }
  return hash;
}

static uint64_t hash_decision(const Decision *decision, size_t n_lines) {
  const uint64_t bits = XXH3_64bits_withSeed(decision->routing_bits, sizeof decision->routing_bits,
                                             2 * decision->accepted + decision->kept);
  return XXH3_64bits_withSeed(decision->candidates, n_lines, bits);
}

static uint64_t hash_candidates(const Gathered *gathered, uint32_t event) {
  const uint32_t *offsets = (const uint32_t *)gathered->offsets.data + event;
  if (offsets[0] == offsets[1]) return 0;
  return XXH3_64bits((const uint32_t *)gathered->words.data + offsets[0],
                     (offsets[1] - offsets[0]) * sizeof(uint32_t));
}

void take_fingerprints(const Results *results, void *hashes) {
  const Sequence *sequence = results->sequence;
  for (uint32_t e = 0; e < results->n_events; e++) {
    uint64_t *hash = buffer_extend(hashes, hashes_per_event(sequence) * sizeof *hash);
    for (size_t t = 0; t < sequence->n_tables; t++)
      hash = hash_columns(&results->tables[t], sequence->tables[t].type, e, hash);
    *hash++ = results->flags[e];
    *hash++ = XXH3_64bits(&results->faults[e], sizeof *results->faults);
    *hash++ = hash_decision(&results->decisions[e], sequence->n_lines);
    *hash = hash_candidates(results->candidates, e);
  }
}

static Difference difference_at(const Sequence *sequence, size_t hash, uint32_t event) {
  for (size_t t = 0; t < sequence->n_tables; hash -= sequence->tables[t++].type->n_columns) {
    const TableSlot *table = &sequence->tables[t];
    if (hash < table->type->n_columns)
      return (Difference){sequence->nodes[table->node].name, table->name,
                          table->type->columns[hash].name, event};
  }
  return (Difference){"(any)", "(events)", of_events[hash % COUNT_OF(of_events)], event};
}

bool find_difference(const Sequence *sequence, const Buffer *one, const Buffer *other,
                     Difference *difference) {
  const uint64_t *a = (const uint64_t *)one->data, *b = (const uint64_t *)other->data;
  const size_t stride = hashes_per_event(sequence), n_events = one->size / (stride * sizeof *a);
  for (size_t h = 0; h < stride; h++)
    for (uint32_t e = 0; e < n_events; e++) {
      if (a[e * stride + h] == b[e * stride + h]) continue;
      *difference = difference_at(sequence, h, e);
      return true;
    }
  return false;
}
