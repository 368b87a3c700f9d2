/* cmocka, and the real samples. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/resources.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The path of a real sample. Without it the test is skipped, or fails under CI. */
static inline __attribute__((unused)) Path sample_path(const char *name) {
  const char *folder = getenv("ROSSI_SAMPLES");
  Path path;
  snprintf(path.text, sizeof path.text, "%s/%s", folder ? folder : "../shared/data", name);
  if (access(path.text, R_OK) != 0) {
    print_message("%s is missing: set ROSSI_SAMPLES to the folder of real samples\n", path.text);
    if (getenv("CI")) fail();
    skip();
  }
  return path;
}
