/* What the program tells a person, on standard error. */
#pragma once

#include <stdint.h>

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

/* As complain(), with the time in UTC before it, for commands that run unattended. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Redraws the progress bar on standard error. A negative share is one that is not known. */
void show_progress(double share, uint64_t events, double seconds);
void clear_progress(void);
