/* What the program tells a person, on standard error. */
#pragma once

#include <stdint.h>

/* Prints "rossi: <message>" on standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same with the time in UTC before it, for commands that run unattended. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Redraws the progress bar on standard error. A negative share is one that is not known. */
void show_progress(double share, uint64_t events, double seconds);
void clear_progress(void);
