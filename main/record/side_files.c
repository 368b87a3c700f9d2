#include "main/record/side_files.h"

#include <stdio.h>

static const char *const EXTENSIONS[] = {"yaml", "json", "journal"};

static bool exists(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0;
}

Path side_file(const char *output, const char *extension) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s.%s", output, extension);
  return path;
}

Path numbered_side_file(const char *output, size_t number, const char *extension) {
  char numbered[48];
  snprintf(numbered, sizeof numbered, "%zu.%s", number, extension);
  return side_file(output, number > 1 ? numbered : extension);
}

/* OUTPUT.2.yaml is not ours if there is an output called OUTPUT.2. */
static bool has_side_file(const char *output, size_t number, const char *extension) {
  char text[24];
  snprintf(text, sizeof text, "%zu", number);
  return exists(numbered_side_file(output, number, extension).text) &&
         (number == 1 || !exists(side_file(output, text).text));
}

size_t count_side_files(const char *output, const char *extension) {
  size_t count = 0;
  while (has_side_file(output, count + 1, extension)) count++;
  return count;
}

bool output_name_is_taken(const char *output) {
  bool taken = exists(output);
  for (size_t e = 0; e < COUNT_OF(EXTENSIONS); e++)
    taken |= has_side_file(output, 1, EXTENSIONS[e]);
  return taken;
}

bool refuse_to_empty(const char *output, Error *error) {
  struct stat status;
  return !output || is_stream(output) || stat(output, &status) != 0 || !status.st_size ||
         FAIL(error, "the input has no sound event, so %s is left as it is", output);
}

void protect_event_files(Outputs *outputs, const FileList *files) {
  for (size_t i = 0; i < files->count; i++) {
    const char *path = path_of_input(files->files[i].path);
    outputs_protect(outputs, path);
    for (size_t e = 0; e < COUNT_OF(EXTENSIONS); e++)
      for (size_t number = 1; has_side_file(path, number, EXTENSIONS[e]); number++)
        outputs_protect(outputs, numbered_side_file(path, number, EXTENSIONS[e]).text);
  }
}

bool remove_side_files(Outputs *outputs, const char *output, size_t first, const char *extension,
                       Error *error) {
  for (size_t number = first; has_side_file(output, number, extension); number++)
    if (!outputs_add_removal(outputs, numbered_side_file(output, number, extension).text, error))
      return false;
  return true;
}
