/* What is counted for each run: histograms, counters, lines and error banks. It saves each run as
 * FOLDER/RUN.json. For the event loop's thread. */
#pragma once

#include "main/trigger/job.h"

/* Zero-initialise it, and set the first two members. */
typedef struct {
  const char *folder; /* may be NULL */
  /* A replay's, whose rules say if a file may be replaced. A daemon has none, and adds to the files
   * that an earlier process left. */
  const Outputs *outputs;

  uint32_t run;
  json_t *counts;   /* of this run, so far */
  json_t *earlier;  /* what its file held before these counts were first added to it */
  bool unwritten;   /* the counts have grown since they were last written */
  uint32_t n_saves; /* how often the counts have started afresh */
  Buffer saved;     /* the runs whose file this process has written */
} Monitor;

/* Makes the folder. */
bool monitor_open(Monitor *monitor, Error *error);

/* Saves the run before, if the job begins another. */
bool monitor_add(Monitor *monitor, const Trigger *trigger, const Job *job, Error *error);

/* A new object with the present run, as in its file. */
json_t *monitor_json(const Monitor *monitor);

/* Brings the present run's file up to date, and goes on counting. */
bool monitor_write(Monitor *monitor, Error *error);

/* Does that, and starts counting afresh. */
bool monitor_save(Monitor *monitor, Error *error);
void monitor_close(Monitor *monitor);
