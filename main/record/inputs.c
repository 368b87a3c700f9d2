#include "main/record/inputs.h"

bool read_input_record(StoredRecord *stored, const ListedFile *file, Error *error) {
  *stored = (StoredRecord){0};
  if (!file->exists || listed_file_is_stream(file)) return true;
  /* A daemon that died as it began a file has left it empty, and its side files unfinished. */
  bool sound = stored_record_read(stored, file->path, error) || !listed_file_size(file);
  /* The size is taken last, since the file may be growing. */
  struct stat status;
  if (sound && stored->found && stat(file->path, &status) == 0)
    sound = run_record_check_size(&stored->record, (uint64_t)status.st_size, error);
  return sound || FAIL_IN(error, "%s", file->path);
}

uint64_t check_input_records(const FileList *files, void (*say)(const char *format, ...)) {
  uint64_t faults = 0;
  for (size_t i = 0; i < files->count; i++) {
    StoredRecord stored;
    Error error;
    if (!read_input_record(&stored, &files->files[i], &error)) {
      say("%s", error.message);
      faults++;
    }
    stored_record_free(&stored);
  }
  return faults;
}
