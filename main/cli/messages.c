#include "main/cli/messages.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

Printable printable(const char *text) {
  Printable shown = {""};
  char *to = shown.text, *const end = shown.text + sizeof shown.text - sizeof "\\x00";
  for (const unsigned char *c = (const unsigned char *)text; *c && to < end; c++)
    to += *c == '\n' ? sprintf(to, "\\n") : sprintf(to, iscntrl(*c) ? "\\x%02x" : "%c", *c);
  return shown;
}

static void print_message(const char *prefix, const char *format, va_list arguments) {
  char message[2048];
  vsnprintf(message, sizeof message, format, arguments);
  fprintf(stderr, "%srossi: %s\n", prefix, printable(message).text);
}

void complain(const char *format, ...) {
  const char *clear_progress_bar = isatty(STDERR_FILENO) ? "\r\033[K" : "";
  va_list arguments;
  va_start(arguments, format);
  print_message(clear_progress_bar, format, arguments);
  va_end(arguments);
}

void complain_by_line(const char *text) {
  for (const char *end; text && *text; text = *end ? end + 1 : end) {
    end = strchrnul(text, '\n');
    complain("%.*s", (int)(end - text), text);
  }
}

void log_line(const char *format, ...) {
  char date[32], time[64];
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){0}));
  snprintf(time, sizeof time, "%s.%03ldZ ", date, now.tv_nsec / 1000000);
  va_list arguments;
  va_start(arguments, format);
  print_message(time, format, arguments);
  va_end(arguments);
}

ExitStatus give_up(const Error *error) {
  if (error->quotes_lines)
    fprintf(stderr, "rossi: %s\n", error->message);
  else
    complain("%s", error->message);
  return EXIT_CANNOT_RUN;
}

void clear_progress(void) { fprintf(stderr, "\r\033[K"); }

void show_progress(double share, uint64_t events, double seconds) {
  static const char bar[] = "==============================";
  const int width = sizeof bar - 1;
  clear_progress();
  if (share >= 0) fprintf(stderr, "[%-*.*s] ", width, (int)(share * width), bar);
  fprintf(stderr, "%" PRIu64 " events, %.0f a second", events, (double)events / seconds);
}
