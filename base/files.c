#include "base/files.h"

#include "base/buffer.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

Path folder_of(const char *path) {
  Path copy, folder;
  snprintf(copy.text, sizeof copy.text, "%s", path);
  snprintf(folder.text, sizeof folder.text, "%s", dirname(copy.text));
  return folder;
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

Path path_in(const char *folder, const char *name) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder, name);
  return path;
}

const char *temporary_folder(void) {
  const char *chosen = variable("TMPDIR");
  return chosen ? chosen : "/tmp";
}

int open_scratch_file(const char *folder, Error *error) {
  Buffer path = {0};
  buffer_printf(&path, "%s/rossi-XXXXXX", folder);
  const int file = mkstemp((char *)path.data);
  if (file >= 0)
    unlink((const char *)path.data);
  else
    error_set(error, "cannot make a scratch file in %s: %s", folder, strerror(errno));
  buffer_free(&path);
  return file;
}

bool write_all(int descriptor, const void *bytes, size_t size, Error *error) {
  for (size_t done = 0; done < size;) {
    const ssize_t written = write(descriptor, (const char *)bytes + done, size - done);
    if (written < 0 && errno != EINTR) return FAIL(error, "%s", strerror(errno));
    if (written > 0) done += (size_t)written;
  }
  return true;
}

bool read_at(int descriptor, void *bytes, size_t size, uint64_t position, Error *error) {
  for (size_t done = 0; done < size;) {
    const ssize_t got =
        pread(descriptor, (char *)bytes + done, size - done, (off_t)(position + done));
    if (got == 0) return FAIL(error, "it has become shorter");
    if (got < 0 && errno != EINTR) return FAIL(error, "%s", strerror(errno));
    if (got > 0) done += (size_t)got;
  }
  return true;
}

bool make_folders(const char *path, Error *error) {
  char *partial = copy_string(path);
  for (char *slash = strchr(partial + (*partial != 0), '/'); slash;
       slash = strchr(slash + 1, '/')) {
    *slash = 0;
    mkdir(partial, 0777); /* if that matters, the last one fails too */
    *slash = '/';
  }
  free(partial);
  return mkdir(path, 0777) == 0 || errno == EEXIST ||
         FAIL(error, "cannot make the folder %s: %s", path, strerror(errno));
}

Path user_folder(const char *own, const char *xdg, const char *usual, const char *name) {
  const char *chosen = variable(own), *base = variable(xdg), *home = variable("HOME");
  Path path;
  if (chosen)
    snprintf(path.text, sizeof path.text, "%s", chosen);
  else if (base)
    snprintf(path.text, sizeof path.text, "%s/%s", base, name);
  else
    snprintf(path.text, sizeof path.text, "%s/%s/%s", home ? home : ".", usual, name);
  return path;
}

bool check_folder(const char *path, int use, Error *error) {
  Path inside;
  snprintf(inside.text, sizeof inside.text, "%s/.", path);
  return access(inside.text, use) == 0 || FAIL(error, "%s: %s", path, strerror(errno));
}
