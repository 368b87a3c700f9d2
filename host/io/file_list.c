#include "host/io/file_list.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_LIST_SIZE = 16 << 20, MAX_LISTED_FILES = 1000000 };

static bool is_standard_input(const char *path) { return strcmp(path, "-") == 0; }

static const char *after_prefix(const char *text, const char *prefix) {
  return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* LHCb's tools write "mdf:PATH", "file:PATH" and "mdf:file://PATH". */
const char *without_scheme(const char *name) {
  name = after_prefix(name, "mdf:");
  return after_prefix(after_prefix(name, "file://"), "file:");
}

const char *path_of_input(const char *name) {
  return is_standard_input(name) ? "/dev/stdin" : without_scheme(name);
}

static bool is_remote(const char *path) { return strstr(path, "://") != NULL; }

static ListedFile look_up(const char *path) {
  ListedFile file = {.path = copy_string(path)};
  file.exists =
      (is_standard_input(path) ? fstat(STDIN_FILENO, &file.status) : stat(path, &file.status)) == 0;
  return file;
}

/* A pipe is never taken for a list: looking would use up its first bytes. */
static bool is_list(const ListedFile *file) {
  if (!file->exists || !S_ISREG(file->status.st_mode) || is_standard_input(file->path))
    return false;
  const int descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  uint8_t start[TEXT_PROBE_SIZE];
  const ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  return size > 0 && looks_like_text(start, size);
}

/* Cuts off a comment and the white space around the name. A '#' within a name is part of it. */
static char *trim(char *line) {
  while (isspace((unsigned char)*line)) line++;
  char *end = line;
  while (*end && !(*end == '#' && (end == line || isspace((unsigned char)end[-1])))) end++;
  while (end > line && isspace((unsigned char)end[-1])) end--;
  *end = 0;
  return line;
}

static void add_entry(Buffer *files, const char *list, const char *entry) {
  const char *slash = strrchr(list, '/');
  const int folder_length = slash && entry[0] != '/' && !is_remote(entry) ? slash - list + 1 : 0;
  Buffer path = {0};
  buffer_printf(&path, "%.*s%s", folder_length, list, entry);
  const ListedFile file = look_up((const char *)path.data);
  buffer_append(files, &file, sizeof file);
  buffer_free(&path);
}

/* The lines that are neither blank nor a comment. */
static size_t count_entries(const char *text) {
  size_t count = 0;
  for (; *(text += strspn(text, " \t\v\f\n")); text += strcspn(text, "\n")) count += *text != '#';
  return count;
}

static bool add_list(Buffer *files, const char *path, Error *error) {
  const size_t size_before = files->size;
  Buffer text = {0};
  bool ok = text_read(&text, path, MAX_LIST_SIZE, error);
  if (ok && count_entries((const char *)text.data) > MAX_LISTED_FILES)
    ok = FAIL(error, "%s is read as a list of files, and their number is above the limit of %d",
              path, MAX_LISTED_FILES);
  for (char *rest = (char *)text.data; ok && rest;) {
    const char *entry = without_scheme(trim(strsep(&rest, "\n")));
    if (*entry) add_entry(files, path, entry);
  }
  if (ok && files->size == size_before) ok = FAIL(error, "the list %s names no file", path);
  buffer_free(&text);
  return ok;
}

/* Opens nothing, since opening a named pipe would wait for its writer. */
static bool check_readable(const ListedFile *file, Error *error) {
  if (is_standard_input(file->path)) return true;
  if (!file->exists && is_remote(file->path))
    return FAIL(error, "cannot open %s: copy remote files here, or pipe them in", file->path);
  if (file->exists && S_ISDIR(file->status.st_mode))
    return FAIL(error, "cannot open %s: it is a folder", file->path);
  return access(file->path, R_OK) == 0 ||
         FAIL(error, "cannot open %s: %s", file->path, strerror(errno));
}

static bool check_any_readable(const FileList *list, const char *first_name, Error *error) {
  if (list->count == 0) return FAIL(error, "no input file is given");
  for (size_t i = list->count; i-- > 0;)
    if (check_readable(&list->files[i], error)) return true;
  if (strcmp(list->files[0].path, without_scheme(first_name)) != 0)
    return FAIL_IN(error, "%s is text, and so is read as a list of files", first_name);
  return false;
}

bool file_list_expand(FileList *list, const char *const *names, size_t n_names, Error *error) {
  Buffer files = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < n_names; i++) {
    const ListedFile file = look_up(without_scheme(names[i]));
    if (is_list(&file)) {
      ok = add_list(&files, file.path, error);
      free(file.path);
    } else {
      buffer_append(&files, &file, sizeof file);
    }
  }
  *list = (FileList){(ListedFile *)files.data, files.size / sizeof(ListedFile)};
  ok = ok && check_any_readable(list, n_names ? names[0] : "", error);
  if (!ok) file_list_free(list);
  return ok;
}

void file_list_free(FileList *list) {
  for (size_t i = 0; i < list->count; i++) free(list->files[i].path);
  free(list->files);
  *list = (FileList){0};
}

int64_t file_list_size(const FileList *list) {
  int64_t total = 0;
  for (size_t i = 0; i < list->count; i++) {
    const ListedFile *file = &list->files[i];
    if (!file->exists || S_ISDIR(file->status.st_mode)) continue;
    if (!S_ISREG(file->status.st_mode)) return -1;
    total += file->status.st_size;
  }
  return total;
}

bool listed_file_is_stream(const ListedFile *file) {
  return is_standard_input(file->path) ||
         (file->exists && !S_ISREG(file->status.st_mode) && !S_ISDIR(file->status.st_mode));
}

uint64_t listed_file_size(const ListedFile *file) {
  return file->exists && S_ISREG(file->status.st_mode) ? (uint64_t)file->status.st_size : 0;
}

int listed_file_open(const ListedFile *file, Error *error) {
  if (!check_readable(file, error)) return -1;
  const int descriptor = is_standard_input(file->path) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                       : open(file->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    error_set(error, "cannot open %s: %s", listed_file_name(file), strerror(errno));
  return descriptor;
}

const char *listed_file_name(const ListedFile *file) {
  return is_standard_input(file->path) ? "standard input" : file->path;
}
