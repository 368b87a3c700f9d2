/* Sets VELO tracking's hot loop, search_window(), beside one written in AVX2 intrinsics.
 * `hand_written ROUNDS` times them in turn, by the thread's processor time. */
#include "device/velo/tracking.c" /* NOLINT(bugprone-suspicious-include): the loop is static */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROOM = 256, CALLS = 64, MOST_IN_WINDOW = 5, SKIPPED = 77 };

typedef struct {
  TaggedPoint hits[ROOM];
  _Alignas(32) float x[ROOM], y[ROOM], z[ROOM], tx[ROOM], ty[ROOM];
  int32_t first[CALLS][ROOM], count[CALLS][ROOM], keys[2][ROOM];
  int n_tracks[CALLS], n_hits[CALLS];
} Work;

typedef void Search(const Work *work, int call, int32_t *keys);

APART void by_portable_layer(const Work *work, int call, int32_t *keys) {
  FOR_LANES(t, work->n_tracks[call]) {
    const Line line = {vload(work->x + t, vall()), vload(work->y + t, vall()),
                       vload(work->z + t, vall()), vload(work->tx + t, vall()),
                       vload(work->ty + t, vall())};
    const Window window = {viload(work->first[call] + t, vall()),
                           viload(work->count[call] + t, vall())};
    vistore(keys + t, search_window(work->hits, work->n_hits[call], line, window, false), vall());
  }
}

/* The keys of the hits at these eight places. */
HOT __m256i keys_of_hits(const TaggedPoint *hits, const int32_t *place, __m256 x0, __m256 y0,
                         __m256 tx, __m256 ty) {
  __m256 two[4];
  UNROLL for (int k = 0; k < 4; k++) two[k] =
      _mm256_loadu2_m128(&hits[place[k + 4]].x, &hits[place[k]].x);
  const __m256 xy01 = _mm256_unpacklo_ps(two[0], two[1]), xy23 = _mm256_unpacklo_ps(two[2], two[3]);
  const __m256 z = _mm256_shuffle_ps(_mm256_unpackhi_ps(two[0], two[1]),
                                     _mm256_unpackhi_ps(two[2], two[3]), 0x44);
  const __m256 dx = _mm256_sub_ps(_mm256_fmadd_ps(tx, z, x0), _mm256_shuffle_ps(xy01, xy23, 0x44));
  const __m256 dy = _mm256_sub_ps(_mm256_fmadd_ps(ty, z, y0), _mm256_shuffle_ps(xy01, xy23, 0xEE));
  return _mm256_castps_si256(_mm256_fmadd_ps(dx, dx, _mm256_mul_ps(dy, dy)));
}

APART void by_hand(const Work *work, int call, int32_t *keys) {
  const __m256i n_hits = _mm256_set1_epi32(work->n_hits[call]);
  for (int t = 0; t < work->n_tracks[call]; t += 8) {
    const __m256 z = _mm256_loadu_ps(work->z + t);
    const __m256 tx = _mm256_loadu_ps(work->tx + t), ty = _mm256_loadu_ps(work->ty + t);
    const __m256 x0 = _mm256_fnmadd_ps(tx, z, _mm256_loadu_ps(work->x + t));
    const __m256 y0 = _mm256_fnmadd_ps(ty, z, _mm256_loadu_ps(work->y + t));
    __m256i next = _mm256_loadu_si256((const __m256i_u *)(work->first[call] + t));
    __m256i left = _mm256_loadu_si256((const __m256i_u *)(work->count[call] + t));
    __m256i best = _mm256_set1_epi32(NO_HIT);
    do {
      const __m256i run = _mm256_min_epi32(_mm256_min_epi32(left, _mm256_sub_epi32(n_hits, next)),
                                           _mm256_set1_epi32(RUN));
      int32_t place[8];
      _mm256_storeu_si256((__m256i_u *)place, next);
      UNROLL for (int k = 0; k < RUN; k++) {
        const __m256i step = _mm256_set1_epi32(k);
        const __m256i key = _mm256_blend_epi16(keys_of_hits(work->hits + k, place, x0, y0, tx, ty),
                                               _mm256_add_epi32(next, step), 0x55);
        best = _mm256_blendv_epi8(best, _mm256_min_epi32(best, key), _mm256_cmpgt_epi32(run, step));
      }
      left = _mm256_sub_epi32(left, run);
      next = _mm256_add_epi32(next, run);
      next = _mm256_and_si256(next, _mm256_cmpgt_epi32(n_hits, next));
    } while (!_mm256_testz_si256(left, left));
    _mm256_storeu_si256((__m256i_u *)(keys + t), best);
  }
}

static float uniform(uint64_t *state, float low, float high) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * (float)(*state >> 40) / (1 << 24);
}

/* Calls have 80 hits on average, as a station of the real events has, and 80 tracks. */
static void make_work(Work *work) {
  uint64_t seed = 1;
  for (int i = 0; i < ROOM; i++) {
    work->x[i] = uniform(&seed, -40, 40);
    work->y[i] = uniform(&seed, -40, 40);
    work->z[i] = uniform(&seed, 85, 100);
    work->tx[i] = uniform(&seed, -0.3f, 0.3f);
    work->ty[i] = uniform(&seed, -0.3f, 0.3f);
    work->hits[i].x = uniform(&seed, -40, 40);
    work->hits[i].y = uniform(&seed, -40, 40);
    work->hits[i].z = uniform(&seed, 60, 75);
  }
  for (int call = 0; call < CALLS; call++) {
    work->n_tracks[call] = (int)uniform(&seed, 0, 160);
    work->n_hits[call] = (int)uniform(&seed, MOST_IN_WINDOW, 160);
    for (int t = 0; t < ROOM; t++) {
      work->first[call][t] = (int)uniform(&seed, 0, (float)work->n_hits[call]);
      work->count[call][t] = (int)uniform(&seed, 0, MOST_IN_WINDOW + 0.2f);
    }
  }
}

static double seconds_of(Search *function, Work *work) {
  struct timespec start, end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  for (int call = 0; call < 8 * CALLS; call++) function(work, call % CALLS, work->keys[0]);
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
  const double seconds = (double)(end.tv_sec - start.tv_sec);
  return (seconds + 1e-9 * (double)(end.tv_nsec - start.tv_nsec)) / (8 * CALLS);
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_quartiles(const char *what, double *values, size_t count) {
  qsort(values, count, sizeof *values, compare);
  printf("%-28s %8.3f (quartiles %.3f and %.3f)\n", what, values[count / 2], values[count / 4],
         values[3 * count / 4]);
}

APART int measure(size_t rounds) {
  static Work work;
  make_work(&work);
  for (int call = 0; call < CALLS; call++) {
    by_portable_layer(&work, call, work.keys[0]);
    by_hand(&work, call, work.keys[1]);
    if (memcmp(work.keys[0], work.keys[1], sizeof work.keys[0]) == 0) continue;
    printf("The keys differ for %d tracks and %d hits.\n", work.n_tracks[call], work.n_hits[call]);
    return 1;
  }
  printf("The keys are equal.\n");
  double *portable = rounds ? calloc(rounds, 3 * sizeof(double)) : NULL;
  if (!portable) return rounds != 0;
  double *own = portable + rounds, *ratios = own + rounds;
  for (size_t round = 0; round < rounds; round++) {
    portable[round] = 1e6 * seconds_of(by_portable_layer, &work);
    own[round] = 1e6 * seconds_of(by_hand, &work);
    ratios[round] = portable[round] / own[round];
  }
  print_quartiles("portable, us a call", portable, rounds);
  print_quartiles("by hand, us a call", own, rounds);
  print_quartiles("ratio", ratios, rounds);
  free(portable);
  return 0;
}

int main(int argc, char **argv) {
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    return measure(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
  printf("This processor has no AVX2.\n");
  return SKIPPED;
}
