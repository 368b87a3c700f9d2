#include "base/files.h"

#include <sys/stat.h>

bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool would_overwrite(const char *output, const char *other) {
  struct stat status;
  return is_same_file(output, other) && stat(output, &status) == 0 && S_ISREG(status.st_mode);
}
