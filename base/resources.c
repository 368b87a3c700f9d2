#include "base/resources.h"

#include <dirent.h>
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

Path constants_path(const char *folder, const char *name) {
  if (folder && access(path_in(folder, name).text, F_OK) == 0) return path_in(folder, name);
  return resource_path("constants/%s", name);
}

bool check_constants_folder(const char *folder, Error *error) {
  if (!check_folder(folder, R_OK, error)) return FAIL_IN(error, "--constants");
  DIR *listing = opendir(folder);
  bool found = false;
  for (const struct dirent *entry; !found && listing && (entry = readdir(listing));)
    found = entry->d_name[0] != '.' &&
            access(resource_path("constants/%s", entry->d_name).text, F_OK) == 0;
  if (listing) closedir(listing);
  return found || FAIL(error, "--constants: no file in %s is named as one in %s is", folder,
                       resource_path("constants").text);
}
