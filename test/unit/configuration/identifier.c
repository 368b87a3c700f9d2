/* The identifier changes with all that can change a decision, and with nothing else. */
#include "test/unit/configuration/fixture.h"

#include <string.h>
#include <sys/stat.h>

#define FILTER "- {name: f, type: demo_filter, inputs: {points: s.points}"
#define LINE "lines:\n- {name: A, decision: f.selected"

static const char plain[] = WITH_SOURCE FILTER "}\n" LINE "}\n";

static void recorded_identifier_and_code_are_made_afresh(UNUSED void **state) {
  write_file("b.yaml",
             "config_id: 7\nrevision: 0\ncode: {program: 1}\n" WITH_SOURCE FILTER "}\n" LINE "}\n");
  assert_int_equal(id_of("b.yaml", NULL), id_of(write_file("a.yaml", plain), NULL));
}

static void spelling_does_not_change_the_identifier(UNUSED void **state) {
  write_file("same_numbers.txt", "1.0\n25e-1 # as shipped\n-0.03");
  write_file("b.yaml",
             "\xef\xbb\xbf# A comment.\r\n"
             "lines:\r\n- {postscale: 1.0, decision: f.selected, name: 'A'}\r\n"
             "algorithms:\r\n"
             "- type: demo_filter\r\n  inputs: {points: s.points}\r\n  name: f\r\n"
             "  properties: {weights: same_numbers.txt}\r\n"
             "- {properties: {min_pt: 1e-1, max_points: 10}, name: s, type: demo_source}\r\n"
             "format: 1\r\n");
  assert_int_equal(id_of("b.yaml", NULL), id_of(write_file("a.yaml", plain), NULL));
}

static void each_change_gives_another_identifier(UNUSED void **state) {
  static const char *const overrides[] = {
      NULL,        "s.min_pt=0.10000001", "s.max_points=11", "s.lambda=true",
      "s.label=x", "f.weights=w.txt",     "A.prescale=0.5",  "A.postscale=0.5"};
  static const char *const edits[] = {
      WITH_SOURCE FILTER "}\n" LINE ", routing_bits: [3]}",
      WITH_SOURCE FILTER "}\n" LINE ", prescale_label: x}",
      WITH_SOURCE FILTER "}\n" LINE ", postscale_label: x}",
      WITH_SOURCE FILTER "}\n" LINE "}\n- {name: E, flags: [bad_odin]}",
      WITH_SOURCE FILTER "}\n" LINE "}\n- {name: E, flags: [bad_bank]}",
      WITH_SOURCE "- {name: g, type: all_events}\n" FILTER "}\n" LINE "}",
      WITH_SOURCE "- {name: g, type: all_events}\n" FILTER ", events: g.selected}\n" LINE "}",
      WITH_SOURCE
      "- {name: f, type: demo_filter, inputs: {points: s.points, veto: s.points}}\n" LINE "}",
  };
  write_file("w.txt", "1 2.5 -0.030000002");
  write_file("a.yaml", plain);
  uint32_t ids[COUNT_OF(overrides) + COUNT_OF(edits)];
  size_t count = 0;
  for (size_t i = 0; i < COUNT_OF(overrides); i++) ids[count++] = id_of("a.yaml", overrides[i]);
  for (size_t i = 0; i < COUNT_OF(edits); i++)
    ids[count++] = id_of(write_file("b.yaml", edits[i]), NULL);
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < i; j++) assert_int_not_equal(ids[i], ids[j]);
}

static void write_resolved_elsewhere(const char *override) {
  assert_int_equal(mkdir("out", S_IRWXU), 0);
  write_file("w.txt", "4 5 6");
  write_file("a.yaml", WITH_SOURCE FILTER ", properties: {weights: w.txt}}\n" LINE "}\n"
                                          "- {name: '<B>, \"π\": #', flags: [bad_bank]}");
  Sequence *first = must_load("a.yaml", override);
  assert_int_equal(chdir("out"), 0);
  Sequence *second = must_load(write_file("resolved.yaml", first->resolved_yaml), NULL);
  assert_string_equal(second->resolved_yaml, first->resolved_yaml);
  assert_string_equal(second->lines[1].name, "<B>, \"π\": #");

  char first_line[32];
  snprintf(first_line, sizeof first_line, "config_id: 0x%08x\n", first->id);
  assert_memory_equal(first->resolved_yaml, first_line, strlen(first_line));
  assert_non_null(strstr(first->resolved_yaml, "max_points: 10\n"));
  sequence_free(first);
  sequence_free(second);
}

static void resolved_yaml_loads_to_itself_from_another_folder(UNUSED void **state) {
  write_resolved_elsewhere("s.min_pt=1234.5677");
}

static void resolved_yaml_notices_that_its_constants_have_changed(UNUSED void **state) {
  write_resolved_elsewhere("s.label=");
  write_file("../w.txt", "4 5 7");
  must_refuse("resolved.yaml", NULL, "they have changed since this configuration was written");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_FOLDER(recorded_identifier_and_code_are_made_afresh),
      IN_FOLDER(spelling_does_not_change_the_identifier),
      IN_FOLDER(each_change_gives_another_identifier),
      IN_FOLDER(resolved_yaml_loads_to_itself_from_another_folder),
      IN_FOLDER(resolved_yaml_notices_that_its_constants_have_changed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
