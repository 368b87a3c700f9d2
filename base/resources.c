#include "base/resources.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Path resource_folder(void) {
  static const char suffix[] = "/share/rossi";
  Path path = {{0}};
  const char *home = getenv("ROSSI_HOME");
  if (home && *home) {
    snprintf(path.text, sizeof path.text, "%s", home);
    return path;
  }
  if (readlink("/proc/self/exe", path.text, sizeof path.text - sizeof suffix) > 0) {
    for (char *slash; (slash = strrchr(path.text, '/')); *slash = '\0') {
      memcpy(slash, suffix, sizeof suffix);
      if (access(path.text, F_OK) == 0) return path;
    }
  }
  return (Path){"share/rossi"};
}

Path resource_path(const char *format, ...) {
  Path path = resource_folder();
  size_t used = strnlen(path.text, sizeof path.text - 2);
  path.text[used++] = '/';
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(path.text + used, sizeof path.text - used, format, arguments);
  va_end(arguments);
  return path;
}
