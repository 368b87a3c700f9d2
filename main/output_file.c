#include "main/output_file.h"

#include "base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct OutputFile {
  char *path;
  int descriptor;
  bool regular;
  off_t size;
};

OutputFile *output_file_open(const char *path, bool overwrite, Error *error) {
  struct stat status;
  const bool regular = stat(path, &status) != 0 || S_ISREG(status.st_mode);
  const int creation = !regular ? 0 : O_CREAT | (overwrite ? O_TRUNC : O_EXCL);
  const int descriptor = open(path, O_WRONLY | O_CLOEXEC | creation, 0666);
  if (descriptor < 0) {
    if (errno == EEXIST)
      error_set(error, "%s exists: give --force to overwrite it", path);
    else
      error_set(error, "cannot write %s: %s", path, strerror(errno));
    return NULL;
  }
  OutputFile *file = allocate(1, sizeof *file);
  *file = (OutputFile){copy_string(path), descriptor, regular, 0};
  return file;
}

bool output_file_is_regular(const OutputFile *file) { return file->regular; }

bool output_file_write(OutputFile *file, const void *bytes, size_t size, Error *error) {
  for (size_t done = 0; done < size;) {
    const ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) {
      const int cause = errno;
      const bool whole = !done || (ftruncate(file->descriptor, file->size) == 0 &&
                                   lseek(file->descriptor, file->size, SEEK_SET) >= 0);
      return FAIL(error, "cannot write %s: %s%s", file->path, strerror(cause),
                  whole ? "" : "; its end is torn");
    }
    done += (size_t)written;
  }
  file->size += (off_t)size;
  return true;
}

bool output_file_sync(OutputFile *file, Error *error) {
  return !file->regular || fdatasync(file->descriptor) == 0 ||
         FAIL(error, "cannot write %s: %s", file->path, strerror(errno));
}

void output_file_close(OutputFile *file) {
  if (!file) return;
  close(file->descriptor);
  free(file->path);
  free(file);
}

void output_file_discard(OutputFile *file) {
  struct stat name; /* a link, such as /dev/stdout, is not ours to remove */
  if (file && lstat(file->path, &name) == 0 && S_ISREG(name.st_mode)) unlink(file->path);
  output_file_close(file);
}

bool write_whole_file(const char *path, const void *bytes, size_t size, Error *error) {
  OutputFile *file = output_file_open(path, true, error);
  const bool written = file && output_file_write(file, bytes, size, error);
  output_file_close(file);
  return written;
}
