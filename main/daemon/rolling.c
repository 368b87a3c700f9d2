#include "main/daemon/rolling.h"

#include "base/clock.h"
#include "main/record/recorded_file.h"
#include "main/record/side_files.h"

#include <stdio.h>
#include <stdlib.h>

static const char EXTENSION[] = ".mdf";

/* A run's file is closed once other runs have been written for so long without it. */
#define IDLE_SECONDS 60.0

struct OpenFile {
  OpenFile *next;
  Outputs outputs;
  RecordedFile file;
  Path path;
  uint32_t run, config_id, number;
  int64_t keys[OUTPUT_KEYS];
  double last_written;
};

bool rolling_open(RollingFiles *files, Route route, uint64_t max_bytes, Error *error) {
  const char *name = route.path;
  *files = (RollingFiles){
      .name = name, .route = route, .max_bytes = max_bytes, .rolls = !is_stream(name)};
  struct stat status;
  if (stat(name, &status) == 0 && S_ISDIR(status.st_mode))
    return FAIL(error, "the output %s is a folder: give a name in it, such as accepted.mdf", name);
  return !files->rolls || check_folder(folder_of(name).text, W_OK, error) ||
         FAIL_IN(error, "cannot write %s", name);
}

static void release(OpenFile *open) {
  outputs_close(&open->outputs);
  recorded_file_free(&open->file);
}

/* Takes it out of the list. A file without a whole batch was never promised to anyone, and goes. */
static bool close_file(OpenFile **place, Error *error) {
  OpenFile *open = *place;
  *place = open->next;
  const bool closed =
      !run_list_size(&open->file.record.runs) ||
      (recorded_file_close(&open->file, error) && outputs_finish(&open->outputs, error));
  release(open);
  free(open);
  return closed;
}

static Path numbered_path(const char *name, uint32_t run, uint32_t number) {
  const char *dot = strrchr(name, '.');
  const size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - name) : strlen(name);
  Path path;
  snprintf(path.text, sizeof path.text, "%.*s_%010u_%04u%s", (int)stem, name, run, number,
           EXTENSION);
  return path;
}

static const char *last_part(const Path *path) {
  const char *slash = strrchr(path->text, '/');
  return slash ? slash + 1 : path->text;
}

bool rolling_collide(const RollingFiles *one, const RollingFiles *other) {
  if (!one->rolls || !other->rolls) return false;
  const Path a = numbered_path(one->name, 0, 0), b = numbered_path(other->name, 0, 0);
  struct stat in_a, in_b;
  return strcmp(last_part(&a), last_part(&b)) == 0 && stat(folder_of(a.text).text, &in_a) == 0 &&
         stat(folder_of(b.text).text, &in_b) == 0 && in_a.st_dev == in_b.st_dev &&
         in_a.st_ino == in_b.st_ino;
}

static bool try_name(const RollingFiles *files, OpenFile *open, const Sequence *sequence,
                     Error *error) {
  if (recorded_file_open(&open->file, &open->outputs, open->path.text, files->route.bits, sequence,
                         WRITER_DAEMON, error))
    return true;
  release(open);
  return false;
}

/* Takes the first free number after that of `open`. Another daemon may get there first. */
static bool create_next(RollingFiles *files, OpenFile *open, const Sequence *sequence,
                        Error *error) {
  do {
    open->path = numbered_path(files->name, open->run, ++open->number);
    if (!try_name(files, open, sequence, error)) continue;
    files->n_files++;
    log_line("run %u, configuration 0x%08x: writing %s", open->run, sequence->id, open->path.text);
    return true;
  } while (output_name_is_taken(open->path.text));
  return false;
}

static bool begin_file(RollingFiles *files, uint32_t run, uint32_t last_number,
                       const Sequence *sequence, Error *error) {
  OpenFile *open = allocate(1, sizeof *open);
  *open = (OpenFile){files->open, .run = run, .config_id = sequence->id, .number = last_number};
  memcpy(open->keys, sequence->keys, sizeof open->keys);
  snprintf(open->path.text, sizeof open->path.text, "%s", files->name);
  const bool begun = files->rolls ? create_next(files, open, sequence, error)
                                  : try_name(files, open, sequence, error);
  if (begun)
    files->open = open;
  else
    free(open);
  return begun;
}

/* Events without a run, or with one that cannot be believed, go with any. */
static bool suits(const RollingFiles *files, const OpenFile *open, const Job *job,
                  const Sequence *sequence) {
  const bool any_run = !job->has_run || job->unjudged;
  const bool same_yaml =
      open->config_id == sequence->id && memcmp(open->keys, sequence->keys, sizeof open->keys) == 0;
  return !files->rolls || (same_yaml && (any_run || open->run == job->run));
}

static bool is_in_batch(const OpenFile *open) { return run_list_size(&open->file.batch) > 0; }

/* A batch is not spread over two files of its run, so that each has its counts whole. */
static bool is_full(const RollingFiles *files, const OpenFile *open, uint64_t more) {
  const uint64_t size = open->file.written.size;
  return files->rolls && !is_in_batch(open) && size && more && size + more > files->max_bytes;
}

/* Puts the job's file at the head of the list. */
static bool choose_file(RollingFiles *files, const Job *job, uint64_t size,
                        const Sequence *sequence, Error *error) {
  OpenFile **place = &files->open;
  while (*place && !suits(files, *place, job, sequence)) place = &(*place)->next;
  OpenFile *open = *place;
  if (!open) return begin_file(files, job->run, 0, sequence, error);
  if (is_full(files, open, size)) {
    const uint32_t run = open->run, number = open->number;
    return close_file(place, error) && begin_file(files, run, number, sequence, error);
  }
  *place = open->next;
  open->next = files->open;
  files->open = open;
  return true;
}

bool rolling_write(RollingFiles *files, const Job *job, const Sequence *sequence, Error *error) {
  if (!job->tally.events_in) return true;
  const Buffer *records = route_choose(&files->route, &job->records, &files->chosen);
  if (!choose_file(files, job, records->size, sequence, error)) return false;
  files->open->last_written = clock_seconds();
  return recorded_file_write(&files->open->file, records, &job->runs, error);
}

bool rolling_commit(RollingFiles *files, Error *error) {
  for (OpenFile *open = files->open; open; open = open->next)
    if (!recorded_file_commit(&open->file, error)) return false;
  return true;
}

/* All that these files hold is on the disk already, so a failure need not stop the present run. */
void rolling_close_idle(RollingFiles *files, size_t most) {
  size_t kept = 0;
  for (OpenFile **place = &files->open; *place;) {
    const bool idle = files->open->last_written - (*place)->last_written > IDLE_SECONDS;
    Error error;
    if (is_in_batch(*place) || (!idle && kept < most)) {
      place = &(*place)->next;
      kept++;
    } else if (!close_file(place, &error)) {
      log_line("%s", error.message);
    }
  }
}

bool rolling_close(RollingFiles *files, Error *error) {
  bool closed = true;
  while (files->open) closed &= close_file(&files->open, error);
  buffer_free(&files->chosen);
  return closed;
}

const char *rolling_path(const RollingFiles *files) {
  return files->open ? files->open->path.text : NULL;
}
