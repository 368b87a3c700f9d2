#include "main/bench/bench.h"

#include <stdio.h>

/* From a result, the µs an event of each algorithm, and the rate under the name "events/s". */
static json_t *read_figures(const char *path, Error *error) {
  json_error_t cause;
  json_t *result = json_load_file(path, 0, &cause), *algorithms, *seconds, *figures = NULL;
  double rate, events, repeat;
  if (result &&
      json_unpack_ex(result, &cause, 0, "{s:F, s:F, s:F, s:o}", "events_per_second", &rate,
                     "events_in", &events, "repeat", &repeat, "algorithms", &algorithms) == 0) {
    figures = json_pack("{s:f}", "events/s", rate);
    const char *name;
    json_object_foreach(algorithms, name, seconds)
      json_object_set_new(figures, name,
                          json_real(1e6 * json_number_value(seconds) / (events * repeat)));
  } else {
    error_set(error, "%s is not a result of `rossi bench --json`: %s", path, cause.text);
  }
  json_decref(result);
  return figures;
}

/* Each name of either, with its figure in both and their ratio, or null where there is none. */
static json_t *side_by_side(json_t *first, json_t *second) {
  json_t *rows = json_copy(first), *row;
  json_object_update(rows, second);
  const char *name;
  json_object_foreach(rows, name, row) {
    json_t *a = json_object_get(first, name), *b = json_object_get(second, name);
    json_t *ratio = a && b ? json_real(json_real_value(b) / json_real_value(a)) : NULL;
    json_object_set_new(rows, name,
                        json_pack("{s:O?, s:O?, s:o?}", "first", a, "second", b, "ratio", ratio));
  }
  return rows;
}

static void print_rows(json_t *rows) {
  static const char *const keys[] = {"first", "second", "ratio"};
  printf("%-46s %12s %12s %12s\n", "The rate, then us an event", keys[0], keys[1], keys[2]);
  const char *name;
  json_t *row;
  json_object_foreach(rows, name, row) {
    printf("  %-44s", name);
    for (size_t k = 0; k < COUNT_OF(keys); k++) {
      const json_t *figure = json_object_get(row, keys[k]);
      if (json_is_real(figure))
        printf(" %12.3f", json_real_value(figure));
      else
        printf(" %12s", "-");
    }
    printf("\n");
  }
}

ExitStatus bench_compare(const char *first, const char *second, bool json) {
  Error error;
  json_t *a = read_figures(first, &error), *b = a ? read_figures(second, &error) : NULL;
  json_t *rows = b ? side_by_side(a, b) : NULL;
  json_decref(a);
  json_decref(b);
  if (!rows) return give_up(&error);
  if (json)
    print_json(json_incref(rows));
  else
    print_rows(rows);
  json_decref(rows);
  return EXIT_DONE;
}
