#include "main/daemon/rolling.h"

#include "main/output/sidecars.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>

static const char EXTENSION[] = ".mdf";

static Path folder_of(const char *name) {
  Path copy, folder;
  snprintf(copy.text, sizeof copy.text, "%s", name);
  snprintf(folder.text, sizeof folder.text, "%s", dirname(copy.text));
  return folder;
}

bool rolling_open(RollingFiles *files, const char *name, uint64_t max_bytes, Error *error) {
  struct stat status = {.st_mode = S_IFREG};
  stat(name, &status);
  *files = (RollingFiles){.name = name, .max_bytes = max_bytes, .rolls = S_ISREG(status.st_mode)};
  if (S_ISDIR(status.st_mode))
    return FAIL(error, "the output %s is a folder: give a name in it, such as accepted.mdf", name);
  return !files->rolls || check_folder(folder_of(name).text, W_OK, error) ||
         FAIL_IN(error, "cannot write %s", name);
}

/* A new file is safe only once its name is. */
static bool sync_folder(const char *name, Error *error) {
  const Path path = folder_of(name);
  const int folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool synced = (folder >= 0 && (fsync(folder) == 0 || errno == EINVAL)) ||
                      FAIL(error, "cannot write in %s: %s", path.text, strerror(errno));
  if (folder >= 0) close(folder);
  return synced;
}

static bool create_next(RollingFiles *files, const Sequence *sequence, Error *error) {
  const char *dot = strrchr(files->name, '.');
  const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - files->name) : strlen(files->name);
  do {
    snprintf(files->path.text, sizeof files->path.text, "%.*s_%010u_%04u%s", (int)stem, files->name,
             files->run, ++files->number, EXTENSION);
    files->file = output_file_open(files->path.text, false, error);
  } while (!files->file && errno == EEXIST);
  if (!files->file) return false;
  files->n_files++;
  log_line("run %u, configuration 0x%08x: writing %s", files->run, sequence->id, files->path.text);
  return write_sidecars(sequence, files->path.text, error) && sync_folder(files->name, error);
}

static bool roll(RollingFiles *files, uint32_t run, const Sequence *sequence, Error *error) {
  if (!rolling_sync(files, error)) return false;
  rolling_close(files);
  if (run != files->run) files->number = 0;
  files->run = run;
  files->config_id = sequence->id;
  if (files->rolls) return create_next(files, sequence, error);
  snprintf(files->path.text, sizeof files->path.text, "%s", files->name);
  files->file = output_file_open(files->name, false, error);
  return files->file != NULL;
}

bool rolling_write(RollingFiles *files, const Job *job, const Sequence *sequence, Error *error) {
  const size_t size = job->records.size;
  if (!job->tally.events_in) return true;
  const uint32_t run = job->run ? job->run : files->run; /* events without ODIN go with any */
  const bool full = size && files->size && files->size + size > files->max_bytes;
  const bool outdated = full || run != files->run || sequence->id != files->config_id;
  if ((!files->file || (files->rolls && outdated)) && !roll(files, run, sequence, error))
    return false;
  files->size += size;
  files->unsynced |= size > 0;
  return output_file_write(files->file, job->records.data, size, error);
}

bool rolling_sync(RollingFiles *files, Error *error) {
  if (!files->unsynced) return true;
  files->unsynced = false;
  return output_file_sync(files->file, error);
}

void rolling_close(RollingFiles *files) {
  output_file_close(files->file);
  files->file = NULL;
  files->size = 0;
  files->unsynced = false;
}
