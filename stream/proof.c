#include "stream/proof.h"

#include "stream/fingerprints.h"
#include "stream/runner.h"

#include <inttypes.h>
#include <stdlib.h>

/* One stream's run over the events of a proof. */
typedef struct {
  Stream *stream;
  Buffer hashes;
  double *per_event; /* to add its totals to; may be NULL */
  uint32_t n_events;
} Witness;

static void testify(const Results *results, void *context) {
  Witness *witness = context;
  take_fingerprints(results, &witness->hashes);
  const Capacities *capacities = &witness->stream->capacities;
  for (size_t i = 0; witness->per_event && i < capacities->n_counted; i++)
    witness->per_event[i] += (double)capacities->on_device[i] / witness->n_events;
}

/* Runs the events as any others, but fetches every table and counts them nowhere. */
static bool hear(Witness *witness, const Events *events, Error *error) {
  Stream *stream = witness->stream;
  const Sequence *sequence = stream->sequence;
  StreamCounts counts = {.rows = allocate(sequence->n_tables, sizeof(uint64_t)),
                         .seconds = allocate(sequence->n_nodes, sizeof(double))};
  bool *wanted = stream->plan.wanted;
  const size_t peak = stream->pool.peak;
  stream->plan.wanted = memset(allocate(sequence->n_tables, sizeof(bool)), 1, sequence->n_tables);
  stream->is_on_trial = true;
  const bool ok = run_in_parts(stream, events, testify, witness, &counts, error);
  stream->is_on_trial = false;
  free(stream->plan.wanted);
  stream->plan.wanted = wanted;
  stream->pool.peak = peak;
  free(counts.rows);
  free(counts.seconds);
  return ok;
}

static bool hear_cpu(Proof *proof, Witness *cpu, const Stream *card, const Events *events,
                     Error *error) {
  const StreamOptions options = {.sequence = card->sequence,
                                 .conditions = card->options.conditions,
                                 .wanted = card->options.wanted,
                                 .shapes = card->options.shapes,
                                 .every_event = card->options.every_event};
  if (!proof->on_cpu) proof->on_cpu = stream_open(&options, "cpu", 0, error);
  free(proof->per_event);
  proof->per_event = allocate(card->capacities.n_counted, sizeof(double));
  *cpu = (Witness){proof->on_cpu, .per_event = proof->per_event, .n_events = events->n_events};
  return proof->on_cpu && hear(cpu, events, error);
}

static bool agree(Proof *proof, const Witness *card, const Witness *cpu, const Events *events,
                  Error *error) {
  const Stream *stream = card->stream;
  Difference difference;
  if (!find_difference(stream->sequence, &card->hashes, &cpu->hashes, &difference)) return true;
  error_set(error,
            "%s device %d (%s) is not used: it first differs from the CPU in algorithm %s, at "
            "event %" PRIu64 ": column %s of %s. Please report this; %s",
            stream->backend->name, stream->backend->number, stream->backend->device,
            difference.algorithm, events->odin[difference.event].event_number, difference.column,
            difference.table,
            stream->options.on_refusal ? "the CPU takes over" : "--backend cpu does without it");
  if (stream->options.on_refusal) {
    stream->options.on_refusal(error->message);
    proof->successor = cpu->stream->backend;
  }
  return false;
}

/* `simt` is no card, and only gets its capacities here. */
static bool compare_first_events(Proof *proof, Stream *stream, const Events *all, Error *error) {
  Events events = *all;
  events.n_events = (uint32_t)min_int((int)all->n_events, PROOF_EVENTS - (int)proof->n_events);
  Witness cpu = {0}, card = {.stream = stream};
  bool ok = hear_cpu(proof, &cpu, stream, &events, error);
  if (ok && !stream->backend->host_memory && !stream->options.unproven) {
    capacities_expect(&stream->capacities, proof->per_event, events.n_events);
    ok = hear(&card, &events, error) && agree(proof, &card, &cpu, &events, error);
  }
  buffer_free(&cpu.hashes);
  buffer_free(&card.hashes);
  for (uint32_t e = 0; e < events.n_events; e++) proof->n_events += events.odin[e].valid;
  if (ok && proof->n_events == PROOF_EVENTS) {
    stream_close(proof->on_cpu);
    proof->on_cpu = NULL;
  }
  return ok;
}

bool proof_precede(Proof *proof, Stream *stream, const Events *events, Error *error) {
  if (stream->is_proven || !events->n_events) return true;
  pthread_mutex_lock(&proof->lock);
  if (!proof->failed && proof->n_events < PROOF_EVENTS)
    proof->failed = !compare_first_events(proof, stream, events, &proof->failure);
  const bool ok = !proof->failed;
  if (ok)
    capacities_expect(&stream->capacities, proof->per_event, events->n_events);
  else
    *error = proof->failure;
  stream->is_proven = ok && proof->n_events == PROOF_EVENTS;
  pthread_mutex_unlock(&proof->lock);
  return ok;
}

void proof_free(Proof *proof) {
  stream_close(proof->on_cpu);
  free(proof->per_event);
}
