/* The inputs of a merge, which are read once from end to end and then at any place. There may be
 * more of them than a process can hold open. */
#pragma once

#include "host/io/file_list.h"

enum { OPEN_INPUTS = 64 };

typedef struct {
  FileList list;
  int *copies; /* for each file: a scratch file with its bytes if it is a pipe, else -1 */
  struct {
    size_t file;
    int descriptor;
  } open[OPEN_INPUTS];
} MergeInputs;

/* Call merge_inputs_close() even if it fails. */
bool merge_inputs_open(MergeInputs *inputs, const char *const *names, size_t n_names, Error *error);
void merge_inputs_close(MergeInputs *inputs);

/* Reads the pipes to their ends, into scratch files in this folder. */
bool merge_inputs_save_pipes(MergeInputs *inputs, const char *folder, Error *error);

/* Returns a descriptor at the start of the file, for the caller to close; or -1. */
int merge_input_scan(const MergeInputs *inputs, size_t file, Error *error);

bool merge_input_read(MergeInputs *inputs, size_t file, void *bytes, size_t size, uint64_t position,
                      Error *error);
