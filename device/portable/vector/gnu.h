/* What every CPU with vectors has in common: the vector types of GCC and Clang. */
#pragma once

#define LANE(vector, lane) (vector)[lane]

typedef float vfloat __attribute__((vector_size(4 * LANES)));
typedef int32_t vint __attribute__((vector_size(4 * LANES)));
typedef uint32_t vuint __attribute__((vector_size(4 * LANES)));

HOT vint vbits(vfloat x) { return (vint)x; }
HOT vfloat vfrom_bits(vint x) { return (vfloat)x; }
HOT vfloat vto_float(vint x) { return __builtin_convertvector(x, vfloat); }
HOT vint vto_int(vfloat x) { return __builtin_convertvector(x, vint); }
HOT vint visplat(int32_t x) { return (vint){0} + x; }
HOT vfloat vsplat(float x) { return x - (vfloat){0}; } /* x - 0 keeps the sign of a zero */
