/* The largest few of many named values, for a table that must fit on a screen. */
#pragma once

#include <stddef.h>

enum { RANKED = 10 };

/* Zero-initialise it. */
typedef struct {
  struct {
    const char *name;
    double value;
  } top[RANKED + 1]; /* the largest first */
  size_t count;      /* at most RANKED */
  size_t n_others;   /* that are above 0 */
  double others, total;
} Ranking;

/* Of equal values the earlier comes first. One that is 0 is left out. */
static inline void rank(Ranking *ranking, const char *name, double value) {
  if (value <= 0) return;
  ranking->total += value;
  size_t place = ranking->count++;
  for (; place > 0 && ranking->top[place - 1].value < value; place--)
    ranking->top[place] = ranking->top[place - 1];
  ranking->top[place].name = name;
  ranking->top[place].value = value;
  if (ranking->count <= RANKED) return;
  ranking->others += ranking->top[--ranking->count].value;
  ranking->n_others++;
}
