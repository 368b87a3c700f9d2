#include "main/trigger/conditions.h"

#include "base/files.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Around a change of run, batches of the old one still come: sent again, or by a slower feeder. */
enum { KEPT_RUNS = 2 };

typedef struct Runs {
  Conditions kept[KEPT_RUNS];
  uint64_t n_loaded;
  pthread_mutex_t lock;   /* for the next */
  Conditions variants[4]; /* by polarity and cabling; each without tables until it is asked for */
} Runs;

bool runs_open(Trigger *trigger, Error *error) {
  const char *folder = trigger->options.conditions;
  trigger->runs = allocate(1, sizeof(Runs));
  pthread_mutex_init(&trigger->runs->lock, NULL);
  return !folder || check_folder(folder, R_OK, error) || FAIL_IN(error, "--conditions");
}

void runs_close(Trigger *trigger) {
  if (!trigger->runs) return;
  for (size_t i = 0; i < KEPT_RUNS; i++) conditions_free(&trigger->runs->kept[i]);
  for (size_t i = 0; i < COUNT_OF(trigger->runs->variants); i++)
    conditions_free(&trigger->runs->variants[i]);
  free(trigger->runs);
}

const Conditions *runs_find(const Trigger *trigger, uint32_t run) {
  if (!trigger->options.conditions) return &trigger->conditions;
  for (size_t i = 0; i < KEPT_RUNS; i++)
    if (trigger->runs->kept[i].is_of_run && trigger->runs->kept[i].run == run)
      return &trigger->runs->kept[i];
  return NULL;
}

const Conditions *runs_load(const Trigger *trigger, uint32_t run, Error *error) {
  Path folder;
  snprintf(folder.text, sizeof folder.text, "%s/%u", trigger->options.conditions, run);
  Geometry geometry = trigger->geometry;
  geometry.run_folder = folder.text;
  geometry.polarity = 0; /* the run's own */
  Conditions loaded = {0};
  if (!check_folder(folder.text, R_OK, error) ||
      !conditions_build(&loaded, trigger->sequence, &geometry, error)) {
    conditions_free(&loaded);
    error_prefix(error, "no conditions for run %u", run);
    return NULL;
  }
  loaded.is_of_run = true;
  loaded.run = run;
  loaded.serial = ++trigger->runs->n_loaded;
  Conditions *oldest = &trigger->runs->kept[loaded.serial % KEPT_RUNS];
  conditions_free(oldest);
  *oldest = loaded;
  return oldest;
}

bool runs_check_polarity(const Trigger *trigger, const Conditions *conditions, Error *error) {
  const int asked = trigger->geometry.polarity, found = conditions->stamp.polarity;
  return !asked || !found || asked == found ||
         FAIL(error, "--polarity says %s, but --conditions has the field %s for run %u",
              polarity_name(asked), polarity_name(found), conditions->run);
}

const Conditions *runs_variant(const Trigger *trigger, int polarity, bool run3_cabling,
                               Error *error) {
  Runs *runs = trigger->runs;
  Geometry geometry = trigger->geometry;
  geometry.polarity = polarity;
  geometry.run3_cabling = run3_cabling;
  Conditions *other = &runs->variants[2 * (polarity > 0) + run3_cabling];
  pthread_mutex_lock(&runs->lock);
  const bool built = other->tables || conditions_build(other, trigger->sequence, &geometry, error);
  if (!built) {
    conditions_free(other);
    *other = (Conditions){0};
  }
  pthread_mutex_unlock(&runs->lock);
  return built ? other : NULL;
}
