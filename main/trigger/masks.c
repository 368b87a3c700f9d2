#include "main/trigger/masks.h"

#include "host/conditions/conditions.h"
#include "main/alarms/roster.h"

#include <stdlib.h>

static bool check_kind(const Sequence *sequence, RawKind kind, const Geometry *geometry,
                       Error *error) {
  void *cabling = NULL;
  bool ok = true;
  for (size_t i = 0; ok && i < sequence->n_masked; i++) {
    if (sequence->masked[i].kind != kind) continue;
    if (!cabling && cabling_type(kind)) {
      cabling = condition_build(cabling_type(kind), geometry, NULL, error);
      if (!cabling) return false;
    }
    const uint16_t source = sequence->masked[i].source;
    ok = source_exists(kind, source, cabling) ||
         FAIL(error, "there is no such source as %s:%u (%#x) in %s", raw_kind_name(kind), source,
              source, geometry->folder ? geometry->folder : "the built-in detector");
  }
  free(cabling);
  return ok;
}

bool masks_check(const Sequence *sequence, const Geometry *geometry, Error *error) {
  for (RawKind kind = 0; kind < RAW_KINDS; kind++)
    if (!check_kind(sequence, kind, geometry, error)) return FAIL_IN(error, "masked_sources");
  return true;
}
