#include "main/alarms/share.h"

#include <math.h>

/* Chance gives such evidence at most once in e^20, or 5 * 10^8, tries. */
#define EVIDENCE_TO_RAISE 20.0
#define EVIDENCE_TO_CLEAR 4.0

/* One odd crossing may spoil its neighbours too. */
enum { LEAST_CASES = 8 };

static double log_ratio(double found, double expected) {
  return found > 0 ? found * log(found / expected) : 0;
}

/* The logarithm of how much better the counts fit their own share than the limit. */
static double evidence(const Share *share, double limit) {
  return log_ratio(share->cases, limit * share->events) +
         log_ratio(share->events - share->cases, (1 - limit) * share->events);
}

bool share_add(Share *share, double limit, double events, double cases) {
  share->events += events;
  share->cases += cases;
  if (share->is_over == (share->cases > limit * share->events)) {
    share->events = share->cases = 0;
    return false;
  }
  const bool changes =
      share->is_over ? evidence(share, limit) > EVIDENCE_TO_CLEAR
                     : share->cases >= LEAST_CASES && evidence(share, limit) > EVIDENCE_TO_RAISE;
  share->is_over ^= changes;
  return changes;
}
