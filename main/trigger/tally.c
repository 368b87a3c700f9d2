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
                 .runner = {.rows = allocate(sequence->n_tables, sizeof(uint64_t)),
                            .bins = allocate(sequence_bins(sequence), sizeof(uint64_t)),
                            .seconds = allocate(sequence->n_nodes, sizeof(double)),
                            .kernel_seconds = allocate(count_kernels(), sizeof(double))}};
}

void tally_clear(Tally *tally, const Sequence *sequence) {
  *tally = (Tally){.lines = tally->lines,
                   .runner = {.rows = tally->runner.rows,
                              .bins = tally->runner.bins,
                              .seconds = tally->runner.seconds,
                              .kernel_seconds = tally->runner.kernel_seconds}};
  memset(tally->lines, 0, sequence->n_lines * sizeof *tally->lines);
  memset(tally->runner.rows, 0, sequence->n_tables * sizeof *tally->runner.rows);
  memset(tally->runner.bins, 0, sequence_bins(sequence) * sizeof *tally->runner.bins);
  memset(tally->runner.seconds, 0, sequence->n_nodes * sizeof *tally->runner.seconds);
  memset(tally->runner.kernel_seconds, 0, count_kernels() * sizeof(double));
}

static void add_all(uint64_t *sums, const uint64_t *parts, size_t count) {
  for (size_t i = 0; i < count; i++) sums[i] += parts[i];
}

void tally_add(Tally *sum, const Tally *part, const Sequence *sequence) {
  sum->events_in += part->events_in;
  sum->events_accepted += part->events_accepted;
  sum->events_rejected += part->events_rejected;
  sum->events_flagged += part->events_flagged;
  add_all(sum->flags, part->flags, EVENT_FLAGS);
  add_all(sum->absent, part->absent, RAW_KINDS);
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

  RunnerCounts *runner = &sum->runner;
  runner_counts_add(runner, &part->runner);
  add_all(runner->bins, part->runner.bins, sequence_bins(sequence));
  add_all(runner->rows, part->runner.rows, sequence->n_tables);
  for (size_t n = 0; n < sequence->n_nodes; n++) runner->seconds[n] += part->runner.seconds[n];
  for (size_t k = 0; k < count_kernels(); k++)
    runner->kernel_seconds[k] += part->runner.kernel_seconds[k];
}

void tally_free(Tally *tally) {
  free(tally->lines);
  free(tally->runner.rows);
  free(tally->runner.bins);
  free(tally->runner.seconds);
  free(tally->runner.kernel_seconds);
}
