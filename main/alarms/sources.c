/* A source sends a bank for every event, hits or none. It is silent if it sends none, or an error
 * bank in its place, or if its number of hits stays the same through many busy events. It is faulty
 * if a decoder left some of its data out. */
#include "main/alarms/sources.h"

#include "host/conditions/channel_masks.h"

#include <stdio.h>

#define SHARE_OF_EVENTS 0.1 /* in which a detector may be absent or broken */
enum { SOURCES_FOR_EACH_BROKEN = 10, NAMED_SOURCES = 12 };

/* A lone board is never a fault of the run, though the muon system may have only ten. */
enum { LEAST_BROKEN = 2 };

/* The VELO and the SciFi each send this much for about four collisions. In a hundred such events,
 * even the outermost boards have many hits. */
enum { BUSY_BYTES = 6000, SILENT_EVENTS = 100 };

static const char *const names[WATCHED_DETECTORS] = {"VELO", "UT", "SciFi", "muon system", "ECal"};

static const char *const remedies[WATCHED_DETECTORS] = {
    "put it back in the readout; nothing is tracked without it",
    "put it back in the readout, or run hlt1_pp_no_ut",
    "put it back in the readout; no momentum is measured without it",
    "put it back in the readout, or run hlt1_pp_no_muon",
    "put it back in the readout, or run hlt1_pp_no_calo"};

static void check_presence(Share *absent, MaskedDetector detector, bool is_absent, Alarms *alarms) {
  if (!share_add(absent, SHARE_OF_EVENTS, 1, is_absent)) return;
  Alarm alarm = {"absent", masked_detector_name(detector), .remedy = remedies[detector]};
  if (!absent->is_over) {
    alarms_clear(alarms, alarm.kind, alarm.subject);
    return;
  }
  snprintf(alarm.cause, sizeof alarm.cause, "the %s is absent, and the sequence needs it",
           names[detector]);
  snprintf(alarm.evidence, sizeof alarm.evidence, "%.0f of %.0f events had none of its banks",
           absent->cases, absent->events);
  alarms_raise(alarms, &alarm);
}

static uint8_t is_broken(const DetectorCheck *check, size_t place) {
  return (check->state[place] < SOURCE_SOUND) | (check->unchanged[place] == SILENT_EVENTS);
}

/* Returns the number of broken sources. It becomes vector code, but not if it is inlined. */
__attribute__((noinline)) static uint32_t take_states(DetectorCheck *restrict check,
                                                      const uint8_t *restrict expected,
                                                      const uint8_t *restrict states,
                                                      uint8_t is_busy) {
  uint16_t broken = 0;
  for (size_t place = 0; place < SOURCE_PLACES; place++) {
    const uint8_t state = states[place], same = -(state == check->state[place]);
    const uint8_t events = check->unchanged[place];
    check->unchanged[place] = (events + (is_busy & (events < SILENT_EVENTS))) & same;
    check->state[place] = state;
    broken += expected[place] & is_broken(check, place);
  }
  return broken;
}

static void raise_broken(const DetectorCheck *check, const Roster *roster, MaskedDetector detector,
                         Alarms *alarms) {
  Buffer list = {0};
  uint32_t broken = 0, faulty = 0;
  for (uint32_t place = 0; place < SOURCE_PLACES; place++) {
    if (!roster->expected[detector][place] || !is_broken(check, place)) continue;
    faulty += check->state[place] == SOURCE_FAULTY;
    if (++broken > NAMED_SOURCES) continue;
    buffer_printf(&list, broken > 1 ? "," : ": ");
    roster_print_source(roster, detector, place, &list);
  }
  Alarm alarm = {"sources", masked_detector_name(detector),
                 .remedy = "have their boards mended, or name them in masked_sources"};
  snprintf(alarm.cause, sizeof alarm.cause,
           "a tenth or more of the %s's sources are silent or faulty", names[detector]);
  snprintf(alarm.evidence, sizeof alarm.evidence, "%u silent and %u faulty, of %u%s%s",
           broken - faulty, faulty, roster->n_expected[detector], (const char *)list.data,
           broken > NAMED_SOURCES ? " and others" : "");
  alarms_raise(alarms, &alarm);
  buffer_free(&list);
}

static void check_detector(DetectorCheck *check, const Roster *roster, const RollCall *call,
                           MaskedDetector detector, bool is_busy, Alarms *alarms) {
  const bool has_fixed_size = detector == MASKED_ECAL;
  const uint32_t broken = take_states(check, roster->expected[detector], call->states[detector],
                                      is_busy && !has_fixed_size);
  const bool too_many =
      broken >= LEAST_BROKEN && SOURCES_FOR_EACH_BROKEN * broken >= roster->n_expected[detector];
  if (!share_add(&check->broken, SHARE_OF_EVENTS, 1, too_many)) return;
  if (check->broken.is_over)
    raise_broken(check, roster, detector, alarms);
  else
    alarms_clear(alarms, "sources", masked_detector_name(detector));
}

bool check_sources(SourceCheck *check, const Roster *roster, const RollCall *call,
                   bool has_new_collisions, Alarms *alarms) {
  const bool is_busy = has_new_collisions && (call->bytes[MASKED_VELO] > BUSY_BYTES ||
                                              call->bytes[MASKED_SCIFI] > BUSY_BYTES);
  bool all_present = true;
  for (MaskedDetector d = 0; d < (int)WATCHED_DETECTORS; d++) {
    const bool is_absent = roster->n_expected[d] && !call->banks[d];
    check_presence(&check->detectors[d].absent, d, is_absent, alarms);
    if (!is_absent) check_detector(&check->detectors[d], roster, call, d, is_busy, alarms);
    all_present &= !is_absent;
  }
  return all_present;
}
