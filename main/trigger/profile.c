#include "main/trigger/profile.h"

#include "base/files.h"
#include "base/outputs.h"
#include "main/cli/backend_choice.h"
#include "main/cli/command.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { PROFILE_FORMAT = 1 };

static Path profile_folder(void) {
  return user_folder("ROSSI_PROFILES", "XDG_CONFIG_HOME", ".config", "rossi/profiles");
}

static Path profile_path(const Backend *backend) {
  char name[sizeof backend->name + sizeof backend->device];
  snprintf(name, sizeof name, "%s-%s", backend->name, backend->device);
  for (char *letter = name; *letter; letter++)
    if (!isalnum((unsigned char)*letter)) *letter = '-';
  Path path;
  snprintf(path.text, sizeof path.text, "%.3000s/%s.json", profile_folder().text, name);
  return path;
}

bool profile_save(const StreamsOptions *options, uint64_t batch, const Backend *backend,
                  Error *error) {
  const StreamOptions *stream = &options->stream;
  json_t *blocks = json_object();
  for (size_t n = 0; n < stream->sequence->n_nodes; n++)
    if (stream->block_percent[n] && stream->block_percent[n] != 100)
      json_object_set_new(blocks, stream->sequence->nodes[n].name,
                          json_integer(stream->block_percent[n]));
  json_t *profile = json_pack("{s:i, s:i, s:i, s:i, s:o}", "format", PROFILE_FORMAT, "streams",
                              (int)options->count, "batch", (int)batch, "slice",
                              (int)stream->slice_events, "block_percent", blocks);
  const Path path = profile_path(backend);
  Buffer text = {0};
  json_append_text(&text, profile, JSON_INDENT(2));
  const bool saved = make_folders(profile_folder().text, error) &&
                     update_file(path.text, text.data, text.size, error);
  buffer_free(&text);
  json_decref(profile);
  if (saved) complain("saved %s", path.text);
  return saved;
}

static bool apply(StreamsOptions *options, uint64_t *batch_size, json_t *profile, Error *error) {
  StreamOptions *stream = &options->stream;
  int format, streams, batch, slice;
  json_t *blocks;
  json_error_t cause;
  if (json_unpack_ex(profile, &cause, 0, "{s:i, s:i, s:i, s:i, s:o}", "format", &format, "streams",
                     &streams, "batch", &batch, "slice", &slice, "block_percent", &blocks) != 0)
    return FAIL(error, "%s", cause.text);
  if (format != PROFILE_FORMAT) return FAIL(error, "its format %d is unknown", format);
  if (streams < 1 || streams > 1024 || batch < 1 || batch > 100000 || slice < 0 || slice > 100000)
    return FAIL(error, "its streams, batch or slice is out of range");
  options->count = (uint64_t)streams;
  *batch_size = (uint64_t)batch;
  stream->slice_events = (uint64_t)slice;
  for (size_t n = 0; n < stream->sequence->n_nodes; n++) {
    const char *name = stream->sequence->nodes[n].name;
    const json_int_t percent = json_integer_value(json_object_get(blocks, name));
    if (percent < 0 || percent > 1600)
      return FAIL(error, "the block size of %s is out of range", name);
    stream->block_percent[n] = (int)percent;
    stream->specialise |= percent != 0; /* a block's size is compiled in */
  }
  return true;
}

bool profile_load(StreamsOptions *options, uint64_t *batch, bool no_fallback, Error *error) {
  Backend *backend =
      choose_backend(options->backends, options->devices[0],
                     (BackendChoice){options->stream.specialise, no_fallback}, error);
  if (!backend) return FAIL_IN(error, "--tuned");
  const Path path = profile_path(backend);
  backend->close(backend);
  json_error_t cause;
  json_t *profile = json_load_file(path.text, 0, &cause);
  const bool ok = profile ? apply(options, batch, profile, error) : FAIL(error, "%s", cause.text);
  json_decref(profile);
  return ok ||
         FAIL_IN(error, "--tuned needs the profile %.500s from `rossi bench --scan`", path.text);
}
