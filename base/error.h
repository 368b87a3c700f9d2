/* Errors are values: a function that can fail returns false and leaves a message for main/. */
#pragma once

#include <stdbool.h>

typedef struct {
  char message[1024];
  bool quotes_lines; /* of another program, such as a traceback, and is to be shown with them */
} Error;

void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "<formatted text>: " before the message that is already there. */
void error_prefix(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* `return FAIL(error, "cannot open %s", path);` */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)

/* `return FAIL_IN(error, "%s, byte %zu", path, offset);` after a callee has failed. */
#define FAIL_IN(error, ...) (error_prefix(error, __VA_ARGS__), false)
