#include "base/resources.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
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
