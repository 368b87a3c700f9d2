/* The search that splitting is timed against: every combination, with as little work as possible.
 *
 * The overlaps of the templates are known, so a combination costs one addition and one minimum, in
 * a loop that the compiler vectorises. */
#include <stdint.h>

enum { MAX_POSITIONS = 64 };

typedef struct {
  int n;
  const int32_t *overlap; /* twice the product of two templates, in rows of MAX_POSITIONS */
} Problem;

static int32_t lesser(int32_t a, int32_t b) { return a < b ? a : b; }

/* `cost` is what one more track at each position would add to the sum. */
static int32_t least_of_pairs(const Problem *problem, const int32_t *cost, int first) {
  enum { WIDTH = 16 };
  int32_t least[WIDTH], all = INT32_MAX;
  for (int lane = 0; lane < WIDTH; lane++) least[lane] = INT32_MAX;
  /* Whole vectors, which end at the last position. The extra pairs are combinations too. */
  for (int start = problem->n - WIDTH; start + WIDTH > first; start -= WIDTH)
    for (int a = first; a < start + WIDTH; a++) {
      const int32_t *overlap = problem->overlap + a * MAX_POSITIONS + start;
#pragma omp simd
      for (int lane = 0; lane < WIDTH; lane++)
        least[lane] = lesser(least[lane], cost[a] + cost[start + lane] + overlap[lane]);
    }
#pragma omp simd reduction(min : all)
  for (int lane = 0; lane < WIDTH; lane++) all = lesser(all, least[lane]);
  return all;
}

static int32_t least_of(const Problem *problem, const int32_t *cost, int first, int tracks) {
  if (tracks == 2) return least_of_pairs(problem, cost, first);
  int32_t least = INT32_MAX, next[MAX_POSITIONS];
  for (int a = first; a < problem->n; a++) {
    for (int b = 0; b < MAX_POSITIONS; b++)
      next[b] = cost[b] + problem->overlap[a * MAX_POSITIONS + b];
    least = lesser(least, cost[a] + least_of(problem, next, a, tracks - 1));
  }
  return least;
}

/* The least sum of squares, less that of the charges. `n` is a multiple of 16. */
int32_t exhaustive(const int32_t *overlap, const int32_t *cost, int n, int tracks) {
  return least_of(&(Problem){n, overlap}, cost, 0, tracks);
}
