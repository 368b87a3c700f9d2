#include "main/job.h"

#include "base/clock.h"
#include "main/backend_choice.h"
#include "stream/decide.h"

#include <inttypes.h>
#include <stdlib.h>

void job_open(Job *job, const Trigger *trigger) {
  *job = (Job){.dump = dump_text_create(trigger),
               .tuples = tuple_text_create(trigger->tuples),
               .tally = tally_create(trigger->sequence)};
}

void job_close(Job *job) {
  buffer_free(&job->records);
  buffer_free(&job->faults);
  buffer_free(&job->error_sources);
  dump_text_destroy(job->dump);
  tuple_text_destroy(job->tuples);
  tally_free(&job->tally);
}

static bool use_conditions(Worker *worker, const Conditions *conditions, Error *error) {
  if (conditions == worker->conditions && conditions->serial == worker->conditions_serial)
    return true;
  worker->conditions_serial = conditions->serial;
  worker->conditions = conditions;
  return runner_set_conditions(worker->runner, conditions->tables, conditions->count, error);
}

bool worker_open(Worker *worker, const Trigger *trigger, const char *backend, int device,
                 Error *error) {
  *worker = (Worker){.trigger = trigger,
                     .candidates = allocate(trigger->sequence->n_lines, 1),
                     .checker = trigger->options.validate ? checker_create() : NULL};
  assembler_open(&worker->assembler, trigger);
  const bool specialise = trigger->options.specialise;
  worker->backend = choose_backend(
      backend, device, (BackendChoice){specialise, trigger->options.no_fallback}, error);
  if (!worker->backend) return false;
  if (trigger->slice_events && worker->backend->host_memory)
    worker->backend->slice_events = (uint32_t)trigger->slice_events;
  if (specialise && can_specialise(worker->backend, &worker->notice) &&
      !(worker->specialised =
            specialise_kernels(trigger->sequence, worker->backend, trigger->block_percent, error)))
    return false;
  RunnerOptions options = trigger_runner_options(trigger);
  options.specialised = worker->specialised;
  worker->runner = runner_create(trigger->sequence, worker->backend, options, error);
  return worker->runner && use_conditions(worker, &trigger->conditions, error);
}

void worker_close(Worker *worker) {
  runner_destroy(worker->runner);
  if (worker->backend) worker->backend->close(worker->backend);
  specialised_free(worker->specialised);
  bank_index_free(&worker->index);
  free(worker->candidates);
  assembler_close(&worker->assembler);
  validation_free(&worker->validation);
  if (worker->checker) checker_destroy(worker->checker);
}

Events indexed_events(BankIndex *index, const Sequence *sequence) {
  for (size_t i = 0; i < sequence->n_masked; i++)
    bank_index_drop(index, sequence->masked[i].kind, sequence->masked[i].source);
  Events events = {.n_events = index->n_events, .odin = index->odin, .flags = index->flags};
  memcpy(events.raw, index->raw, sizeof events.raw);
  return events;
}

static void report_fault(Job *job, uint32_t position, const Odin *odin, uint32_t flags) {
  char place[1024];
  batch_describe_event(job->batch, position, place, sizeof place);
  if (flags & FLAG_BAD_ODIN)
    buffer_printf(&job->faults, "%s: the ODIN bank is missing, repeated or unreadable\n", place);
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (flags & FLAG_BAD_BANK_KIND << kind)
      buffer_printf(&job->faults,
                    "%s: event %" PRIu64 " has a %s bank whose version, counts or channels are "
                    "impossible for this geometry\n",
                    place, odin->event_number, raw_kind_name(kind));
  job->tally.damage++;
}

static bool note_error_bank(const Bank *bank, void *sources) {
  if (bank_role(bank->type, bank->source) == ROLE_ERROR)
    buffer_append(sources, &bank->source, sizeof bank->source);
  return true;
}

static void count_event(const Worker *worker, Tally *tally, uint32_t present, uint32_t flags,
                        bool accepted) {
  tally->events_in++;
  ++*(flags      ? &tally->events_flagged
      : accepted ? &tally->events_accepted
                 : &tally->events_rejected);
  for (int bit = 0; bit < EVENT_FLAGS; bit++) tally->flags[bit] += flags >> bit & 1;
  for (int kind = 0; kind < RAW_KINDS; kind++) tally->absent[kind] += ~present >> kind & 1;
  for (size_t l = 0; l < worker->trigger->sequence->n_lines && accepted; l++)
    tally->lines[l] += worker->candidates[l] != 0;
}

typedef struct {
  Worker *worker;
  Job *job;
} Work;

static void handle_results(const Results *results, void *context) {
  Worker *worker = ((Work *)context)->worker;
  Job *job = ((Work *)context)->job;
  const Trigger *trigger = worker->trigger;
  const double start = clock_seconds();
  trace_phase(job->tracer, "(output assembly)");
  for (uint32_t e = 0; e < results->n_events; e++) {
    const uint32_t position = worker->index.position[results->first + e];
    const uint32_t flags = results->flags[e];
    uint32_t routing_bits[3];
    const bool accepted =
        decide_event(trigger->sequence, results, e, worker->candidates, routing_bits);
    count_event(worker, &job->tally, worker->index.present[results->first + e], flags, accepted);
    if (flags & FLAG_ERROR_BANK)
      batch_visit_banks(job->batch, position, note_error_bank, &job->error_sources);
    if (flags & (FLAG_BAD_ODIN | FLAG_BAD_BANK))
      report_fault(job, position, &results->odin[e], flags);
    const DecidedEvent decided = {job->batch,         position,     results, e,
                                  worker->candidates, routing_bits, accepted};
    job->tally.incomplete_reports += !assemble_event(&worker->assembler, &decided, &job->records);
    tuple_event(job->tuples, results, e, worker->candidates);
    if (trigger->options.dump)
      dump_event(job->dump, trigger, job->conditions, results, e, worker->candidates);
    if (worker->checker)
      validate_event(&worker->validation, worker->checker, trigger->products, results, e,
                     job->batch, position);
  }
  job->tally.output_seconds += clock_seconds() - start;
}

/* A slice goes from indexing to output in one go, so that on a CPU it stays in the cache. */
static bool run_slices(Worker *worker, Job *job) {
  const uint32_t size = batch_size(job->batch), slice = worker->backend->slice_events;
  const uint32_t banks = sequence_banks(worker->trigger->sequence);
  for (uint32_t first = 0; first < size; first += slice) {
    const double start = clock_seconds();
    trace_phase(job->tracer, "(bank indexing)");
    batch_index(job->batch, first, size - first < slice ? size - first : slice, banks,
                &worker->index);
    job->tally.index_seconds += clock_seconds() - start;
    job->tally.unknown_banks += worker->index.unknown_banks;
    job->tally.error_banks += worker->index.error_banks;
    const Events events = indexed_events(&worker->index, worker->trigger->sequence);
    if (!runner_run(worker->runner, &events, handle_results, &(Work){worker, job},
                    &job->tally.runner, &job->error))
      return false;
  }
  return true;
}

/* A batch holds one run, so its first event speaks for all. */
static void check_stamp(Job *job) {
  const Stamp *own = &job->conditions->stamp;
  Stamp stamp;
  if (batch_size(job->batch) > 0 && stamp_read(job->batch, 0, &stamp) &&
      (stamp.geometry_id != own->geometry_id || stamp.polarity != own->polarity)) {
    job->tally.foreign = stamp;
    job->tally.own = *own;
  }
}

void worker_run(Worker *worker, Job *job) {
  job->records.size = job->faults.size = job->error_sources.size = 0;
  dump_text_clear(job->dump);
  tuple_text_clear(job->tuples);
  tally_clear(&job->tally, worker->trigger->sequence);
  job->tally.runner.profile = job->profile;
  job->tally.runner.tracer = job->tracer;
  batch_unpack(job->batch);
  check_stamp(job);
  job->failed = !use_conditions(worker, job->conditions, &job->error) || !run_slices(worker, job);
  assemble_batch(&worker->assembler, &job->records);
  for (uint32_t i = 0; i < batch_damage_count(job->batch); i++, job->tally.damage++)
    buffer_printf(&job->faults, "%s\n", batch_damage(job->batch, i));
  trace_phase(job->tracer, NULL);
  job->tally.bytes_out = job->records.size;
}
