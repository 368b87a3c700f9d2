/* rossi algorithms: the declarations, for a person or as JSON. */
#include "configuration/describe.h"
#include "main/cli/options.h"

#include <stdio.h>

enum { NAME_WIDTH = 26 };

static void print_value(const json_t *value) {
  json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
}

/* Such as "float = 500.0 MeV, from 0.0 to 5000.0". */
static void print_type(const json_t *parameter) {
  const json_t *initial = json_object_get(parameter, "default");
  const json_t *min = json_object_get(parameter, "min"), *max = json_object_get(parameter, "max");
  const json_t *count = json_object_get(parameter, "count");
  const char *unit = json_text_at(parameter, "unit");
  printf("%s", json_text_at(parameter, "type"));
  if (json_is_true(json_object_get(parameter, "optional"))) printf(", optional");
  if (initial) {
    printf(" = ");
    print_value(initial);
  }
  if (unit && *unit) printf(" %s", unit);
  if (min) {
    printf(", from ");
    print_value(min);
    printf(" to ");
    print_value(max);
  }
  if (count) printf(", a file of %lld numbers", json_integer_value(count));
}

static void print_section(const json_t *algorithm, const char *key, const char *title) {
  size_t i;
  const json_t *entry;
  json_array_foreach(json_object_get(algorithm, key), i, entry) {
    if (i == 0) printf("\n%s:\n", title);
    if (json_is_string(entry)) {
      printf("  %s\n", json_string_value(entry));
    } else {
      printf("  %-*s ", NAME_WIDTH, json_text_at(entry, "name"));
      print_type(entry);
      printf("\n  %-*s %s\n", NAME_WIDTH, "", json_text_at(entry, "help"));
    }
  }
}

static void print_algorithm(const json_t *algorithm) {
  printf("%s: %s\n", json_text_at(algorithm, "name"), json_text_at(algorithm, "help"));
  print_section(algorithm, "banks", "Raw banks");
  print_section(algorithm, "conditions", "Conditions");
  print_section(algorithm, "inputs", "Inputs");
  print_section(algorithm, "outputs", "Outputs");
  print_section(algorithm, "properties", "Properties");
}

static void print_list(const json_t *algorithms) {
  size_t i;
  const json_t *algorithm;
  json_array_foreach(algorithms, i, algorithm)
    printf("%-*s %s\n", NAME_WIDTH, json_text_at(algorithm, "name"),
           json_text_at(algorithm, "help"));
  printf("\n`rossi algorithms NAME` gives inputs, outputs and properties.\n");
}

static ExitStatus run(CommandLine *line) {
  if (!parse_command_line(line, (Option[]){{0}}, 0, 1)) return line->status;
  const char *name = line->operands.count ? line->operands.items[0] : NULL;

  Error error;
  json_t *description = describe_algorithms(name, &error);
  if (!description) return give_up(&error);
  const json_t *algorithms = json_object_get(description, "algorithms");
  if (line->json)
    print_json(json_incref(description));
  else if (name)
    print_algorithm(json_array_get(algorithms, 0));
  else
    print_list(algorithms);
  json_decref(description);
  return EXIT_DONE;
}

const Command algorithms_command = {
    .name = "algorithms",
    .operands = "[ALGORITHM]",
    .summary = "List the algorithms, or show the inputs, outputs and properties of one",
    .examples = "rossi algorithms\nrossi algorithms velo_tracking\n",
    .run = run,
};
