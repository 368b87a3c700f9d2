/* Output files that roll over: STEM_RUN_NUMBER.mdf, each with its configuration in FILE.yaml. A
 * file holds one run and one configuration. No file is ever overwritten or added to, so daemons can
 * share a name. A pipe or a device is written as it is. */
#pragma once

#include "base/resources.h"
#include "main/job.h"
#include "main/output_file.h"

typedef struct {
  const char *name;
  uint64_t max_bytes;
  bool rolls;

  OutputFile *file; /* NULL until there is something to write */
  Path path;
  uint32_t run, config_id, number;
  uint64_t size, n_files;
  bool unsynced;
} RollingFiles;

/* Checks that files can be made, but makes none. */
bool rolling_open(RollingFiles *files, const char *name, uint64_t max_bytes, Error *error);

bool rolling_write(RollingFiles *files, const Job *job, const Sequence *sequence, Error *error);

/* Returns once all that was written is on the disk. */
bool rolling_sync(RollingFiles *files, Error *error);

/* The next write starts a new file. */
void rolling_close(RollingFiles *files);
