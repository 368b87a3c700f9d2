#include "main/record/merge_inputs.h"

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PIPE_READ_SIZE = 1 << 16 };

bool merge_inputs_open(MergeInputs *inputs, const char *const *names, size_t n_names,
                       Error *error) {
  *inputs = (MergeInputs){0};
  for (size_t i = 0; i < OPEN_INPUTS; i++) inputs->open[i].descriptor = -1;
  if (!file_list_expand(&inputs->list, names, n_names, error)) return false;
  inputs->copies = allocate(inputs->list.count, sizeof *inputs->copies);
  for (size_t i = 0; i < inputs->list.count; i++) inputs->copies[i] = -1;
  return true;
}

void merge_inputs_close(MergeInputs *inputs) {
  for (size_t i = 0; i < OPEN_INPUTS; i++)
    if (inputs->open[i].descriptor >= 0) close(inputs->open[i].descriptor);
  for (size_t i = 0; i < inputs->list.count; i++)
    if (inputs->copies[i] >= 0) close(inputs->copies[i]);
  free(inputs->copies);
  file_list_free(&inputs->list);
}

static bool copy_to_end(int from, int to, Error *error) {
  uint8_t bytes[PIPE_READ_SIZE];
  for (ssize_t got; (got = read(from, bytes, sizeof bytes));) {
    if (got < 0 && errno != EINTR) return FAIL(error, "%s", strerror(errno));
    if (got > 0 && !write_all(to, bytes, (size_t)got, error)) return false;
  }
  return true;
}

bool merge_inputs_save_pipes(MergeInputs *inputs, const char *folder, Error *error) {
  for (size_t i = 0; i < inputs->list.count; i++) {
    const ListedFile *file = &inputs->list.files[i];
    const int pipe = listed_file_is_stream(file) ? listed_file_open(file, error) : -1;
    if (pipe < 0) continue; /* its scan will fail too, as damage */
    inputs->copies[i] = open_scratch_file(folder, error);
    const bool saved = inputs->copies[i] >= 0 && copy_to_end(pipe, inputs->copies[i], error);
    close(pipe);
    if (!saved) return FAIL_IN(error, "cannot copy %s into %s", listed_file_name(file), folder);
  }
  return true;
}

int merge_input_scan(const MergeInputs *inputs, size_t file, Error *error) {
  if (inputs->copies[file] < 0) return listed_file_open(&inputs->list.files[file], error);
  lseek(inputs->copies[file], 0, SEEK_SET);
  const int descriptor = fcntl(inputs->copies[file], F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) error_set(error, "cannot open its copy: %s", strerror(errno));
  return descriptor;
}

static int descriptor_of(MergeInputs *inputs, size_t file, Error *error) {
  if (inputs->copies[file] >= 0) return inputs->copies[file];
  const size_t slot = file % OPEN_INPUTS;
  int *descriptor = &inputs->open[slot].descriptor;
  if (*descriptor >= 0 && inputs->open[slot].file == file) return *descriptor;
  if (*descriptor >= 0) close(*descriptor);
  inputs->open[slot].file = file;
  return *descriptor = listed_file_open(&inputs->list.files[file], error);
}

bool merge_input_read(MergeInputs *inputs, size_t file, void *bytes, size_t size, uint64_t position,
                      Error *error) {
  const int descriptor = descriptor_of(inputs, file, error);
  return descriptor >= 0 &&
         (read_at(descriptor, bytes, size, position, error) ||
          FAIL_IN(error, "cannot read %s again", listed_file_name(&inputs->list.files[file])));
}
