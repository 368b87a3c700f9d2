/* Decides whether the share of events with some property is over a limit, as the events go by.
 *
 * It counts from the last event at which the share was on the side that it is believed to be on,
 * which is where a change most likely began (Page's test). It changes its mind when chance cannot
 * explain what came since. So a plain fault takes ten events, a slight one takes longer, and the
 * past does not dilute either. */
#pragma once

#include <stdbool.h>

/* Zero-initialise it. */
typedef struct {
  double events, cases;
  bool is_over;
} Share;

/* Adds some events, of which `cases` have the property. Returns whether `is_over` has changed; the
 * counts are then those that decided it. */
bool share_add(Share *share, double limit, double events, double cases);
