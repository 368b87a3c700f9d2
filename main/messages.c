#include "main/commands.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void complain(const char *format, ...) {
  char message[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  const char *clear_progress_bar = isatty(STDERR_FILENO) ? "\r\033[K" : "";
  fprintf(stderr, "%srossi: %s\n", clear_progress_bar, message);
}

ExitStatus give_up(const Error *error) {
  complain("%s", error->message);
  return EXIT_CANNOT_RUN;
}

void print_json(json_t *object) {
  json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
  putchar('\n');
  json_decref(object);
}
