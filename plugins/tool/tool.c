#include "plugins/tool/tool.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/resources.h"
#include "host/io/file_list.h"
#include "main/cli/backend_choice.h"
#include "stream/plugin.h"

#include <stdio.h>

/* So that the rows of any input can be counted in 31 bits. */
#define MAX_INPUT_SIZE ((size_t)4 << 30)
enum { WRITE_SIZE = 1 << 20 };

bool tool_read(Tool *tool, const char *path, WantedColumns wanted, Numbers *numbers, Error *error) {
  path = path_of_input(path);
  outputs_protect(&tool->line->outputs, path);
  if (!outputs_allow(&tool->line->outputs, tool->output_path, error)) return false;
  Buffer file = {0};
  const bool ok = buffer_read_file(&file, path, MAX_INPUT_SIZE, error) &&
                  (tool->raw || strcmp((const char *)file.data, "root") != 0 ||
                   FAIL(error, "%s is a ROOT file: export its columns as CSV", path)) &&
                  ((tool->raw ? numbers_from_raw(&file, wanted.columns, numbers, error)
                              : numbers_from_text(&file, wanted, numbers, error)) ||
                   FAIL_IN(error, "%s", path));
  buffer_free(&file);
  return ok;
}

static double process_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

bool tool_open(Tool *tool, const char *name, Error *error) {
  const Path plugin = resource_path("plugins/%s.so", name);
  if (!find_algorithm(name) && !plugin_load(plugin.text, error)) return false;
  tool->backend = choose_backend(tool->backend_name ? tool->backend_name : "auto",
                                 (int)tool->device, (BackendChoice){0}, error);
  tool->seconds = -clock_seconds();
  tool->cpu_seconds = -process_seconds();
  return tool->backend != NULL;
}

bool tool_begin_output(Tool *tool, const char *header, Error *error) {
  tool->seconds += clock_seconds();
  tool->cpu_seconds += process_seconds();
  if (!tool->raw) buffer_printf(&tool->pending, "%s\n", header);
  tool->output = outputs_add(&tool->line->outputs, tool->output_path, error);
  return tool->output != NULL;
}

static bool flush(Tool *tool, Error *error) {
  const size_t size = tool->pending.size;
  tool->pending.size = 0;
  return size == 0 || output_file_write(tool->output, tool->pending.data, size, error);
}

bool tool_write_row(Tool *tool, const double *cells, size_t count, Error *error) {
  if (tool->raw)
    buffer_append(&tool->pending, cells, count * sizeof *cells);
  else
    numbers_print_row(&tool->pending, cells, count);
  return tool->pending.size < WRITE_SIZE || flush(tool, error);
}

static void print_summary(const Tool *tool, json_t *summary) {
  if (tool->line->json) {
    json_object_set_new(summary, "backend", json_string(tool->backend->name));
    json_object_set_new(summary, "seconds", json_real(tool->seconds));
    json_object_set_new(summary, "cpu_seconds", json_real(tool->cpu_seconds));
    print_json(json_incref(summary));
    return;
  }
  /* The rows themselves may be going to standard output. */
  FILE *to = is_stream(tool->output_path) ? stderr : stdout;
  const char *name;
  const json_t *count;
  json_object_foreach(summary, name, count)
    fprintf(to, "%-14s%10lld\n", name, json_integer_value(count));
  fprintf(to, "%.3g s on %s\n", tool->seconds, tool->backend->name);
}

ExitStatus tool_close(Tool *tool, json_t *summary, Error *error) {
  const bool ok = summary && flush(tool, error) && outputs_finish(&tool->line->outputs, error);
  if (ok) print_summary(tool, summary);
  if (tool->backend) tool->backend->close(tool->backend);
  buffer_free(&tool->pending);
  buffer_free(&tool->input.cells);
  json_decref(summary);
  return ok ? EXIT_DONE : give_up(error);
}
