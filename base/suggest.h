/* Finds the valid name that is nearest to a wrong one.
 *
 *     Suggestion nearest = {.wrong = name};
 *     for (...) suggest(&nearest, options[i].name);
 *     return FAIL(error, "unknown option '%s'%s", name, did_you_mean(&nearest)); */
#pragma once

#include <stddef.h>

typedef struct {
  const char *wrong;
  const char *best; /* NULL until a name is offered; of equally near names, the first */
  size_t distance;
  char text[160];
} Suggestion;

/* Offers a valid name, which must outlive the suggestion. */
void suggest(Suggestion *suggestion, const char *valid);

/* "; did you mean 'BEST'?", or "" if no name was offered. */
const char *did_you_mean(Suggestion *suggestion);
