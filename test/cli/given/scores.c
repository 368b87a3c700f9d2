/* Turns given scores into a table with the rows of the pairs, which `given` itself cannot know. */
#include "device/model/downstream.h"
#include "device/model/vertices.h"

#define ALGORITHM given_scores
#define HELP "Gives each pair the scores that a test has made for it."
#define SIGNATURE                       \
  INPUT(Vertices, pairs, "the pairs")   \
  INPUT(DecayScores, given, "as given") \
  ANY_ROWS(given)                       \
  OUTPUT(DecayScores, scores, "a row for each pair")
#include "stream/declare.h"

DEVICE void copy_scores(const Args *a, Block *block) {
  const DecayScores given = OF_EVENT(DecayScores, a->given, block->event);
  const DecayScores scores = OF_EVENT(DecayScores, a->scores, block->event);
#define COPY(type, name) scores.name[row] = row < (int)given.rows ? given.name[row] : 0;
  FOR_ITEMS(row, scores.rows) {
    DECAY_SCORES(COPY, )
  }
}
KERNEL(copy_scores, 32, 0)

HOST void run(Step *step, Args *a) {
  share_rows(step, &a->scores, &a->pairs);
  LAUNCH(step, copy_scores, a);
}
