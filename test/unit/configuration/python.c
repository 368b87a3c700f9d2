/* Sequences in Python, through the generated wrappers and back into the loader. */
#include "test/unit/configuration/fixture.h"

#include <sys/stat.h>

/* What follows it is on line 4. */
#define PREAMBLE                                \
  "from rossi import Menu, algorithms as alg\n" \
  "menu = Menu()\n"                             \
  "points = alg.demo_source().points; every = alg.all_events().selected\n"

static void identical_instances_are_merged_and_others_numbered(UNUSED void **state) {
  write_file("my.py", PREAMBLE "from rossi.units import GeV\n"
                               "menu.run(points, alg.demo_source(min_pt=0.1, max_points=10))\n"
                               "menu.run(alg.demo_source(min_pt=2 * GeV, lambda_=True))\n"
                               "menu.run(alg.demo_source(lambda_=True, min_pt=2000))\n"
                               "menu.run(alg.demo_source(label='\"π\\\\ 😀\\n', name='mine'))\n");
  Sequence *s = must_load("my.py", NULL);
  assert_int_equal(s->n_nodes, 3);
  assert_true(setting_of(s, "demo_source", "lambda")->number == 0);
  assert_true(setting_of(s, "demo_source_2", "lambda")->number == 1);
  assert_true(setting_of(s, "demo_source_2", "min_pt")->number == 2000);
  assert_string_equal(setting_of(s, "mine", "label")->text, "\"π\\ 😀\n");
  assert_int_equal(s->n_lines, 1);
  assert_string_equal(s->lines[0].name, "Hlt1Error");
  assert_int_equal(s->lines[0].flags, FLAG_BAD_ODIN | FLAG_OVERSIZED);
  sequence_free(s);
}

static void sequence_finds_modules_and_constants_beside_it(UNUSED void **state) {
  assert_int_equal(mkdir("my menus", S_IRWXU), 0);
  write_file("my menus/cuts.py", "PRESCALE = 0.125");
  write_file("my menus/w.txt", "4 5 6");
  write_file("my menus/$(x).py",
             PREAMBLE "import cuts\n"
                      "chosen = alg.demo_filter(points=points, veto=points, weights='w.txt')\n"
                      "menu.line('A', chosen.selected, requires=every, prescale=cuts.PRESCALE,\n"
                      "          postscale=0.5, routing_bits=[2])\n");
  Sequence *s = must_load("my menus/$(x).py", NULL);
  assert_true(setting_of(s, "demo_filter", "weights")->constants[0] == 4);
  assert_string_equal(s->tables[setting_of(s, "demo_filter", "veto")->table].name,
                      "demo_source.points");
  assert_true(s->lines[0].prescale == 0.125f && s->lines[0].postscale == 0.5f);
  assert_int_equal(s->lines[0].routing_bits[0], 1 << 2);
  assert_string_equal(s->nodes[1].name, "demo_source");
  assert_string_equal(s->tables[s->nodes[1].events].name, "all_events.selected");
  sequence_free(s);
}

static void imported_sequence_is_the_shipped_one_whatever_is_printed(UNUSED void **state) {
  write_file("my.py", "import os\nfrom demo import menu\n"
                      "print('lines: [')\nos.write(1, b'lines: [\\n')\n");
  assert_int_equal(id_of("my.py", NULL), id_of("demo", NULL));
}

static void mistakes_are_refused_at_the_users_line(UNUSED void **state) {
  static const Refusal refusals[] = {
      {"alg.demo_sorce()", "my.py:4: there is no algorithm 'demo_sorce'; did you mean 'demo_so"},
      {"alg.demo_source(minpt=1)", "my.py:4: demo_source has no argument 'minpt'; did "
                                   "you mean 'min_pt'?"},
      {"alg.demo_source().point", "my.py:4: there is no output 'point'; did you mean 'points'?"},
      {"alg.demo_source(min_pt=6e3)", "min_pt is 6000.0, outside its range of 0.1 to 5000.0 MeV"},
      {"alg.demo_source(min_pt=float('nan'))", "min_pt is nan, outside its range"},
      {"alg.demo_source(max_points=2.5)", "max_points must be a whole number, not 2.5"},
      {"alg.demo_source(max_points=True)", "max_points must be a whole number, not True"},
      {"alg.demo_source(lambda_=1)", "lambda must be True or False, not 1"},
      {"alg.demo_source(name='a b')", "my.py:4: the name 'a b' must be"},
      {"alg.demo_filter()", "my.py:4: demo_filter lacks its input 'points', of type Points"},
      {"alg.demo_filter(points)", "takes its arguments by name"},
      {"alg.demo_filter(points=every)", "needs Points, but all_events.selected is EventList"},
      {"alg.demo_filter(points=alg.demo_source())", "did you mean its '.points'?"},
      {"alg.demo_filter(points=points, weights=3)", "must be the name of a file, not 3"},
      {"every and every", "my.py:4: event lists combine with &, | and ~"},
      {"every & points", "my.py:4: an operand of & needs EventList"},
      {"menu.line('A', points)", "my.py:4: a line's selection needs EventList"},
      {"menu.line('', every)", "my.py:4: a line's name must be"},
      {"menu.line('Hlt1Error', every)", "every menu already has the line 'Hlt1Error'"},
      {"menu.line('A', every, prescale=2)", "my.py:4: prescale is 2, outside its range of 0 to 1"},
      {"menu.line('A', every, prescal=1)", "my.py:4: Menu.line has no argument 'prescal'; did you "
                                           "mean 'prescale'?"},
      {"menu.line('A', every, routing_bits=3)", "my.py:4: routing_bits must be a list"},
      {"menu.line('A', every)\nmenu.line('A', every)",
       "5: there is already a line 'A', from my.py:4"},
      {"menu.run(alg.demo_source(name='x'))\nmenu.run(alg.all_events(name='x'))",
       "my.py:5: the name 'x' is already that of a different instance, from my.py:4"},
      {"del menu", "my.py: a sequence file must define `menu`"},
      {"1 / 0", "File \"my.py\", line 4, in <module>\n    1 / 0"},
      {"if", "File \"my.py\", line 4"},
      {"raise ValueError('long ' * 1000 + 'story')", "long story"},
      {"raise SystemExit", "SystemExit"},
      {"import os; os._exit(0)", "my.py: Python ended with status 0 and no menu"},
  };
  for (size_t i = 0; i < COUNT_OF(refusals); i++) {
    Buffer text = {0};
    buffer_printf(&text, PREAMBLE "%s\n", refusals[i].text);
    must_refuse(write_file("my.py", (const char *)text.data), NULL, refusals[i].message);
    buffer_free(&text);
  }
  must_refuse("absent.py", NULL, "cannot open absent.py");
}

static void only_a_python_sequence_needs_python(UNUSED void **state) {
  setenv("ROSSI_PYTHON", "./no_such_python", true);
  must_refuse(write_file("my.py", PREAMBLE), NULL, "my.py: cannot run ./no_such_python");
  id_of("demo", NULL);
  unsetenv("ROSSI_PYTHON");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      IN_FOLDER(identical_instances_are_merged_and_others_numbered),
      IN_FOLDER(sequence_finds_modules_and_constants_beside_it),
      IN_FOLDER(imported_sequence_is_the_shipped_one_whatever_is_printed),
      IN_FOLDER(mistakes_are_refused_at_the_users_line),
      IN_FOLDER(only_a_python_sequence_needs_python),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
