#include "main/trigger/job.h"

#include "base/clock.h"
#include "main/trigger/stamps.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* A job while a stream has it. */
typedef struct {
  Job *job;
  Stamps stamps;
  const Conditions *conditions; /* of the present slice */
  uint32_t banks;               /* the kinds to index */
  bool by_blocks;               /* a packet's banks are left for the stream to list */
  Adjusted *adjusted;           /* of the present slice */
  Tally *tally;                 /* the job's, or its probe's */
  Evidence *evidence;           /* likewise */
} Work;

/* With all the sources that are masked in the present slice. */
static const Sequence *masked_sequence(const Work *work) {
  return work->adjusted ? &work->adjusted->sequence : work->job->trigger->sequence;
}

/* Such an event is not judged, but keeps its run and its number. */
static void flag_out_of_sync(BankIndex *index) {
  for (uint32_t e = 0; e < index->n_events; e++) {
    if (!index->out_of_sync[e]) continue;
    index->flags[e] |= FLAG_BAD_ODIN;
    index->odin[e].valid = false;
  }
}

Events indexed_events(BankIndex *index, const Sequence *sequence, const Conditions *conditions) {
  flag_out_of_sync(index);
  for (size_t i = 0; i < sequence->n_masked; i++)
    bank_index_drop(index, sequence->masked[i].kind, sequence->masked[i].source);
  Events events = {index->n_events, index->odin, index->flags, .conditions = &conditions->set};
  memcpy(events.raw, index->raw, sizeof events.raw);
  memcpy(events.blocks, index->blocks, sizeof events.blocks);
  events.n_in_blocks = index->has_blocks ? index->n_events : 0;
  return events;
}

static void report_fault(Job *job, uint32_t position, const Odin *odin, uint32_t flags) {
  char place[1024];
  batch_describe_event(job->batch, position, place, sizeof place);
  Error fault = {.message = "the ODIN bank is missing, repeated or unreadable"};
  if (flags & job->unjudged)
    error_set(&fault, "event %" PRIu64 " is flagged: %s", odin->event_number, job->cause.message);
  else if (flags & STRAY_FLAGS)
    error_set(&fault, "ODIN has run %u, but the record's header has run %u", odin->run, job->run);
  buffer_printf(&job->faults, "%s: %s", place, fault.message);
  job->faults.size++; /* keeps the NUL */
  job->tally.damage++;
}

static void note_error_banks(Job *job, const BankIndex *index) {
  const RawBanks *errors = &index->errors;
  job->tally.error_banks += errors->first[index->n_events];
  for (uint32_t b = 0; b < errors->first[index->n_events]; b++)
    buffer_append(&job->error_sources, &errors->banks[b].source, sizeof(uint16_t));
}

/* Returns whether the event is degraded. */
static bool count_event(const Work *work, const Results *results, uint32_t event) {
  Tally *tally = work->tally;
  const BankIndex *index = &work->job->workspace->index;
  const Decision *decision = &results->decisions[event];
  const bool accepted = decision->accepted;
  const uint32_t present = index->present[results->first + event];
  uint32_t flags = results->flags[event];
  const bool degraded =
      flags & DEGRADING_FLAGS &&
      faulty_add_event(&tally->faulty, masked_sequence(work), index, results, event) &&
      !is_flagged(flags);
  tally->events_degraded += degraded;
  tally->events_in++;
  tally->physics_crossings += is_physics_crossing(&results->odin[event]);
  tally->odin_sync_errors += index->out_of_sync[results->first + event];
  ++*(is_flagged(flags) ? &tally->events_flagged
      : accepted        ? &tally->events_accepted
                        : &tally->events_rejected);
  if (flags & STRAY_FLAGS) flags &= ~(uint32_t)FLAG_BAD_ODIN;
  for (int bit = 0; bit < EVENT_FLAGS; bit++) tally->flags[bit] += flags >> bit & 1;
  for (int kind = 0; kind < RAW_KINDS; kind++) tally->absent[kind] += ~present >> kind & 1;
  for (size_t l = 0; l < results->sequence->n_lines && accepted; l++)
    tally->lines[l] += decision->candidates[l] != 0;
  return degraded;
}

static uint64_t input_hash(const Job *job, const DecidedEvent *decided) {
  const Odin *odin = &decided->results->odin[decided->event];
  const uint64_t marks[] = {odin->event_number, odin->gps_time_us, odin->orbit, odin->bunch,
                            batch_event_size(job->batch, decided->position)};
  return XXH3_64bits(marks, sizeof marks);
}

/* `record` is where the event's record starts in the job's, if it has one. An event that is written
 * is known by that. For any other, a few numbers will do. */
static void count_in_run(const Work *work, const DecidedEvent *decided, size_t record,
                         bool degraded) {
  Job *job = work->job;
  const Conditions *conditions = work->conditions;
  const Odin *odin = &decided->results->odin[decided->event];
  const bool flagged = is_flagged(decided->results->flags[decided->event]);
  const bool accepted = decided->results->decisions[decided->event].accepted;
  RunCounts counts = {.basis = {.run = odin->run,
                                .config_id = job->trigger->sequence->id,
                                .adjustments = work->adjusted ? work->adjusted->id : 0,
                                .version = ROSSI_VERSION},
                      .accepted = !flagged && accepted,
                      .rejected = !flagged && !accepted,
                      .flagged = flagged,
                      .degraded = degraded,
                      .lowest_event = odin->event_number,
                      .highest_event = odin->event_number,
                      .input_digest = input_hash(job, decided)};
  counts.digest = record < job->records.size
                      ? XXH3_64bits(job->records.data + record, job->records.size - record)
                      : counts.input_digest;
  if (odin->valid) {
    counts.basis.geometry = conditions->stamp.geometry_id;
    counts.basis.conditions = conditions->id;
    counts.basis.polarity = conditions->stamp.polarity;
  }
  run_list_add(&job->runs, &counts);
  if (!work->adjusted && !job->names_all_events) return;
  const uint64_t number = range_number(odin, job->batch, decided->position);
  ranges_add(&job->runs.ranges, (EventRange){odin->run, counts.basis.adjustments, number, number});
}

static Witnesses witnesses_of(const Work *work, const Results *results) {
  const Trigger *trigger = work->job->trigger;
  return (Witnesses){trigger->output, &trigger->monitors, &work->conditions->roster,
                     &work->job->workspace->index, results};
}

static void handle_results(const Results *results, void *context) {
  const Work *work = context;
  Job *job = work->job;
  Workspace *space = job->workspace;
  const double start = clock_seconds();
  trace_phase(job->tracer, "(output assembly)");
  const Witnesses witnesses = witnesses_of(work, results);
  for (uint32_t e = 0; e < results->n_events; e++) {
    const uint32_t position = space->index.position[results->first + e], flags = results->flags[e];
    const bool degraded = count_event(work, results, e);
    const bool out_of_sync = space->index.out_of_sync[results->first + e]; /* which is no damage */
    if (flags & (out_of_sync ? STRAY_FLAGS : FLAG_BAD_ODIN))
      report_fault(job, position, &results->odin[e], flags);
    const DecidedEvent decided = {job->batch, position, results, e};
    const size_t record = job->records.size;
    job->tally.incomplete_reports += !assemble_event(&space->assembler, &decided, &job->records);
    count_in_run(work, &decided, record, degraded);
    if (job->checks_geometry && results->odin[e].valid)
      geometry_check_note(&job->geometry_check, &space->index, results, e,
                          is_unlikely_geometry(&work->stamps));
    evidence_add_event(&job->evidence, &witnesses, e);
    tuple_event(job->tuples, results, e, job->batch, position);
    dump_event(&job->trigger->dump, job->dump, results, e, job->batch, position);
    if (job->trigger->options.observe) job->trigger->options.observe(results, e, &job->notes);
    if (space->validation.checker)
      validate_event(&space->validation, results, e, job->batch, position);
  }
  job->tally.output_seconds += clock_seconds() - start;
}

static void handle_probe(const Results *results, void *context) {
  const Work *work = context;
  const Witnesses witnesses = witnesses_of(work, results);
  for (uint32_t e = 0; e < results->n_events; e++) {
    count_event(work, results, e);
    evidence_add_event(work->evidence, &witnesses, e);
  }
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

static bool choose_conditions(Work *work, uint32_t first, uint32_t *count, Error *error) {
  Job *job = work->job;
  const Conditions *conditions =
      job->has_run && !job->unjudged
          ? stamped_conditions(&work->stamps, first, count, work->tally, error)
          : job->conditions;
  job->misfit = !conditions;
  if (conditions)
    work->conditions = adjusted_conditions(work->adjusted, job->trigger->conditions, conditions);
  return !job->misfit;
}

static bool prepare_slice(void *context, uint32_t first, uint32_t *count, Events *events,
                          Error *error) {
  Work *work = context;
  Job *job = work->job;
  BankIndex *index = &job->workspace->index;
  if (job->recorded &&
      !recorded_slice(job->recorded, job->batch, first, count, index, &work->adjusted)) {
    *events = (Events){0};
    return true;
  }
  if (!choose_conditions(work, first, count, error)) return false;
  const double start = clock_seconds();
  trace_phase(job->tracer, "(bank indexing)");
  (work->by_blocks ? batch_index_blocks : batch_index)(job->batch, first, *count, work->banks,
                                                       index);
  flag_strays(job, index);
  *events = indexed_events(index, masked_sequence(work), work->conditions);
  events->scales = work->adjusted ? work->adjusted->scales : NULL;
  events->memory = batch_memory(job->batch);
  evidence_begin_slice(work->evidence, &work->conditions->roster, index);
  work->tally->index_seconds += clock_seconds() - start;
  work->tally->unknown_banks += index->unknown_banks;
  if (work->tally == &job->tally) note_error_banks(job, index);
  return true;
}

static bool run_probe(Work work, Stream *stream) {
  Job *job = work.job;
  Probe *probe = &job->probe;
  if (!probe->tally.lines) probe->tally = tally_create(job->trigger->sequence);
  tally_clear(&probe->tally, job->trigger->sequence);
  evidence_clear(&probe->evidence);
  work.adjusted = probe->adjusted;
  work.tally = &probe->tally;
  work.evidence = &probe->evidence;
  const uint32_t size = batch_size(job->batch);
  const Slices slices = {size < probe->n_events ? size : probe->n_events, prepare_slice,
                         handle_probe, &work};
  return stream_run(stream, &slices, &probe->tally.stream, &job->error);
}

static void clear_results(Job *job) {
  job->notes.size = job->records.size = job->faults.size = job->error_sources.size = 0;
  job->misfit = false;
  job->geometry_check = (GeometryCheck){0};
  for (size_t f = 0; f < job->trigger->dump.n_files; f++) job->dump[f].size = 0;
  tuple_text_clear(job->tuples);
  run_list_clear(&job->runs);
  evidence_clear(&job->evidence);
  tally_clear(&job->tally, job->trigger->sequence);
  job->tally.stream.profile = job->profile;
  job->tally.stream.tracer = job->tracer;
}

/* In a stream's thread: indexes, reconstructs and decides the events, and builds their output. */
static void run_job(Task *task, Stream *stream) {
  Job *job = (Job *)task;
  clear_results(job);
  batch_unpack(job->batch);
  Work work = {job,
               stamps_of(job->trigger->conditions, job->conditions, job->batch),
               job->conditions,
               job->unjudged ? 0 : sequence_banks(job->trigger->sequence),
               stream_backend(stream)->like_gpu,
               job->adjusted,
               &job->tally,
               &job->evidence};
  const Slices slices = {batch_size(job->batch), prepare_slice, handle_results, &work};
  job->failed = !stream_run(stream, &slices, &job->tally.stream, &job->error) ||
                (job->probe.n_events && !run_probe(work, stream));
  assemble_batch(&job->workspace->assembler, &job->records);
  for (uint32_t i = 0; i < batch_damage_count(job->batch); i++, job->tally.damage++) {
    const char *fault = batch_damage(job->batch, i);
    buffer_append(&job->faults, fault, strlen(fault) + 1);
  }
  trace_phase(job->tracer, NULL);
  job->tally.bytes_out = job->records.size;
}

Job *job_create(const Trigger *trigger) {
  Job *job = allocate(1, sizeof *job);
  *job = (Job){.task.run = run_job,
               .trigger = trigger,
               .dump = allocate(trigger->dump.n_files, sizeof(Buffer)),
               .tuples = tuple_text_create(trigger->tuples),
               .tally = tally_create(trigger->sequence)};
  return job;
}

static void drop_adjustments(Job *job) {
  adjusted_release(job->adjusted);
  adjusted_release(job->probe.adjusted);
  job->adjusted = job->probe.adjusted = NULL;
  job->probe.n_events = 0;
}

void job_destroy(Job *job) {
  drop_adjustments(job);
  tally_free(&job->probe.tally);
  evidence_free(&job->probe.evidence);
  buffer_free(&job->records);
  buffer_free(&job->faults);
  buffer_free(&job->notes);
  buffer_free(&job->error_sources);
  for (size_t f = 0; f < job->trigger->dump.n_files; f++) buffer_free(&job->dump[f]);
  free(job->dump);
  tuple_text_destroy(job->tuples);
  tally_free(&job->tally);
  run_list_free(&job->runs);
  evidence_free(&job->evidence);
  free(job);
}

void job_begin(Job *job) {
  job->batch = job->workspace->batch;
  job->profile = false;
  job->tracer = (Tracer){0};
  job->unjudged = 0;
  drop_adjustments(job);
}

void job_name_adjustments(Job *job) {
  for (size_t i = 0; i < run_list_size(&job->runs); i++) {
    const uint64_t id = run_list_at(&job->runs, i)->basis.adjustments;
    const Adjusted *adjusted = job->recorded ? recorded_set(job->recorded, id) : job->adjusted;
    if (id) run_list_add_adjustments(&job->runs, id, adjusted->list);
  }
}

void workspace_open(Workspace *workspace, const Trigger *trigger) {
  *workspace =
      (Workspace){.batch = batch_create(),
                  .validation.checker = trigger->options.validate ? checker_create() : NULL};
  assembler_open(&workspace->assembler, trigger->output);
}

void workspace_close(Workspace *workspace) {
  batch_destroy(workspace->batch);
  bank_index_free(&workspace->index);
  assembler_close(&workspace->assembler);
  validation_free(&workspace->validation);
}
