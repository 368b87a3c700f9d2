#include "main/trigger/tally.h"

#include "base/buffer.h"
#include "stream/bins.h"

#include <stdlib.h>

static size_t count_kernels(void) {
  size_t count;
  all_kernels(&count);
  return count;
}

Tally tally_create(const Sequence *sequence) {
  return (Tally){.lines = allocate(sequence->n_lines, sizeof(uint64_t)),
                 .stream = {.rows = allocate(sequence->n_tables, sizeof(uint64_t)),
                            .bins = allocate(sequence_bins(sequence), sizeof(uint64_t)),
                            .seconds = allocate(sequence->n_nodes, sizeof(double)),
                            .kernel_seconds = allocate(count_kernels(), sizeof(double))}};
}

void tally_clear(Tally *tally, const Sequence *sequence) {
  tally->faulty.entries.size = 0;
  *tally = (Tally){.faulty = tally->faulty,
                   .lines = tally->lines,
                   .stream = {.rows = tally->stream.rows,
                              .bins = tally->stream.bins,
                              .seconds = tally->stream.seconds,
                              .kernel_seconds = tally->stream.kernel_seconds}};
  memset(tally->lines, 0, sequence->n_lines * sizeof *tally->lines);
  memset(tally->stream.rows, 0, sequence->n_tables * sizeof *tally->stream.rows);
  memset(tally->stream.bins, 0, sequence_bins(sequence) * sizeof *tally->stream.bins);
  memset(tally->stream.seconds, 0, sequence->n_nodes * sizeof *tally->stream.seconds);
  memset(tally->stream.kernel_seconds, 0, count_kernels() * sizeof(double));
}

static void add_all(uint64_t *sums, const uint64_t *parts, size_t count) {
  for (size_t i = 0; i < count; i++) sums[i] += parts[i];
}

void tally_add(Tally *sum, const Tally *part, const Sequence *sequence) {
  sum->events_in += part->events_in;
  sum->events_accepted += part->events_accepted;
  sum->events_rejected += part->events_rejected;
  sum->events_flagged += part->events_flagged;
  sum->events_degraded += part->events_degraded;
  sum->physics_crossings += part->physics_crossings;
  faulty_add_all(&sum->faulty, &part->faulty);
  add_all(sum->flags, part->flags, EVENT_FLAGS);
  add_all(sum->absent, part->absent, RAW_KINDS);
  sum->odin_sync_errors += part->odin_sync_errors;
  sum->unknown_banks += part->unknown_banks;
  sum->error_banks += part->error_banks;
  sum->damage += part->damage;
  if (part->foreign.polarity) {
    sum->foreign = part->foreign;
    sum->own = part->own;
  }
  sum->bytes_out += part->bytes_out;
  sum->incomplete_reports += part->incomplete_reports;
  add_all(sum->lines, part->lines, sequence->n_lines);
  sum->index_seconds += part->index_seconds;
  sum->output_seconds += part->output_seconds;

  StreamCounts *stream = &sum->stream;
  stream_counts_add(stream, &part->stream);
  add_all(stream->bins, part->stream.bins, sequence_bins(sequence));
  add_all(stream->rows, part->stream.rows, sequence->n_tables);
  for (size_t n = 0; n < sequence->n_nodes; n++) stream->seconds[n] += part->stream.seconds[n];
  for (size_t k = 0; k < count_kernels(); k++)
    stream->kernel_seconds[k] += part->stream.kernel_seconds[k];
}

void tally_free(Tally *tally) {
  buffer_free(&tally->faulty.entries);
  free(tally->lines);
  free(tally->stream.rows);
  free(tally->stream.bins);
  free(tally->stream.seconds);
  free(tally->stream.kernel_seconds);
}
