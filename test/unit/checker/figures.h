/* Looks up the checker's figures by path, such as "pvs/efficiency/count". */
#pragma once

#include "test/unit/testing.h"

#include "host/checker/checker.h"

/* NaN if there is no such number. */
static inline UNUSED double figure(const Checker *checker, const char *path) {
  json_t *figures = checker_json(checker);
  const json_t *value = figures;
  char keys[256], *rest = keys;
  snprintf(keys, sizeof keys, "%s", path);
  while (rest) {
    const char *key = strsep(&rest, "/");
    value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                 : json_object_get(value, key);
  }
  const double number = json_is_number(value) ? json_number_value(value) : (double)NAN;
  json_decref(figures);
  return number;
}

static inline UNUSED void expect_near(const Checker *checker, const char *path, double expected,
                                      double tolerance) {
  const double found = figure(checker, path);
  if (!(fabs(found - expected) <= tolerance)) fail_msg("%s is %g, not %g", path, found, expected);
}

static inline UNUSED void expect_share(const Checker *checker, const char *path, int count,
                                       int total) {
  char member[256];
  snprintf(member, sizeof member, "%s/count", path);
  expect_near(checker, member, count, 0);
  snprintf(member, sizeof member, "%s/total", path);
  expect_near(checker, member, total, 0);
}
