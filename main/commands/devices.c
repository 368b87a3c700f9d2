/* Opens every back end in turn, and says what it runs on, or why it cannot run. */
#include "main/cli/options.h"
#include "stream/backend/backend.h"

#include <stdio.h>

static bool add_device(json_t *devices, json_t *unavailable, const char *name, int number) {
  Error error;
  Backend *backend = backend_open(name, number, &error);
  if (!backend) {
    if (number == 0) json_object_set_new(unavailable, name, json_string(error.message));
    return false;
  }
  json_array_append_new(devices, json_pack("{s:s, s:i, s:s}", "backend", name, "device", number,
                                           "name", backend->device));
  const bool more = number + 1 < backend->n_devices;
  backend->close(backend);
  return more;
}

static json_t *kernels_json(void) {
  size_t count;
  const Kernel *const *kernels = all_kernels(&count);
  json_t *list = json_array();
  for (size_t k = 0; k < count; k++)
    json_array_append_new(list,
                          json_pack("{s:s, s:s, s:i, s:i}", "name", kernels[k]->name, "module",
                                    kernels[k]->module, "threads", (int)kernels[k]->threads,
                                    "shared_bytes", (int)kernels[k]->shared_size));
  return list;
}

static void print_table(const json_t *devices, json_t *unavailable) {
  printf("%-12s %-9s %s\n", "--backend", "--device", "runs on");
  size_t index;
  const json_t *entry;
  json_array_foreach(devices, index, entry)
    printf("%-12s %-9d %s%s\n", json_text_at(entry, "backend"), (int)json_count(entry, "device"),
           json_text_at(entry, "name"), index == 0 ? " (auto)" : "");
  const char *name;
  json_object_foreach(unavailable, name, entry)
    printf("%-12s %-9s %s\n", name, "none", json_string_value(entry));
}

static ExitStatus run(CommandLine *line) {
  if (!parse_command_line(line, (Option[]){{0}}, 0, 0)) return line->status;
  json_t *devices = json_array(), *unavailable = json_object();
  for (const char *const *name = backend_names(); *name; name++)
    for (int number = 0; add_device(devices, unavailable, *name, number);) number++;
  json_t *summary = json_pack("{s:s?, s:o, s:o, s:o}", "auto",
                              json_text_at(json_array_get(devices, 0), "backend"), "devices",
                              devices, "unavailable", unavailable, "kernels", kernels_json());
  if (line->json) {
    print_json(summary);
  } else {
    print_table(devices, unavailable);
    json_decref(summary);
  }
  return EXIT_DONE;
}

const Command devices_command = {"devices", "", "List the back ends that can run on this machine",
                                 "rossi devices\n", .run = run};
