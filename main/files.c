#include "main/files.h"

#include "base/resources.h"

#include <stdio.h>

static SourceState read_batch(Source *source, Job *job) {
  FileSource *files = (FileSource *)source;
  const uint32_t wanted =
      files->events_left < files->batch_size ? (uint32_t)files->events_left : files->batch_size;
  if (!wanted || !reader_next(files->reader, job->batch, wanted)) return SOURCE_ENDED;
  const uint32_t size = batch_size(job->batch);
  files->events_left -= size < files->events_left ? size : files->events_left;
  return SOURCE_FILLED;
}

static double share_read(const Source *source) {
  return reader_progress(((const FileSource *)source)->reader);
}

bool file_source_open(FileSource *files, Texts paths, uint64_t batch_size, uint64_t max_events,
                      Error *error) {
  *files = (FileSource){.source = {.next = read_batch, .progress = share_read},
                        .reader = reader_open(paths.items, paths.count, error),
                        .batch_size = (uint32_t)batch_size,
                        .events_left = max_events};
  return files->reader != NULL;
}

void file_source_close(FileSource *files) {
  if (files->reader) reader_close(files->reader);
}

static bool write_job(Sink *sink, const Job *job, Error *error) {
  FileSink *files = (FileSink *)sink;
  return (!files->records ||
          output_file_write(files->records, job->records.data, job->records.size, error)) &&
         (!files->dump || dump_folder_write(files->dump, job->dump, error));
}

bool write_configuration(const Sequence *sequence, const char *output, Error *error) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s.yaml", output);
  OutputFile *file = output_file_open(path.text, true, error);
  const char *yaml = sequence->resolved_yaml;
  const bool written = file && output_file_write(file, yaml, strlen(yaml), error);
  output_file_close(file);
  return written;
}

bool file_sink_open(FileSink *files, const Trigger *trigger, const char *output, bool overwrite,
                    const Reader *reader, Error *error) {
  *files = (FileSink){.sink = {.write = write_job}};
  if (output && reader_reads(reader, output))
    return FAIL(error, "the output %s is also an input", output);
  if (output && !(files->records = output_file_open(output, overwrite, error))) return false;
  const bool dumping = !trigger->options.dump || (files->dump = dump_folder_open(trigger, error));
  /* A configuration left over from an output that is gone describes nothing, so it is replaced. */
  if (dumping && (!output || !output_file_is_regular(files->records) ||
                  write_configuration(trigger->sequence, output, error)))
    return true;
  output_file_discard(files->records);
  files->records = NULL;
  return false;
}

bool file_sink_finish(FileSink *files, Error *error) {
  return !files->records || output_file_sync(files->records, error);
}

void file_sink_close(FileSink *files) {
  output_file_close(files->records);
  dump_folder_close(files->dump);
}
