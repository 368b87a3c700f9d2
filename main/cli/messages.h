/* What the program tells a person, on standard error. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef enum {
  EXIT_DONE = 0,
  EXIT_DAMAGED_INPUT = 1, /* finished, and all that was sound was processed */
  EXIT_ALARM = 1,         /* finished, but an alarm was raised */
  EXIT_REFUSED = 1,       /* a daemon would not obey */
  EXIT_CANNOT_RUN = 2,    /* usage, configuration, geometry, device or output */
} ExitStatus;

/* A user's text with its control characters spelt out, as \n or \x1b, so that it stays on one line
 * and sends no orders to a terminal. */
typedef struct {
  char text[4096];
} Printable;
Printable printable(const char *text);

/* Prints "rossi: <message>" on standard error, as one line. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Complains once for each line of a text, which may be NULL. */
void complain_by_line(const char *text);

/* Complains of the error, and returns EXIT_CANNOT_RUN. */
ExitStatus give_up(const Error *error);

/* Like complain(), with the time in UTC before it, for commands that run unattended. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Redraws the progress bar on standard error. A negative share is one that is not known. */
void show_progress(double share, uint64_t events, double seconds);
void clear_progress(void);
