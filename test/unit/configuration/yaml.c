/* What the loader makes of YAML, and what it refuses. */
#include "test/unit/configuration/fixture.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#define FILTER(rest) WITH_SOURCE "- {name: f, type: demo_filter, " rest "}\n"
#define WITH_FILTER FILTER("inputs: {points: s.points}")
#define PROPERTIES(text) WITH_SOURCE "- {name: t, type: demo_source,\n   properties: {" text "}}"
#define LINE(text) WITH_FILTER "lines:\n- {" text "}\n"

static void refuse_each(const Refusal *refusals, size_t count) {
  for (size_t i = 0; i < count; i++)
    must_refuse(write_file("a.yaml", refusals[i].text), NULL, refusals[i].message);
}

static void nodes_come_after_what_they_read_and_otherwise_keep_their_order(UNUSED void **state) {
  write_file("a.yaml", "format: 1\nalgorithms:\n"
                       "- {name: z, type: all_events}\n"
                       "- {name: f, type: demo_filter, inputs: {points: s.points}}\n"
                       "- {name: s, type: demo_source, events: gate.selected}\n"
                       "- {name: gate, type: all_events}\n"
                       "- {name: a, type: all_events}\n");
  Sequence *s = must_load("a.yaml", NULL);
  const char *const order[] = {"z", "gate", "s", "f", "a"};
  assert_int_equal(s->n_nodes, COUNT_OF(order));
  for (size_t i = 0; i < COUNT_OF(order); i++) assert_string_equal(s->nodes[i].name, order[i]);
  assert_string_equal(s->tables[s->nodes[2].events].name, "gate.selected");
  assert_int_equal(s->nodes[3].events, NO_TABLE);
  const int points = setting_of(s, "f", "points")->table;
  assert_int_equal(points, setting_of(s, "s", "points")->table);
  assert_int_equal(s->tables[points].node, 2);
  assert_int_equal(setting_of(s, "f", "veto")->table, NO_TABLE);
  sequence_free(s);
}

static void properties_take_their_values_or_defaults(UNUSED void **state) {
  write_file("a.yaml", PROPERTIES("max_points: 0x10, min_pt: 1e3, lambda: true, label: 'a: b'"));
  Sequence *s = must_load("a.yaml", NULL);
  assert_true(setting_of(s, "s", "max_points")->number == 10);
  assert_true(setting_of(s, "s", "min_pt")->number == (double)0.1f);
  assert_string_equal(setting_of(s, "s", "label")->text, "none");
  assert_true(setting_of(s, "t", "max_points")->number == 16);
  assert_true(setting_of(s, "t", "min_pt")->number == 1000);
  assert_true(setting_of(s, "t", "lambda")->number == 1);
  assert_string_equal(setting_of(s, "t", "label")->text, "a: b");
  sequence_free(s);
  id_of("a.yaml", "t.min_pt=0.1"); /* a bound, though not exact as a float, is in range */
}

static void lines_keep_their_scales_flags_and_bits(UNUSED void **state) {
  write_file("a.yaml",
             LINE("name: A, decision: f.selected, prescale: 0.25, postscale_label: x, "
                  "routing_bits: [0, 33, 95]") "- {name: B, flags: [bad_odin, oversized]}");
  Sequence *s = must_load("a.yaml", "A.postscale=0.5");
  const Line *a = &s->lines[0], *b = &s->lines[1];
  assert_string_equal(s->tables[a->decision].name, "f.selected");
  assert_true(a->prescale == 0.25f && a->postscale == 0.5f && b->prescale == 1);
  assert_string_equal(a->prescale_label, "A_pre");
  assert_string_equal(a->postscale_label, "x");
  const uint32_t bits[] = {1, 2, 1u << 31};
  assert_memory_equal(a->routing_bits, bits, sizeof bits);
  assert_int_equal(b->decision, NO_TABLE);
  assert_int_equal(b->flags, FLAG_BAD_ODIN | FLAG_OVERSIZED);
  sequence_free(s);
}

static void bad_documents_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {"# nothing\n", "a.yaml: the configuration is empty"},
      {"- 1", "a.yaml:1:1: a configuration must be a mapping, not a list"},
      {"format: 1\nalgorithms: [", "a.yaml:3:1: invalid YAML"},
      {"format: \xff", "a.yaml, byte 8: not YAML text"},
      {"format: 2\nnovelty: 1", "a.yaml:1:9: unknown format 2"},
      {"algorithms: []", "a.yaml:1:1: 'format' is missing"},
      {"format: 1\nalgorithm: []", "2:1: a configuration has no key 'algorithm'; did you mean 'al"},
      {"format: 1\nalgorithms:", "algorithms must be a list, not empty"},
      {WITH_SOURCE "lines: {}", "4:8: lines must be a list, not a mapping"},
      {WITH_SOURCE "format: 1", "4:1: key 'format' is given twice"},
      {WITH_SOURCE "---\nformat: 1", "4:1: a configuration is one YAML document"},
      {"[1]: 2", "1:1: a key must be a single value"},
      {"format: \"1\\0\"", "1:9: text cannot hold a NUL"},
      {"format: &self [*self]", "1:16: the alias 'self' refers to no finished anchor"},
      {"[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]", "1:17: nested deeper than 16 levels"},
  };
  refuse_each(refusals, COUNT_OF(refusals));
  must_refuse("absent.yaml", NULL, "cannot open absent.yaml");
  must_refuse("dmeo", NULL, "did you mean 'demo'? The shipped sequences are: demo");
}

static void alias_bomb_is_refused(UNUSED void **state) {
  Buffer text = {0};
  buffer_printf(&text, "- &a0 [x, x]\n");
  for (int i = 0; i < 60; i++) buffer_printf(&text, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
  must_refuse(write_file("a.yaml", (const char *)text.data), NULL, "with its aliases followed");
  buffer_free(&text);
}

static void bad_graphs_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {WITH_SOURCE "- {name: t, type: demo_sorce}",
       "a.yaml:4:19: there is no algorithm 'demo_sorce'; did you mean 'demo_source'?"},
      {WITH_SOURCE "- {name: s, type: all_events}", "4:10: the name 's' is already used on line 3"},
      {WITH_SOURCE "- {name: a.b, type: all_events}", "4:10: the name 'a.b' must be"},
      {WITH_SOURCE "- {name: t}", "4:3: 'type' is missing"},
      {FILTER("input: {}"), "4:32: an algorithm has no key 'input'; did you mean 'inputs'?"},
      {FILTER("inputs: [s.points]"), "4:40: expected a mapping from each input"},
      {FILTER("inputs: {}"), "4:3: f lacks its input 'points', of type Points"},
      {FILTER("inputs: {point: s.points}"), "no input 'point'; did you mean 'points'?"},
      {FILTER("inputs: {points: ss.points}"), "4:49: the sequence has no algorithm named 'ss'; "
                                              "did you mean 's'?"},
      {FILTER("inputs: {points: s}"), "there is no output 's'; did you mean 's.points'?"},
      {FILTER("inputs: {points: [s]}"), "4:49: points must be a single value, not a list"},
      {FILTER("inputs: {points: s.points}, events: s.points"),
       "4:68: events needs EventList, but s.points is Points"},
      {WITH_SOURCE "- {name: n, type: events_not, inputs: {first: s.points}}",
       "4:47: first needs EventList, but s.points is Points"},
      {FILTER("inputs: {points: s.points}, events: f.selected"), "4:68: a cycle: f needs f"},
      {FILTER("inputs: {points: t.points}") "- {name: t, type: demo_source, events: f.selected}",
       "5:40: a cycle: f needs t needs f"},
  };
  refuse_each(refusals, COUNT_OF(refusals));
}

static void bad_properties_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {PROPERTIES("minpt: 1"), "5:17: demo_source has no property 'minpt'; did you mean 'min_pt'?"},
      {PROPERTIES("min_pt: 1, min_pt: 2"), "5:28: property 'min_pt' is given twice"},
      {PROPERTIES("min_pt: 0.09"), "5:25: min_pt is 0.09, outside its range of 0.1 to 5000 MeV"},
      {PROPERTIES("min_pt: 2 GeV"), "min_pt must be a finite number, not '2 GeV'"},
      {PROPERTIES("min_pt: nan"), "min_pt must be a finite number"},
      {PROPERTIES("min_pt: 1e40"), "min_pt must be a finite number"},
      {PROPERTIES("max_points: 2.5"), "max_points must be a whole number, not '2.5'"},
      {PROPERTIES("max_points: '2'"), "not the quoted text '2'"},
      {PROPERTIES("max_points: "), "max_points must be a whole number"},
      {PROPERTIES("max_points: 4294967298"), "outside its range of 1 to 100"},
      {PROPERTIES("lambda: 1"), "lambda must be true or false"},
      {PROPERTIES("label: [a]"), "label must be a single value"},
  };
  refuse_each(refusals, COUNT_OF(refusals));
}

static void bad_lines_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {LINE("name: A"), "6:3: the line 'A' needs either 'decision' or 'flags'"},
      {LINE("name: A, decision: f.selected, flags: [bad_odin]"), "either 'decision' or 'flags'"},
      {LINE("name: A, decision: f.select"), "no output 'f.select'; did you mean 'f.selected'?"},
      {LINE("name: A, decision: s.points"), "6:23: decision needs EventList, but s.points is"},
      {LINE("name: A, flags: [odin]"), "there is no flag 'odin'; did you mean 'bad_odin'?"},
      {LINE("name: A, flags: []"), "could never fire"},
      {LINE("name: A, prescal: 1"), "a line has no key 'prescal'; did you mean 'prescale'?"},
      {LINE("name: A, decision: f.selected, prescale: 10"), "outside its range of 0 to 1"},
      {LINE("name: A, decision: f.selected, routing_bits: [96]"), "outside its range of 0 to 95"},
      {LINE("name: \"A\\n\", decision: f.selected"), "6:10: a line's name must be"},
      {LINE("name: A, decision: f.selected") "- {name: A}", "7:10: there is already a line 'A'"},
  };
  refuse_each(refusals, COUNT_OF(refusals));
}

static void bad_overrides_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {"demo_source.min_pt", "--set demo_source.min_pt: expected ALGORITHM.PROPERTY=VALUE"},
      {"min_pt=1.5", "expected ALGORITHM.PROPERTY=VALUE"},
      {"source.min_pt=1", "no algorithm or line 'source'; did you mean 'demo_source'?"},
      {"demo_source.pt=1", "--set demo_source.pt=1: demo_source has no property 'pt'; did you"},
      {"demo_source.min_pt=-1", "--set demo_source.min_pt=-1: min_pt is -1, outside its range"},
      {"Demo.decision=a.b", "only the prescale and postscale of a line can be set"},
      {"Demo.prescale=2", "--set Demo.prescale=2: prescale is 2, outside its range"},
  };
  for (size_t i = 0; i < COUNT_OF(refusals); i++)
    must_refuse("demo", refusals[i].text, refusals[i].message);
}

static void override_leaves_alone_a_node_that_shares_an_alias(UNUSED void **state) {
  write_file("a.yaml", WITH_SOURCE "- {name: t, type: demo_source, properties: &p {min_pt: 7}}\n"
                                   "- {name: u, type: demo_source, properties: *p}\n");
  Sequence *s = must_load("a.yaml", "t.min_pt=8");
  assert_true(setting_of(s, "t", "min_pt")->number == 8);
  assert_true(setting_of(s, "u", "min_pt")->number == 7);
  sequence_free(s);
}

static float last_weight(const char *override) {
  Sequence *s = must_load("menus/a.yaml", override);
  const float weight = setting_of(s, "f", "weights")->constants[2];
  sequence_free(s);
  return weight;
}

static void constants_are_found_beside_the_file_then_as_given_then_shipped(UNUSED void **state) {
  assert_int_equal(mkdir("menus", S_IRWXU), 0);
  write_file("menus/a.yaml", WITH_FILTER);
  assert_true(last_weight("f.weights=weights.txt") == -3e-2f);
  write_file("weights.txt", "\xef\xbb\xbf# 9 9\r\n4\t5 # 9\r\n\r\n6#9");
  assert_true(last_weight("f.weights=weights.txt") == 6);
  write_file("weights.txt", "# 9 9\r1 2\r\xef\xbb\xbf 3\r");
  assert_true(last_weight("f.weights=weights.txt") == 3);
  write_file("menus/weights.txt", "7 8 9");
  assert_true(last_weight("f.weights=weights.txt") == 9);
  assert_true(last_weight(NULL) == -3e-2f); /* neither file replaces the default unasked */
}

static void bad_constants_are_refused(UNUSED void **state) {
  static const Refusal refusals[] = {
      {"1 2", "w.txt holds 2 numbers, but weights needs 3"},
      {"1 2 3 4", "w.txt holds 4 numbers, but weights needs 3"},
      {"1\n2,5 3", "w.txt:2: '2,5' is not a finite number"},
      {"1 2 inf", "w.txt:1: 'inf' is not a finite number"},
  };
  must_refuse("demo", "demo_filter.weights=w.txt", "there is no file 'w.txt' in");
  for (size_t i = 0; i < COUNT_OF(refusals); i++) {
    write_file("w.txt", refusals[i].text);
    must_refuse("demo", "demo_filter.weights=w.txt", refusals[i].message);
  }
}

static void every_declared_default_is_in_its_range(UNUSED void **state) {
  size_t count;
  const Algorithm *const *algorithms = all_algorithms(&count);
  for (size_t i = 0; i < count; i++)
    for (size_t k = 0; k < algorithms[i]->n_parameters; k++) {
      const Parameter *p = &algorithms[i]->parameters[k];
      if (p->kind == PARAMETER_HISTOGRAM) continue; /* its value is a number of bins */
      const float value = (float)p->value;
      if (!isfinite(value) || value < (float)p->min || value > (float)p->max)
        fail_msg("%s.%s", algorithms[i]->name, p->name);
    }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_FOLDER(nodes_come_after_what_they_read_and_otherwise_keep_their_order),
      IN_FOLDER(properties_take_their_values_or_defaults),
      IN_FOLDER(lines_keep_their_scales_flags_and_bits),
      IN_FOLDER(bad_documents_are_refused),
      IN_FOLDER(alias_bomb_is_refused),
      IN_FOLDER(bad_graphs_are_refused),
      IN_FOLDER(bad_properties_are_refused),
      IN_FOLDER(bad_lines_are_refused),
      IN_FOLDER(bad_overrides_are_refused),
      IN_FOLDER(override_leaves_alone_a_node_that_shares_an_alias),
      IN_FOLDER(constants_are_found_beside_the_file_then_as_given_then_shipped),
      IN_FOLDER(bad_constants_are_refused),
      cmocka_unit_test(every_declared_default_is_in_its_range),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
