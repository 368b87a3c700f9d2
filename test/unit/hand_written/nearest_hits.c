/* Sets VELO tracking's hot loop, find_nearest_hits(), beside one written in AVX-512 intrinsics.
 * `hand_written ROUNDS` times them in turn, by the thread's processor time. */
#include "device/velo/tracking.c" /* NOLINT(bugprone-suspicious-include): the loop is static */

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROOM = 256, CALLS = 64, MOST_VECTORS = 4, FEW_TRACKS = 4, SKIPPED = 77 };
enum { X, Y, Z, TX, TY }; /* the first fields of a TrackList */

HOT __mmask16 first_lanes(int count) { return (__mmask16)_bzhi_u32(0xFFFF, min_int(count, 16)); }

HOT __m512i key_of_hit(__m512 x0, __m512 y0, __m512 tx, __m512 ty, __m512 x, __m512 y, __m512 z,
                       __m512i index) {
  const __m512 dx = _mm512_sub_ps(_mm512_fnmadd_ps(tx, z, x), x0);
  const __m512 dy = _mm512_sub_ps(_mm512_fnmadd_ps(ty, z, y), y0);
  const __m512 distance2 = _mm512_fmadd_ps(dx, dx, _mm512_mul_ps(dy, dy));
  return _mm512_ternarylogic_epi32(_mm512_castps_si512(distance2),
                                   _mm512_set1_epi32(KEY_INDEX_MASK), index, 0xBA);
}

/* Up to four vectors of tracks stay in registers, and share the loads of each hit. */
HOT void tracks_in_lanes(const float *fields, int stride, int count, const HitList *hits,
                         int32_t *keys, int vectors) {
  __m512 x0[MOST_VECTORS], y0[MOST_VECTORS], tx[MOST_VECTORS], ty[MOST_VECTORS];
  __m512i best[MOST_VECTORS];
  UNROLL for (int v = 0; v < vectors; v++) {
    const float *field = fields + 16 * v;
    const __mmask16 live = first_lanes(count - 16 * v);
    const __m512 z = _mm512_maskz_loadu_ps(live, field + Z * stride);
    tx[v] = _mm512_maskz_loadu_ps(live, field + TX * stride);
    ty[v] = _mm512_maskz_loadu_ps(live, field + TY * stride);
    x0[v] = _mm512_fnmadd_ps(tx[v], z, _mm512_maskz_loadu_ps(live, field + X * stride));
    y0[v] = _mm512_fnmadd_ps(ty[v], z, _mm512_maskz_loadu_ps(live, field + Y * stride));
    best[v] = _mm512_set1_epi32(NO_KEY);
  }
  for (int h = 0; h < hits->count; h++) {
    const __m512 x = _mm512_set1_ps(hits->x[h]), y = _mm512_set1_ps(hits->y[h]);
    const __m512 z = _mm512_set1_ps(hits->z[h]);
    const __m512i index = _mm512_set1_epi32(hits->index[h]);
    UNROLL for (int v = 0; v < vectors; v++) {
      best[v] = _mm512_min_epi32(best[v], key_of_hit(x0[v], y0[v], tx[v], ty[v], x, y, z, index));
    }
  }
  UNROLL for (int v = 0; v < vectors; v++) {
    _mm512_mask_storeu_epi32(keys + 16 * v, first_lanes(count - 16 * v), best[v]);
  }
}

/* For the last few tracks, which would leave most lanes empty. */
HOT int32_t hits_in_lanes(const float *field, int stride, const HitList *hits) {
  const float tx = field[TX * stride], ty = field[TY * stride], z = field[Z * stride];
  const __m512 x0 = _mm512_set1_ps(fmaf(-tx, z, field[X * stride]));
  const __m512 y0 = _mm512_set1_ps(fmaf(-ty, z, field[Y * stride]));
  __m512i best = _mm512_set1_epi32(NO_KEY);
  for (int h = 0; h < hits->count; h += 16) {
    const __mmask16 live = first_lanes(hits->count - h);
    const __m512i key = key_of_hit(
        x0, y0, _mm512_set1_ps(tx), _mm512_set1_ps(ty), _mm512_maskz_loadu_ps(live, hits->x + h),
        _mm512_maskz_loadu_ps(live, hits->y + h), _mm512_maskz_loadu_ps(live, hits->z + h),
        _mm512_maskz_loadu_epi32(live, hits->index + h));
    best = _mm512_mask_min_epi32(best, live, best, key);
  }
  return _mm512_reduce_min_epi32(best);
}

APART void by_hand(TrackList tracks, HitList hits, int32_t *keys) {
  const int odd = tracks.count % 16, end = tracks.count - (odd <= FEW_TRACKS ? odd : 0);
  for (int t = 0; t < end; t += 16 * MOST_VECTORS) {
    const float *fields = tracks.fields + t;
    switch ((end - t + 15) / 16) {
    case 1: tracks_in_lanes(fields, tracks.capacity, end - t, &hits, keys + t, 1); break;
    case 2: tracks_in_lanes(fields, tracks.capacity, end - t, &hits, keys + t, 2); break;
    case 3: tracks_in_lanes(fields, tracks.capacity, end - t, &hits, keys + t, 3); break;
    default: tracks_in_lanes(fields, tracks.capacity, end - t, &hits, keys + t, MOST_VECTORS);
    }
  }
  for (int t = end; t < tracks.count; t++)
    keys[t] = hits_in_lanes(tracks.fields + t, tracks.capacity, &hits);
}

typedef void Search(TrackList tracks, HitList hits, int32_t *keys);

typedef struct {
  _Alignas(64) float fields[TRACK_FIELDS][ROOM], x[ROOM], y[ROOM], z[ROOM];
  int32_t index[ROOM], keys[2][ROOM];
  int n_tracks[CALLS], n_hits[CALLS];
} Work;

static float uniform(uint64_t *state, float low, float high) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return low + (high - low) * (float)(*state >> 40) / (1 << 24);
}

/* Calls have 80 hits on average, as a station of the real events has, and 80 tracks. */
static void make_work(Work *work) {
  uint64_t seed = 1;
  for (int i = 0; i < ROOM; i++) {
    for (int f = X; f <= Z; f++) work->fields[f][i] = uniform(&seed, -40, 40);
    for (int f = TX; f <= TY; f++) work->fields[f][i] = uniform(&seed, -0.3f, 0.3f);
    work->x[i] = uniform(&seed, -40, 40);
    work->y[i] = uniform(&seed, -40, 40);
    work->z[i] = uniform(&seed, 60, 75);
    work->index[i] = i;
  }
  for (int call = 0; call < CALLS; call++) {
    work->n_tracks[call] = (int)uniform(&seed, 0, 160);
    work->n_hits[call] = (int)uniform(&seed, 0, 160);
  }
}

static void search(Search *function, Work *work, int call, int32_t *keys) {
  function((TrackList){work->fields[0], ROOM, work->n_tracks[call]},
           (HitList){work->x, work->y, work->z, work->index, work->n_hits[call]}, keys);
}

static double seconds_of(Search *function, Work *work) {
  struct timespec start, end;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  for (int call = 0; call < 8 * CALLS; call++) search(function, work, call % CALLS, work->keys[0]);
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
    search(find_nearest_hits, &work, call, work.keys[0]);
    search(by_hand, &work, call, work.keys[1]);
    if (memcmp(work.keys[0], work.keys[1], sizeof work.keys[0]) == 0) continue;
    printf("The keys differ for %d tracks and %d hits.\n", work.n_tracks[call], work.n_hits[call]);
    return 1;
  }
  printf("The keys are equal.\n");
  double *portable = rounds ? calloc(rounds, 3 * sizeof(double)) : NULL;
  if (!portable) return rounds != 0;
  double *own = portable + rounds, *ratios = own + rounds;
  for (size_t round = 0; round < rounds; round++) {
    portable[round] = 1e6 * seconds_of(find_nearest_hits, &work);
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
  if (__builtin_cpu_supports("avx512vl")) return measure(argc > 1 ? strtoul(argv[1], NULL, 10) : 0);
  printf("This processor has no AVX-512.\n");
  return SKIPPED;
}
