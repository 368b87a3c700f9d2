#include "main/trigger/job.h"

#include "base/clock.h"
#include "main/cli/backend_choice.h"
#include "main/trigger/stamps.h"
#include "stream/decide.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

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
  run_list_free(&job->runs);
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

static void add_fault(Job *job, const char *place, const Error *fault) {
  buffer_printf(&job->faults, "%s: %s", place, fault->message);
  job->faults.size++; /* keeps the NUL */
}

static void report_fault(Job *job, uint32_t position, const Odin *odin, uint32_t flags) {
  char place[1024];
  batch_describe_event(job->batch, position, place, sizeof place);
  Error fault = {"the ODIN bank is missing, repeated or unreadable"};
  if (flags & job->unjudged)
    error_set(&fault, "event %" PRIu64 " is flagged: %s", odin->event_number, job->cause.message);
  else if (flags & STRAY_FLAGS)
    error_set(&fault, "ODIN has run %u, but the record's header has run %u", odin->run, job->run);
  if (flags & FLAG_BAD_ODIN) add_fault(job, place, &fault);
  for (int kind = 0; kind < RAW_KINDS; kind++) {
    if (!(flags & FLAG_BAD_BANK_KIND << kind)) continue;
    error_set(&fault,
              "event %" PRIu64 " has a %s bank whose version, counts or channels are impossible "
              "for this --geometry",
              odin->event_number, raw_kind_name(kind));
    add_fault(job, place, &fault);
  }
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
  if (flags & STRAY_FLAGS) flags &= ~(uint32_t)FLAG_BAD_ODIN;
  for (int bit = 0; bit < EVENT_FLAGS; bit++) tally->flags[bit] += flags >> bit & 1;
  for (int kind = 0; kind < RAW_KINDS; kind++) tally->absent[kind] += ~present >> kind & 1;
  for (size_t l = 0; l < worker->trigger->sequence->n_lines && accepted; l++)
    tally->lines[l] += worker->candidates[l] != 0;
}

/* An event that is written is known by its record. For any other, a few numbers will do. */
static uint64_t event_hash(const Job *job, const DecidedEvent *decided, size_t record) {
  if (record < job->records.size)
    return XXH3_64bits(job->records.data + record, job->records.size - record);
  const Odin *odin = &decided->results->odin[decided->event];
  const uint64_t marks[] = {odin->event_number, odin->gps_time_us, odin->orbit, odin->bunch,
                            batch_event_size(job->batch, decided->position)};
  return XXH3_64bits(marks, sizeof marks);
}

/* `record` is where the event's record starts in the job's, if it has one. */
static void count_in_run(const Worker *worker, Job *job, const DecidedEvent *decided,
                         size_t record) {
  const Odin *odin = &decided->results->odin[decided->event];
  const bool flagged = decided->results->flags[decided->event];
  RunCounts counts = {.basis = {.run = odin->run,
                                .config_id = worker->trigger->sequence->id,
                                .version = ROSSI_VERSION},
                      .accepted = !flagged && decided->accepted,
                      .rejected = !flagged && !decided->accepted,
                      .flagged = flagged,
                      .lowest_event = odin->event_number,
                      .highest_event = odin->event_number,
                      .digest = event_hash(job, decided, record)};
  if (odin->valid) {
    counts.basis.geometry = worker->conditions->stamp.geometry_id;
    counts.basis.conditions = worker->conditions->id;
    counts.basis.polarity = worker->conditions->stamp.polarity;
  }
  run_list_add(&job->runs, &counts);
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
    const size_t record = job->records.size;
    job->tally.incomplete_reports += !assemble_event(&worker->assembler, &decided, &job->records);
    count_in_run(worker, job, &decided, record);
    if (job->checks_geometry && results->odin[e].valid)
      geometry_check_note(&job->geometry_check, position, flags);
    tuple_event(job->tuples, results, e, worker->candidates);
    if (trigger->options.dump)
      dump_event(job->dump, trigger, worker->conditions, results, e, worker->candidates);
    if (worker->checker)
      validate_event(&worker->validation, worker->checker, trigger->products, results, e,
                     job->batch, position);
  }
  job->tally.output_seconds += clock_seconds() - start;
}

/* A compressed record is put in a batch by the run in its header, which ODIN may contradict. */
static void flag_strays(const Job *job, BankIndex *index) {
  for (uint32_t e = 0; e < index->n_events; e++) {
    const bool of_other_run = job->conditions->is_of_run && index->odin[e].run != job->run;
    if (!index->odin[e].valid || !(job->unjudged || of_other_run)) continue;
    index->flags[e] |= FLAG_BAD_ODIN | (job->unjudged ? job->unjudged : FLAG_NO_CONDITIONS);
    index->odin[e].valid = false;
  }
}

/* A slice goes from indexing to output in one go, so that on a CPU it stays in the cache. */
static bool run_slice(Worker *worker, Job *job, uint32_t first, uint32_t count) {
  const Sequence *sequence = worker->trigger->sequence;
  const double start = clock_seconds();
  trace_phase(job->tracer, "(bank indexing)");
  batch_index(job->batch, first, count, job->unjudged ? 0 : sequence_banks(sequence),
              &worker->index);
  flag_strays(job, &worker->index);
  job->tally.index_seconds += clock_seconds() - start;
  job->tally.unknown_banks += worker->index.unknown_banks;
  job->tally.error_banks += worker->index.error_banks;
  const Events events = indexed_events(&worker->index, sequence);
  return runner_run(worker->runner, &events, handle_results, &(Work){worker, job},
                    &job->tally.runner, &job->error);
}

static void run_slices(Worker *worker, Job *job) {
  const Stamps stamps = stamps_of(worker->trigger, job->conditions, job->batch);
  const uint32_t size = batch_size(job->batch), slice = worker->backend->slice_events;
  for (uint32_t first = 0, count; first < size; first += count) {
    count = size - first < slice ? size - first : slice;
    const Conditions *conditions =
        job->unjudged || !job->has_run
            ? job->conditions
            : stamped_conditions(&stamps, first, &count, &job->tally, &job->error);
    job->misfit = !conditions;
    if (job->misfit) return;
    job->failed =
        !use_conditions(worker, conditions, &job->error) || !run_slice(worker, job, first, count);
    if (job->failed) return;
  }
  const Stamp *built_in = &worker->trigger->conditions.stamp;
  const bool unlikely_geometry = !stamps.simulated && built_in->detector != STAMP_FOLDER &&
                                 job->conditions->stamp.geometry_id == built_in->geometry_id;
  job->failed = !geometry_check_probe(&job->geometry_check, job->batch, worker->runner,
                                      worker->trigger->sequence, unlikely_geometry, &job->error);
}

static void clear_results(Job *job, const Sequence *sequence) {
  job->records.size = job->faults.size = job->error_sources.size = 0;
  job->failed = job->misfit = false;
  job->geometry_check = (GeometryCheck){0};
  dump_text_clear(job->dump);
  tuple_text_clear(job->tuples);
  run_list_clear(&job->runs);
  tally_clear(&job->tally, sequence);
  job->tally.runner.profile = job->profile;
  job->tally.runner.tracer = job->tracer;
}

void worker_run(Worker *worker, Job *job) {
  clear_results(job, worker->trigger->sequence);
  batch_unpack(job->batch);
  run_slices(worker, job);
  assemble_batch(&worker->assembler, &job->records);
  for (uint32_t i = 0; i < batch_damage_count(job->batch); i++, job->tally.damage++)
    buffer_append(&job->faults, batch_damage(job->batch, i),
                  strlen(batch_damage(job->batch, i)) + 1);
  trace_phase(job->tracer, NULL);
  job->tally.bytes_out = job->records.size;
}
