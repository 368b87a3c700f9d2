/* A channel is hot beyond doubt if it passes the strict limits of the check for alarms. A source
 * is if its decoder leaves all of it out of most events, as noisy: in the others, its noise is just
 * under the limit, and makes ghosts. A decoder that skips an event finds no noise in it, so the
 * physics crossings, in which all decoders run, are also judged by themselves.
 *
 * A masked channel gives no hits. So now and then a job has a probe, which runs some of its events
 * again without a few of the masks. A mask is lifted when probes show its subject to be under a
 * much lower limit than the one that it was masked at. */
#include "main/daemon/hot_masks.h"

#include <stdio.h>
#include <stdlib.h>

#define NOISY_SHARE_TO_MASK 0.5
#define NOISY_SHARE_TO_LIFT 0.1

/* Many hot channels at once hide each other, so a probe leaves out only a few masks. */
enum { PROBE_EVENTS = 256, MASKS_A_PROBE = 8 };

/* The gap between probes grows by a quarter for as long as they find what they expect. */
enum { LEAST_GAP = 1000, MOST_GAP = 128000 };

enum { MAX_OWN_MASKS = 256 };

/* The events that a source is judged in. */
typedef enum { AMONG_ALL, AMONG_PHYSICS, SOURCE_SHARES } Among;
_Static_assert((int)SOURCE_SHARES <= BLAME_REASONS, "a mask has room for them");

typedef struct {
  MaskSubject subject;
  Share shares[SOURCE_SHARES];
} NoisySource;

typedef struct {
  MaskSubject subject;
  Share shares[BLAME_REASONS]; /* of a source: by Among */
  bool seems_sound;            /* in its last probe */
  uint64_t last_probe;
} OwnMask;

static size_t count_masks(const HotMasks *hot) { return hot->masks.size / sizeof(OwnMask); }
static OwnMask *mask_at(const HotMasks *hot, size_t i) { return (OwnMask *)hot->masks.data + i; }

/* Its first `n_over` shares must come under their limits before it is lifted. */
static void add_mask(HotMasks *hot, MaskSubject subject, int n_over, const char *reason,
                     Standing *standing) {
  const SubjectName name = mask_subject_name(subject);
  if (count_masks(hot) == MAX_OWN_MASKS ||
      adjustments_find(standing->list, ADJUST_MASK, name.text, NULL) ||
      !standing_make(standing, &(Adjustment){ADJUST_MASK, name.text, 0, true, reason}))
    return;
  OwnMask mask = {.subject = subject};
  for (int r = 0; r < n_over; r++) mask.shares[r].is_over = true;
  buffer_append(&hot->masks, &mask, sizeof mask);
  hot->probe_gap = LEAST_GAP;
}

/* Those that were lifted, or that an operator has taken over. */
static void forget_others(HotMasks *hot, const Standing *standing) {
  size_t kept = 0;
  for (size_t i = 0; i < count_masks(hot); i++)
    if (standing_is_daemons(standing, ADJUST_MASK,
                            mask_subject_name(mask_at(hot, i)->subject).text))
      *mask_at(hot, kept++) = *mask_at(hot, i);
  hot->masks.size = kept * sizeof(OwnMask);
}

static bool is_judged(const EventEvidence *event) {
  return event->roster && !event->odin.non_zero_suppressed;
}

static const Blame *blames_from(const Evidence *evidence, size_t first) {
  return evidence->blames.size ? (const Blame *)evidence->blames.data + first : NULL;
}

static void find_hot_channels(HotMasks *hot, const Evidence *evidence, Standing *standing) {
  if (!hot->channels) hot->channels = allocate(1, sizeof *hot->channels);
  ChannelCheck *check = hot->channels;
  check->is_strict = true;
  for (size_t e = 0, first = 0; e < evidence->events.size / sizeof(EventEvidence); e++) {
    const EventEvidence *event = (const EventEvidence *)evidence->events.data + e;
    if (is_judged(event))
      check_channels(check, blames_from(evidence, first), event->n_blames, event->fingerprint,
                     NULL);
    first += event->n_blames;
  }
  for (uint32_t i = 0; i < check->n_hot; i++) {
    const Suspect *suspect = &check->suspects[check->hot[i]];
    char reason[MAX_REASON_BYTES];
    describe_guilt(check, suspect, reason, sizeof reason);
    add_mask(hot, (MaskSubject){.detector = suspect->channel.detector, .id = suspect->channel.id},
             BLAME_REASONS, reason, standing);
  }
}

/* A noisy ECal card, UT lane or VELO sensor of Run 3 is only part of its source. */
static bool is_left_out_whole(const FaultySource *fault) {
  const bool is_velo = fault->kind == RAW_VELO_CLUSTERS || fault->kind == RAW_VELO_PIXELS;
  return fault->cause == FAULT_NOISY && (fault->kind == RAW_SCIFI || fault->kind == RAW_MUON ||
                                         (is_velo && !(fault->source >> SUBSYSTEM_SHIFT)));
}

static double count_events(const Tally *tally, Among among) {
  return (double)(among == AMONG_ALL ? tally->events_in : tally->physics_crossings);
}

static double noisy_events(const Tally *tally, MaskSubject source, Among among) {
  for (size_t i = 0; i < faulty_count(&tally->faulty); i++) {
    const FaultySource *fault = faulty_at(&tally->faulty, i);
    if (fault->cause == FAULT_NOISY && fault->kind == source.kind && fault->source == source.id)
      return (double)(among == AMONG_ALL ? fault->events : fault->physics_crossings);
  }
  return 0;
}

static void suspect_source(HotMasks *hot, const FaultySource *fault) {
  const NoisySource *known = (const NoisySource *)hot->noisy.data;
  for (size_t i = 0; i < hot->noisy.size / sizeof *known; i++)
    if (known[i].subject.kind == fault->kind && known[i].subject.id == fault->source) return;
  const NoisySource source = {
      .subject = {.is_source = true, .kind = fault->kind, .id = fault->source}};
  buffer_append(&hot->noisy, &source, sizeof source);
}

/* Returns whether the source is still only suspected. */
static bool judge_source(HotMasks *hot, NoisySource *source, const Tally *tally,
                         Standing *standing) {
  bool is_noisy = false, is_suspect = false;
  for (Among among = 0; among < SOURCE_SHARES; among++) {
    Share *share = &source->shares[among];
    is_noisy |= share_add(share, NOISY_SHARE_TO_MASK, count_events(tally, among),
                          noisy_events(tally, source->subject, among));
    is_suspect |= share->cases > 0;
  }
  const bool in_physics = source->shares[AMONG_PHYSICS].cases > 0;
  if (is_noisy)
    add_mask(hot, source->subject, in_physics ? SOURCE_SHARES : AMONG_PHYSICS,
             "it is noisy in most events", standing);
  return is_suspect && !is_noisy;
}

static void find_noisy_sources(HotMasks *hot, const Tally *tally, Standing *standing) {
  for (size_t i = 0; i < faulty_count(&tally->faulty); i++)
    if (is_left_out_whole(faulty_at(&tally->faulty, i)))
      suspect_source(hot, faulty_at(&tally->faulty, i));
  NoisySource *sources = (NoisySource *)hot->noisy.data;
  size_t kept = 0;
  for (size_t i = 0; i < hot->noisy.size / sizeof *sources; i++)
    if (judge_source(hot, &sources[i], tally, standing)) sources[kept++] = sources[i];
  hot->noisy.size = kept * sizeof *sources;
}

/* Returns the number of events, and adds up what the channel is blamed for in them. */
static double count_blames(const Evidence *evidence, MaskSubject channel, double *cases) {
  double n_events = 0;
  for (size_t e = 0, first = 0; e < evidence->events.size / sizeof(EventEvidence); e++) {
    const EventEvidence *event = (const EventEvidence *)evidence->events.data + e;
    const Blame *blames = blames_from(evidence, first);
    first += event->n_blames;
    if (!is_judged(event)) continue;
    n_events++;
    float weights[BLAME_REASONS] = {0};
    for (size_t b = 0; blames && b < event->n_blames; b++)
      if (blames[b].channel.id == channel.id && blames[b].channel.detector == channel.detector)
        weights[blames[b].reason] += blames[b].weight;
    weights[BLAME_PRESENT] = weights[BLAME_FIRED] > 0;
    for (int r = 0; r < BLAME_REASONS; r++) cases[r] += min_float(weights[r], 1);
  }
  return n_events;
}

/* A probe without such events says nothing of the share. */
static void add_probed(OwnMask *mask, Share *share, double limit, double events, double cases) {
  if (events > 0) share_add(share, limit, events, cases);
  mask->seems_sound &= events > 0 ? cases <= limit * events : !share->is_over;
}

/* Returns whether the subject is still held to be hot. */
static bool read_probe(OwnMask *mask, const Probe *probe) {
  mask->seems_sound = true;
  if (mask->subject.is_source) {
    for (Among among = 0; among < SOURCE_SHARES; among++)
      add_probed(mask, &mask->shares[among], NOISY_SHARE_TO_LIFT,
                 count_events(&probe->tally, among),
                 noisy_events(&probe->tally, mask->subject, among));
  } else {
    double cases[BLAME_REASONS] = {0};
    const double events = count_blames(&probe->evidence, mask->subject, cases);
    for (BlameReason r = 0; r < BLAME_REASONS; r++)
      add_probed(mask, &mask->shares[r], blame_limit(r), events, cases[r]);
  }
  bool is_hot = false;
  for (BlameReason r = 0; r < BLAME_REASONS; r++) is_hot |= mask->shares[r].is_over;
  return is_hot;
}

static void lift_recovered(HotMasks *hot, const Probe *probe, Standing *standing) {
  const size_t before = count_masks(hot);
  const json_t *stayed = probe->adjusted ? probe->adjusted->list : NULL;
  for (size_t i = 0; i < count_masks(hot); i++) {
    const SubjectName name = mask_subject_name(mask_at(hot, i)->subject);
    if (!adjustments_find(stayed, ADJUST_MASK, name.text, NULL) &&
        !read_probe(mask_at(hot, i), probe))
      standing_lift(standing, ADJUST_MASK, name.text, "as it has recovered");
  }
  forget_others(hot, standing);
  /* The others may have had the same cause. */
  if (count_masks(hot) < before) hot->since_probe = hot->probe_gap = LEAST_GAP;
}

void hot_masks_judge(HotMasks *hot, const Job *job, Standing *standing) {
  forget_others(hot, standing);
  if (job->probe.n_events) lift_recovered(hot, &job->probe, standing);
  find_hot_channels(hot, &job->evidence, standing);
  find_noisy_sources(hot, &job->tally, standing);
}

/* Those that seem to have recovered come first, then those that have waited longest. */
static int by_urgency(const void *one, const void *other) {
  const OwnMask *a = one, *b = other;
  if (a->seems_sound != b->seems_sound) return b->seems_sound - a->seems_sound;
  return (a->last_probe > b->last_probe) - (a->last_probe < b->last_probe);
}

void hot_masks_plan(HotMasks *hot, Job *job, const Standing *standing) {
  forget_others(hot, standing);
  if (!count_masks(hot) || job->unjudged) return;
  qsort(hot->masks.data, count_masks(hot), sizeof(OwnMask), by_urgency);
  hot->since_probe += batch_size(job->batch);
  if (hot->since_probe < hot->probe_gap && !mask_at(hot, 0)->seems_sound) return;
  if (!mask_at(hot, 0)->seems_sound && hot->probe_gap < MOST_GAP)
    hot->probe_gap += hot->probe_gap / 4;
  hot->since_probe = 0;
  hot->n_probes++;
  json_t *list = json_copy(standing->list);
  for (size_t i = 0; i < count_masks(hot) && i < MASKS_A_PROBE; i++) {
    adjustments_remove(list, ADJUST_MASK, mask_subject_name(mask_at(hot, i)->subject).text);
    mask_at(hot, i)->last_probe = hot->n_probes;
  }
  job->probe.adjusted = adjusted_create(job->trigger->sequence, list);
  job->probe.n_events = PROBE_EVENTS;
  json_decref(list);
}

void hot_masks_free(HotMasks *hot) {
  free(hot->channels);
  buffer_free(&hot->noisy);
  buffer_free(&hot->masks);
  *hot = (HotMasks){0};
}
