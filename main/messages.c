#include "main/messages.h"

#include "main/commands.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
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

void log_line(const char *format, ...) {
  char message[2048], date[32];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  strftime(date, sizeof date, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){0}));
  fprintf(stderr, "%s.%03ldZ rossi: %s\n", date, now.tv_nsec / 1000000, message);
}

ExitStatus give_up(const Error *error) {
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
