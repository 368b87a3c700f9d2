#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error->quotes_lines = false;
}

static void append(Error *error, const char *text) {
  const size_t used = strlen(error->message);
  const size_t length = strnlen(text, sizeof error->message - 1 - used);
  memcpy(error->message + used, text, length);
  error->message[used + length] = '\0';
}

void error_prefix(Error *error, const char *format, ...) {
  const Error cause = *error;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  append(error, ": ");
  append(error, cause.message);
}
