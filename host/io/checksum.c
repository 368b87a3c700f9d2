/* Jenkins's one-at-a-time hash over signed bytes. It is one serial chain, so a record cannot be
 * hashed in parallel; instead each vector lane takes a record of its own, and the next one as soon
 * as it is done. */
#include "host/io/checksum.h"

#include "device/portable/compiler.h"

enum {
  N_LANES = 32,     /* more than a register holds, so that independent chains hide the latency */
  FEWEST_LANES = 4, /* below this the scalar loop is faster */
  STEP_WORDS = 16,
  STEP_BYTES = 4 * STEP_WORDS,
};

HOT uint32_t mix(uint32_t hash, int32_t byte) {
  hash += (uint32_t)byte;
  hash += hash << 10;
  return hash ^ hash >> 6;
}

/* The same as mix(), in a chain of four dependent instructions in place of five. */
HOT uint32_t mix_alone(uint32_t hash, int32_t byte) {
  uint32_t sum = hash + (uint32_t)byte * (1 + (1 << 10));
  __asm__("" : "+r"(sum)); /* or the compiler regroups the additions into the longer chain */
  hash = sum + (hash << 10);
  return hash ^ hash >> 6;
}

static uint32_t finish(uint32_t hash, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) hash = mix_alone(hash, (int8_t)bytes[i]);
  hash += hash << 3;
  hash ^= hash >> 11;
  return hash + (hash << 15);
}

uint32_t checksum_of(const uint8_t *bytes, size_t size) { return finish(0, bytes, size); }

typedef struct {
  uint32_t hash[N_LANES];
  const uint8_t *next[N_LANES];
  ChecksumJob *job[N_LANES];
  size_t n_busy; /* the first lanes; the others compute something that is ignored */
} Lanes;

/* Takes every lane on by `size` bytes, a multiple of STEP_BYTES. The compiler vectorises the loop
 * over lanes, once for each instruction set below. */
HOT void advance(Lanes *lanes, size_t size) {
  uint32_t hash[N_LANES], words[STEP_WORDS][N_LANES] = {{0}};
  memcpy(hash, lanes->hash, sizeof hash);
  for (size_t done = 0; done < size; done += STEP_BYTES) {
    for (size_t lane = 0; lane < lanes->n_busy; lane++) {
      const uint8_t *bytes = lanes->next[lane] + done;
      __builtin_prefetch(bytes + 4 * STEP_BYTES);
      UNROLL
      for (size_t w = 0; w < STEP_WORDS; w++) words[w][lane] = load_u32(bytes + 4 * w);
    }
    for (size_t w = 0; w < STEP_WORDS; w++)
      for (size_t lane = 0; lane < N_LANES; lane++) {
        const uint32_t word = words[w][lane];
        uint32_t h = mix(hash[lane], (int32_t)(word << 24) >> 24);
        h = mix(h, (int32_t)(word << 16) >> 24);
        h = mix(h, (int32_t)(word << 8) >> 24);
        hash[lane] = mix(h, (int32_t)word >> 24);
      }
  }
  memcpy(lanes->hash, hash, sizeof hash);
  for (size_t lane = 0; lane < lanes->n_busy; lane++) lanes->next[lane] += size;
}

#if defined(__x86_64__)
__attribute__((target("avx512f"))) static void advance_avx512(Lanes *lanes, size_t size) {
  advance(lanes, size);
}

__attribute__((target("avx2"))) static void advance_avx2(Lanes *lanes, size_t size) {
  advance(lanes, size);
}
#endif

static void advance_widest(Lanes *lanes, size_t size) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f"))
    advance_avx512(lanes, size);
  else if (__builtin_cpu_supports("avx2"))
    advance_avx2(lanes, size);
  else
#endif
    advance(lanes, size);
}

static size_t bytes_left(const Lanes *lanes, size_t lane) {
  return lanes->job[lane]->size - (size_t)(lanes->next[lane] - lanes->job[lane]->bytes);
}

/* Finishes a lane's record in scalar code, and moves the last busy lane into its place. */
static void retire(Lanes *lanes, size_t lane) {
  lanes->job[lane]->result = finish(lanes->hash[lane], lanes->next[lane], bytes_left(lanes, lane));
  const size_t last = --lanes->n_busy;
  lanes->hash[lane] = lanes->hash[last];
  lanes->next[lane] = lanes->next[last];
  lanes->job[lane] = lanes->job[last];
}

void checksums_of(ChecksumJob *jobs, size_t count) {
  Lanes lanes = {0};
  for (size_t started = 0;;) {
    for (; started < count && lanes.n_busy < N_LANES; started++, lanes.n_busy++) {
      lanes.hash[lanes.n_busy] = 0;
      lanes.next[lanes.n_busy] = jobs[started].bytes;
      lanes.job[lanes.n_busy] = &jobs[started];
    }
    if (lanes.n_busy < FEWEST_LANES) break;
    size_t shortest = 0;
    for (size_t lane = 1; lane < lanes.n_busy; lane++)
      if (bytes_left(&lanes, lane) < bytes_left(&lanes, shortest)) shortest = lane;
    advance_widest(&lanes, bytes_left(&lanes, shortest) / STEP_BYTES * STEP_BYTES);
    retire(&lanes, shortest);
  }
  while (lanes.n_busy) retire(&lanes, 0);
}
