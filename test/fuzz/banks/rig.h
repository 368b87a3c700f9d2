/* Takes an event through a sequence on each build of the kernels, which must agree to the byte.
 *
 * Banks lie at every alignment. What is between them is poisoned and differs from build to build,
 * and the last one ends at a page that cannot be read. */
#pragma once

#include "stream/stream.h"
#include "test/fuzz/banks/event.h"

typedef struct Rig Rig;

/* `setting` is a value of --set, or NULL. A rig lasts as long as the program. */
Rig *rig_open(const char *sequence, const char *setting);

/* A table of the built-in detector, made when it is first asked for. */
Condition built_in(const char *type, bool run3_cabling);

typedef struct {
  bool run3_cabling;
  Condition changed;  /* takes the place of the built-in table of its type, if it has one */
  bool also_reversed; /* a second event has the same banks in the opposite order */
  bool with_simt;     /* which is slow */
  void (*check)(const Results *results, uint32_t event, void *context); /* may be NULL */
  void *context;
} Trial;

/* It also requires that every table's offsets rise to its rows, and that its floats are finite. */
void rig_run(Rig *rig, const BankList *list, Trial trial);
