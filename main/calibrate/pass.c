#include "main/calibrate/pass.h"

#include "host/calibration/velo_halves.h"
#include "main/trigger/file_ends.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { FINGERPRINTS = 2 * (MAX_COUNTED_EVENTS + 1) };

typedef struct {
  Sink sink;
  Pass *pass;
  const PassOptions *options;
  uint64_t *fingerprints; /* a hash table of the events so far */
} Gatherer;

/* Copies of an event would make each of its hits look hot, and each error too small. */
static bool is_repeat(Gatherer *gatherer, const NotesHeader *header, const uint8_t *lists) {
  const uint32_t *sizes = header->sizes;
  const size_t size = (size_t)sizes[NOTED_VELO_IDS] + sizes[NOTED_UT_IDS] + sizes[NOTED_SCIFI_IDS];
  if (size == 0) return false;
  const uint64_t fingerprint = XXH3_64bits(lists, size) | 1;
  size_t place = (fingerprint >> 1) % FINGERPRINTS;
  while (gatherer->fingerprints[place] && gatherer->fingerprints[place] != fingerprint)
    place = (place + 1) % FINGERPRINTS;
  const bool known = gatherer->fingerprints[place];
  gatherer->fingerprints[place] = fingerprint;
  return known;
}

static void gather_list(Gatherer *gatherer, NotedList list, const void *items, size_t size) {
  Occupancy *occupancy = gatherer->options->occupancy;
  if (size == 0 || (list <= NOTED_ECAL_ADC && !occupancy)) return;
  if (list < NOTED_ECAL_ADC) {
    occupancy_add_hits(occupancy, (MaskedDetector)list, items, size / sizeof(uint32_t));
  } else if (list == NOTED_ECAL_ADC) {
    occupancy_add_cells(occupancy, items);
  } else {
    void *copy = memcpy(buffer_extend(&gatherer->pass->lists[list], size), items, size);
    for (size_t t = 0; list == NOTED_HALF_TRACKS && t < size / sizeof(HalfTrack); t++)
      ((HalfTrack *)copy)[t].event = gatherer->pass->events;
  }
}

static bool gather(Sink *sink, const Job *job, UNUSED Error *error) {
  Gatherer *gatherer = (Gatherer *)sink;
  Pass *pass = gatherer->pass;
  for (size_t at = 0; at < job->notes.size && pass->events < gatherer->options->max_events;) {
    const NotesHeader *header = (const NotesHeader *)(job->notes.data + at);
    at += sizeof *header;
    const bool repeat = is_repeat(gatherer, header, job->notes.data + at);
    for (NotedList list = 0; list < NOTED_LISTS; at += header->sizes[list++])
      if (!repeat) gather_list(gatherer, list, job->notes.data + at, header->sizes[list]);
    pass->events += !repeat;
    pass->repeated += repeat;
  }
  return true;
}

static bool run_loop(Pass *pass, const PassOptions *options, const Trigger *trigger, Jobs *jobs,
                     Source *source, Error *error) {
  Gatherer gatherer = {{gather}, pass, options, allocate(FINGERPRINTS, sizeof(uint64_t))};
  Tally tally = tally_create(trigger->sequence);
  const Loop loop = {trigger,
                     jobs,
                     source,
                     &gatherer.sink,
                     &tally,
                     .progress_bar = isatty(STDERR_FILENO),
                     .quiet = !options->occupancy};
  const bool ok = loop_run(&loop, error);
  pass->events_in = tally.events_in;
  pass->damage = tally.damage;
  tally_free(&tally);
  free(gatherer.fingerprints);
  return ok;
}

bool pass_run(Pass *pass, const PassOptions *options, Error *error) {
  *pass = (Pass){0};
  Trigger trigger;
  FileSource input = {0};
  Jobs *jobs = NULL;
  const bool ok = trigger_open(&trigger, &options->trigger, error) &&
                  file_source_open(&input, options->inputs, trigger.options.batch,
                                   options->max_events, error) &&
                  (jobs = jobs_start(&trigger, error)) &&
                  run_loop(pass, options, &trigger, jobs, &input.source, error);
  jobs_stop(jobs);
  file_source_close(&input);
  trigger_close(&trigger);
  return ok;
}

void pass_free(Pass *pass) {
  for (size_t list = 0; list < NOTED_LISTS; list++) buffer_free(&pass->lists[list]);
}
