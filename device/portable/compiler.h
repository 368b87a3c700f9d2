/* What code shared by the host, the CPU kernels and the GPU kernels needs of its compiler. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

/* DEVICE marks a helper that kernels may call. In C, the host may call it too.
 * UNROLL_ON_GPU is for a long loop over an array. A GPU keeps the array in registers only if the
 * loop is unrolled, while a CPU is quicker with the loop. */
#if defined(__CUDACC__) || defined(__HIP__)
#define DEVICE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_ON_GPU UNROLL
#else
#define DEVICE static inline __attribute__((unused))
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_ON_GPU _Pragma("GCC unroll 1")
#endif

/* HOT is DEVICE for a helper of an inner loop, which the C compiler must inline whatever its size.
 */
#if defined(__CUDACC__) || defined(__HIP__) || !defined(__OPTIMIZE__)
#define HOT DEVICE
#else
#define HOT DEVICE __attribute__((always_inline))
#endif

/* APART is DEVICE for a tight loop in a large kernel. The C compiler must not inline it, or it
 * would spill the loop's registers to keep the caller's. */
#if defined(__CUDACC__) || defined(__HIP__)
#define APART DEVICE
#else
#define APART static __attribute__((noinline, unused))
#endif

#define UNUSED __attribute__((unused))

/* Makes the compiler read memory again after this point. Else it may hold a whole table of
 * constants in registers throughout a loop, which on a GPU leaves room for few threads. */
HOT void forget_loads(void) { __asm__ volatile("" ::: "memory"); }

/* Holds back loads through `pointer` until `value` is computed. In a long unrolled sum, hipcc would
 * else load every constant first, and run out of registers. */
#ifdef __HIP_DEVICE_COMPILE__
#define LOAD_AFTER(pointer, value) asm volatile("" : "+v"(pointer), "+v"(value))
#else
#define LOAD_AFTER(pointer, value) (void)0
#endif

DEVICE uint32_t float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

DEVICE float float_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* A comparison and a select: fminf and fmaxf differ between targets in NaN and in signed zeros. */
DEVICE float min_float(float a, float b) { return a < b ? a : b; }
DEVICE float max_float(float a, float b) { return a > b ? a : b; }
DEVICE int min_int(int a, int b) { return a < b ? a : b; }
DEVICE int max_int(int a, int b) { return a > b ? a : b; }
DEVICE float clamp_float(float x, float low, float high) {
  return min_float(max_float(x, low), high); /* NaN gives `low` */
}

/* Little-endian loads from raw banks, which promise no alignment. */
DEVICE uint32_t load_u16(const uint8_t *bytes) {
  uint16_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

DEVICE uint32_t load_u32(const uint8_t *bytes) {
  uint32_t value;
  memcpy(&value, bytes, sizeof value);
  return value;
}

/* Asks a CPU for a cache line that will soon be read. A GPU hides the wait behind other threads. */
DEVICE void prefetch(UNUSED const void *address) {
#if !defined(__CUDACC__) && !defined(__HIP__)
  __builtin_prefetch(address);
#endif
}
