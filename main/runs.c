#include "main/runs.h"

#include "base/files.h"

#include <stdio.h>
#include <stdlib.h>

/* Around a change of run, batches of the old one still come: sent again, or by a slower feeder. */
enum { KEPT_RUNS = 2 };

typedef struct Runs {
  Conditions kept[KEPT_RUNS];
  uint64_t n_loaded;
} Runs;

bool runs_open(Trigger *trigger, Error *error) {
  const char *folder = trigger->options.conditions;
  if (!folder) return true;
  trigger->runs = allocate(1, sizeof(Runs));
  return check_folder(folder, R_OK, error) || FAIL_IN(error, "--conditions");
}

void runs_close(Trigger *trigger) {
  for (size_t i = 0; trigger->runs && i < KEPT_RUNS; i++) conditions_free(&trigger->runs->kept[i]);
  free(trigger->runs);
}

const Conditions *runs_find(const Trigger *trigger, uint32_t run) {
  if (!trigger->runs || !run) return &trigger->conditions;
  for (size_t i = 0; i < KEPT_RUNS; i++)
    if (trigger->runs->kept[i].run == run) return &trigger->runs->kept[i];
  return NULL;
}

const Conditions *runs_load(const Trigger *trigger, uint32_t run, Error *error) {
  Path folder;
  snprintf(folder.text, sizeof folder.text, "%s/%u", trigger->options.conditions, run);
  Geometry geometry = trigger->geometry;
  geometry.run_folder = folder.text;
  Conditions loaded = {0};
  if (!check_folder(folder.text, R_OK, error) ||
      !conditions_build(&loaded, trigger->sequence, &geometry, error)) {
    conditions_free(&loaded);
    error_prefix(error, "no conditions for run %u", run);
    return NULL;
  }
  loaded.run = run;
  loaded.serial = ++trigger->runs->n_loaded;
  Conditions *oldest = &trigger->runs->kept[loaded.serial % KEPT_RUNS];
  conditions_free(oldest);
  *oldest = loaded;
  return oldest;
}
