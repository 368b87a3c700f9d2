#include "main/trigger/profile.h"

#include "base/files.h"
#include "main/cli/backend_choice.h"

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

bool profile_save(const Trigger *trigger, const Backend *backend, Error *error) {
  json_t *blocks = json_object();
  for (size_t n = 0; n < trigger->sequence->n_nodes; n++)
    if (trigger->block_percent[n] && trigger->block_percent[n] != 100)
      json_object_set_new(blocks, trigger->sequence->nodes[n].name,
                          json_integer(trigger->block_percent[n]));
  json_t *profile = json_pack("{s:i, s:i, s:i, s:i, s:o}", "format", PROFILE_FORMAT, "streams",
                              (int)trigger->options.streams, "batch", (int)trigger->options.batch,
                              "slice", (int)trigger->slice_events, "block_percent", blocks);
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

static bool apply(Trigger *trigger, json_t *profile, Error *error) {
  int format, streams, batch, slice;
  json_t *blocks;
  json_error_t cause;
  if (json_unpack_ex(profile, &cause, 0, "{s:i, s:i, s:i, s:i, s:o}", "format", &format, "streams",
                     &streams, "batch", &batch, "slice", &slice, "block_percent", &blocks) != 0)
    return FAIL(error, "%s", cause.text);
  if (format != PROFILE_FORMAT) return FAIL(error, "its format %d is unknown", format);
  if (streams < 1 || streams > 1024 || batch < 1 || batch > 100000 || slice < 0 || slice > 100000)
    return FAIL(error, "its streams, batch or slice is out of range");
  trigger->options.streams = (uint64_t)streams;
  trigger->options.batch = (uint64_t)batch;
  trigger->slice_events = (uint64_t)slice;
  for (size_t n = 0; n < trigger->sequence->n_nodes; n++) {
    const char *name = trigger->sequence->nodes[n].name;
    const json_int_t percent = json_integer_value(json_object_get(blocks, name));
    if (percent < 0 || percent > 1600)
      return FAIL(error, "the block size of %s is out of range", name);
    trigger->block_percent[n] = (int)percent;
    trigger->options.specialise |= percent != 0; /* a block's size is compiled in */
  }
  return true;
}

bool profile_load(Trigger *trigger, Error *error) {
  const TriggerOptions *o = &trigger->options;
  Backend *backend = choose_backend(o->backend, trigger->devices[0],
                                    (BackendChoice){o->specialise, o->no_fallback}, error);
  if (!backend) return FAIL_IN(error, "--tuned");
  const Path path = profile_path(backend);
  backend->close(backend);
  json_error_t cause;
  json_t *profile = json_load_file(path.text, 0, &cause);
  const bool ok = profile ? apply(trigger, profile, error) : FAIL(error, "%s", cause.text);
  json_decref(profile);
  return ok ||
         FAIL_IN(error, "--tuned needs the profile %.500s from `rossi bench --scan`", path.text);
}
