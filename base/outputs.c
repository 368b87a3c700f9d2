#include "base/outputs.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

typedef struct {
  dev_t device;
  ino_t inode;
} FileId;

struct OutputFile {
  OutputFile *next, *next_partial;
  char *name;    /* as the user gave it, for messages */
  char *path;    /* absolute, with links followed */
  char *partial; /* the temporary name that is being written; NULL if that is `path` */
  int descriptor;
  mode_t mode;
  bool stream;
  bool replaces;       /* a file that was there before */
  bool grows;          /* it was made under `path`, and is not finished */
  bool has_commit;     /* so a growing file stays, even if it is empty */
  bool name_is_synced; /* its folder has been, since it was made */
  bool dropped;
  uint64_t size, committed_size;
};

/* Appending leaves no hole to hide that someone else has cut the file short. */
enum { WRITING = O_WRONLY | O_APPEND | O_CLOEXEC };

#define CANNOT_WRITE(file, error) FAIL(error, "cannot write %s: %s", (file)->name, strerror(errno))

/* Every file that has a temporary name. It is global because a signal handler has no argument. */
static OutputFile *volatile partial_files;

static void remove_partial_files(int number) {
  for (const OutputFile *file = partial_files; file; file = file->next_partial)
    unlink(file->partial);
  raise(number);
}

static void remove_partial_files_on_signals(void) {
  static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
  const struct sigaction ours = {.sa_handler = remove_partial_files, .sa_flags = SA_RESETHAND};
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    struct sigaction present;
    if (sigaction(endings[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
      sigaction(endings[i], &ours, NULL);
  }
}

static void forget_partial(OutputFile *file) {
  OutputFile *volatile *place = &partial_files;
  while (*place != file) place = &(*place)->next_partial;
  *place = file->next_partial;
  free(file->partial);
  file->partial = NULL;
}

static bool open_partial(OutputFile *file, Error *error) {
  uint32_t random;
  if (getrandom(&random, sizeof random, 0) < 0) return CANNOT_WRITE(file, error);
  Buffer partial = {0};
  buffer_printf(&partial, "%s/.%.200s.partial-%08x", folder_of(file->path).text,
                basename(file->path), random);
  file->partial = (char *)partial.data;
  file->next_partial = partial_files;
  partial_files = file;
  remove_partial_files_on_signals();
  file->descriptor = open(file->partial, WRITING | O_CREAT | O_EXCL, file->mode);
  if (file->descriptor < 0) return CANNOT_WRITE(file, error);
  if (file->replaces) fchmod(file->descriptor, file->mode); /* not every file system has modes */
  return true;
}

bool is_stream(const char *path) {
  static const char *const descriptors[] = {"/dev/std", "/dev/fd/", "/proc/self/fd/"};
  for (size_t i = 0; i < COUNT_OF(descriptors); i++)
    if (strncmp(path, descriptors[i], strlen(descriptors[i])) == 0) return true;
  struct stat status;
  return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* The file itself need not exist. */
static char *absolute_path(const char *path) {
  char *real = realpath(path, NULL);
  if (real) return real;
  char *folder = realpath(folder_of(path).text, NULL);
  Buffer joined = {0};
  if (folder) buffer_printf(&joined, "%s/", folder);
  buffer_printf(&joined, "%s", folder ? basename(path) : path);
  free(folder);
  return (char *)joined.data;
}

void outputs_protect(Outputs *outputs, const char *input) {
  struct stat status;
  if (input && stat(input, &status) == 0 && !S_ISCHR(status.st_mode))
    buffer_append(&outputs->inputs, &(FileId){status.st_dev, status.st_ino}, sizeof(FileId));
}

static bool is_input(const Outputs *outputs, const struct stat *status) {
  const FileId *inputs = (const FileId *)outputs->inputs.data;
  for (size_t i = 0; i < outputs->inputs.size / sizeof *inputs; i++)
    if (inputs[i].device == status->st_dev && inputs[i].inode == status->st_ino) return true;
  return false;
}

static bool is_output(const Outputs *outputs, const char *path) {
  char *absolute = absolute_path(path);
  const OutputFile *file = outputs->files;
  while (file && strcmp(file->path, absolute) != 0) file = file->next;
  free(absolute);
  return file != NULL;
}

bool outputs_allow(const Outputs *outputs, const char *path, Error *error) {
  struct stat status;
  const bool exists = stat(path, &status) == 0;
  if (exists && is_input(outputs, &status))
    return FAIL(error, "the output %s is also an input", path);
  if (is_stream(path)) return true;
  if (is_output(outputs, path)) return FAIL(error, "%s is named as an output twice", path);
  if (!exists)
    return lstat(path, &status) != 0 || FAIL(error, "cannot write %s: it is a broken link", path);
  if (S_ISDIR(status.st_mode)) return FAIL(error, "cannot write %s: it is a folder", path);
  if (!outputs->force) return FAIL(error, "%s exists: give --force to overwrite it", path);
  return access(path, W_OK) == 0 || FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

/* The file is not yet open. */
static OutputFile *enlist(Outputs *outputs, const char *path, Error *error) {
  if (!outputs_allow(outputs, path, error)) return NULL;
  OutputFile *file = allocate(1, sizeof *file), **end = &outputs->files;
  *file = (OutputFile){.name = copy_string(path),
                       .path = absolute_path(path),
                       .descriptor = -1,
                       .stream = is_stream(path)};
  struct stat old;
  file->replaces = !file->stream && stat(path, &old) == 0;
  file->mode = outputs->secret ? 0600 : file->replaces ? old.st_mode & 0777 : 0666;
  while (*end) end = &(*end)->next;
  return *end = file;
}

static OutputFile *add(Outputs *outputs, const char *path, bool may_grow, Error *error) {
  OutputFile *file = enlist(outputs, path, error);
  if (!file) return NULL;
  if (!file->stream && (file->replaces || !may_grow))
    return open_partial(file, error) ? file : NULL;
  const int how = file->stream ? 0 : O_CREAT | O_EXCL;
  file->descriptor = open(path, WRITING | how, file->mode);
  file->grows = !file->stream && file->descriptor >= 0;
  return file->descriptor >= 0 || CANNOT_WRITE(file, error) ? file : NULL;
}

OutputFile *outputs_add(Outputs *outputs, const char *path, Error *error) {
  return add(outputs, path, false, error);
}

OutputFile *outputs_add_growing(Outputs *outputs, const char *path, Error *error) {
  return add(outputs, path, true, error);
}

bool outputs_add_removal(Outputs *outputs, const char *path, Error *error) {
  if (access(path, F_OK) != 0) return true;
  OutputFile *file = enlist(outputs, path, error);
  if (file) output_file_drop(file);
  return file != NULL;
}

bool outputs_replace_any(const Outputs *outputs) {
  for (const OutputFile *file = outputs->files; file; file = file->next)
    if (file->replaces) return true;
  return false;
}

static bool cut_to(OutputFile *file, uint64_t size) {
  file->size = size;
  return ftruncate(file->descriptor, (off_t)size) == 0;
}

bool output_file_write(OutputFile *file, const void *bytes, size_t size, Error *error) {
  if (write_all(file->descriptor, bytes, size, error)) {
    file->size += size;
    return true;
  }
  if (!file->stream) cut_to(file, file->size);
  return FAIL_IN(error, "cannot write %s", file->name);
}

uint64_t output_file_size(const OutputFile *file) { return file->size; }

/* A new file is safe only once its name is. Some file systems cannot sync a folder, and a folder
 * may be open for writing only. */
static bool sync_folder(const OutputFile *file, Error *error) {
  const int folder = open(folder_of(file->path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool synced = (folder >= 0 && fsync(folder) == 0) || errno == EINVAL || errno == EACCES ||
                      CANNOT_WRITE(file, error);
  if (folder >= 0) close(folder);
  return synced;
}

bool output_file_check(const OutputFile *file, Error *error) {
  if (file->stream) return true;
  struct stat ours, named;
  if (fstat(file->descriptor, &ours) != 0) return CANNOT_WRITE(file, error);
  if (stat(file->partial ? file->partial : file->path, &named) != 0 ||
      named.st_dev != ours.st_dev || named.st_ino != ours.st_ino)
    return FAIL(error, "%s, or its folder, was deleted or moved while it was open", file->name);
  return (uint64_t)ours.st_size == file->size ||
         FAIL(error, "another program has changed %s while it was open", file->name);
}

bool output_file_sync(OutputFile *file, Error *error) {
  if (file->stream) return true;
  if (fdatasync(file->descriptor) != 0) return CANNOT_WRITE(file, error);
  if (!output_file_check(file, error)) return false;
  if (file->partial || file->name_is_synced) return true;
  return file->name_is_synced = sync_folder(file, error);
}

void output_file_commit(OutputFile *file) {
  file->has_commit = true;
  file->committed_size = file->size;
}

bool output_file_roll_back(OutputFile *file, Error *error) {
  return !file->grows || file->size == file->committed_size || cut_to(file, file->committed_size) ||
         CANNOT_WRITE(file, error);
}

bool output_file_restart(OutputFile *file, Error *error) {
  if (file->partial) return cut_to(file, 0) || CANNOT_WRITE(file, error);
  close(file->descriptor);
  file->size = 0;
  return open_partial(file, error);
}

void output_file_drop(OutputFile *file) { file->dropped = true; }

/* Some file systems report a failed write only here. */
static bool sync_and_close(OutputFile *file, Error *error) {
  if (file->descriptor < 0 || file->dropped) return true;
  if (!output_file_sync(file, error)) return false;
  const int descriptor = file->descriptor;
  file->descriptor = -1;
  return close(descriptor) == 0 || CANNOT_WRITE(file, error);
}

bool outputs_add_bytes(Outputs *outputs, const char *path, const void *bytes, size_t size,
                       Error *error) {
  OutputFile *file = outputs_add(outputs, path, error);
  return file && output_file_write(file, bytes, size, error) && sync_and_close(file, error);
}

static bool check_name_is_free(const OutputFile *file, Error *error) {
  return !file->partial || file->replaces || file->grows || access(file->path, F_OK) != 0 ||
         FAIL(error, "another program has made %s in the meantime", file->name);
}

static bool take_name(OutputFile *file, Error *error) {
  file->grows = false;
  if (file->dropped) return unlink(file->name) == 0 || errno == ENOENT || CANNOT_WRITE(file, error);
  if (!file->partial) return true;
  if (rename(file->partial, file->path) != 0) return CANNOT_WRITE(file, error);
  forget_partial(file);
  return sync_folder(file, error);
}

bool outputs_finish(Outputs *outputs, Error *error) {
  for (OutputFile *file = outputs->files; file; file = file->next)
    if (!sync_and_close(file, error) || !check_name_is_free(file, error)) return false;
  for (OutputFile *file = outputs->files; file; file = file->next)
    if (!take_name(file, error)) return false;
  return true;
}

static void abandon(OutputFile *file) {
  Error ignored; /* the command has failed already */
  if (file->grows && !file->has_commit)
    unlink(file->path);
  else if (!file->partial && file->descriptor >= 0)
    output_file_roll_back(file, &ignored);
  if (file->descriptor >= 0) close(file->descriptor);
  if (!file->partial) return;
  unlink(file->partial);
  forget_partial(file);
}

void outputs_close(Outputs *outputs) {
  for (OutputFile *file; (file = outputs->files);) {
    outputs->files = file->next;
    abandon(file);
    free(file->name);
    free(file->path);
    free(file);
  }
  buffer_free(&outputs->inputs);
}

bool update_file(const char *path, const void *bytes, size_t size, Error *error) {
  Outputs one = {.force = true};
  const bool updated =
      outputs_add_bytes(&one, path, bytes, size, error) && outputs_finish(&one, error);
  outputs_close(&one);
  return updated;
}
