#include "main/trigger/stamps.h"

#include "main/cli/geometry_options.h"

#include <inttypes.h>

/* The simulator puts the stamp after ODIN, and only a packet has it elsewhere. So real events, with
 * their thousand banks, are not searched to the end. */
enum { BANKS_TO_THE_STAMP = 2 };

Stamps stamps_of(ConditionsStore *store, const Conditions *given, const Batch *batch) {
  const bool simulated = batch_size(batch) && stamp_read(batch, 0, UINT32_MAX).polarity;
  return (Stamps){store, given, batch, simulated};
}

static Stamp stamp_at(const Stamps *stamps, uint32_t event) {
  return stamp_read(stamps->batch, event, stamps->simulated ? UINT32_MAX : BANKS_TO_THE_STAMP);
}

static bool same_stamp(Stamp one, Stamp other) {
  return one.geometry_id == other.geometry_id && one.polarity == other.polarity;
}

static const char *remedy(const Stamp *foreign) {
  switch (foreign->detector) {
  case STAMP_BUILT_IN: return "the built-in one: leave out --geometry and --run3-cabling";
  case STAMP_BUILT_IN_RUN3_IN_ORDER:
  case STAMP_BUILT_IN_RUN3: return "the built-in one with --run3-cabling";
  default: return "a folder of blobs: give it as --geometry";
  }
}

static void describe_foreign(const Stamp *foreign, const Stamp *own, Error *error) {
  error_set(error,
            "events were simulated with geometry %016" PRIx64 ", not %016" PRIx64 "; theirs is %s",
            foreign->geometry_id, own->geometry_id, remedy(foreign));
}

static const Conditions *follow_stamp(const Stamps *stamps, const Stamp *stamp, Error *error) {
  const Conditions *given = stamps->given;
  const Geometry *options = &stamps->store->geometry;
  const bool flips = given->stamp.polarity && stamp->polarity != given->stamp.polarity;
  if (flips && (given->is_of_run || options->polarity)) {
    error_set(error, "events were simulated with the field %s, but %s says %s",
              polarity_name(stamp->polarity),
              given->is_of_run ? "their run's polarity.bin in --conditions" : "--polarity",
              polarity_name(given->stamp.polarity));
    return NULL;
  }
  const bool is_run3 =
      stamp->detector == STAMP_BUILT_IN_RUN3 || stamp->detector == STAMP_BUILT_IN_RUN3_IN_ORDER;
  const uint32_t detector = is_run3 && !options->folder ? stamp->detector : given->stamp.detector;
  if (!flips && detector == given->stamp.detector) return given;
  return conditions_variant(stamps->store, given, stamp->polarity, detector, error);
}

/* Other blobs may be given on purpose, as in a study of misalignment. And the built-in detector of
 * one release need not be that of the next. */
static bool check_geometry(const Conditions *used, const Stamp *stamp, Tally *tally, Error *error) {
  const Stamp *own = &used->stamp;
  if (stamp->geometry_id == own->geometry_id || stamp->geometry_id == used->calibrated_on)
    return true;
  tally->foreign = *stamp;
  tally->own = *own;
  if (own->detector == STAMP_FOLDER || own->detector == stamp->detector) return true;
  describe_foreign(stamp, own, error);
  return false;
}

const Conditions *stamped_conditions(const Stamps *stamps, uint32_t first, uint32_t *count,
                                     Tally *tally, Error *error) {
  const Stamp stamp = stamp_at(stamps, first);
  uint32_t alike = 1;
  while (alike < *count && same_stamp(stamp, stamp_at(stamps, first + alike))) alike++;
  *count = alike;
  if (!stamp.polarity) return stamps->given;
  const Conditions *used = follow_stamp(stamps, &stamp, error);
  return used && check_geometry(used, &stamp, tally, error) ? used : NULL;
}

bool is_unlikely_geometry(const Stamps *stamps) {
  const Stamp *own = &stamps->store->own.stamp;
  return !stamps->simulated && own->detector != STAMP_FOLDER &&
         stamps->given->stamp.geometry_id == own->geometry_id;
}

void warn_of_foreign_geometry(const Stamp *foreign, const Stamp *own) {
  if (!foreign->polarity) return;
  Error difference;
  describe_foreign(foreign, own, &difference);
  complain("warning: %s", difference.message);
}
