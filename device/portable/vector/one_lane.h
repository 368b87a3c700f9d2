/* Vectors of one lane: a GPU thread, `simt`, and the scalar CPU back end. */
#pragma once

#define LANES 1
#define LANE(vector, lane) (vector)

typedef float vfloat;
typedef int32_t vint;
typedef uint32_t vuint; /* cast a vint to it for logical shifts and sums that wrap */
typedef bool vmask;

HOT vfloat vsplat(float x) { return x; }
HOT vint visplat(int32_t x) { return x; }
/* first, first + 1, ... */
HOT vint viota(int32_t first) { return first; }

HOT vint vbits(vfloat x) { return (vint)float_bits(x); }
HOT vfloat vfrom_bits(vint x) { return float_from_bits((uint32_t)x); }
HOT vfloat vto_float(vint x) { return (float)x; }
/* Rounds towards zero. Clamp first: targets differ on values out of range. */
HOT vint vto_int(vfloat x) { return (vint)x; }

/* a b + c, rounded once. */
HOT vfloat vfma(vfloat a, vfloat b, vfloat c) { return fmaf(a, b, c); }
HOT vfloat vsqrt(vfloat x) { return sqrtf(x); }
HOT vfloat vmin(vfloat a, vfloat b) { return min_float(a, b); }
HOT vfloat vmax(vfloat a, vfloat b) { return max_float(a, b); }
HOT vint vimin(vint a, vint b) { return min_int(a, b); }
HOT vint vimax(vint a, vint b) { return max_int(a, b); }

HOT vmask vlt(vfloat a, vfloat b) { return a < b; }
HOT vmask vle(vfloat a, vfloat b) { return a <= b; }
HOT vmask veq(vfloat a, vfloat b) { return a == b; }
HOT vmask vilt(vint a, vint b) { return a < b; }
HOT vmask vieq(vint a, vint b) { return a == b; }
HOT vmask vall(void) { return true; }
HOT vmask vand(vmask a, vmask b) { return a && b; }
HOT vmask vor(vmask a, vmask b) { return a || b; }
HOT vmask vnot(vmask a) { return !a; }
/* Bit k is lane k. */
HOT uint32_t vmask_bits(vmask mask) { return mask; }
HOT int vcount(vmask mask) { return mask; }
HOT vfloat vselect(vmask mask, vfloat a, vfloat b) { return mask ? a : b; }

/* Lanes outside the mask touch no memory, and load 0. */
HOT vfloat vload(const float *from, vmask mask) { return mask ? *from : 0; }
HOT vint viload(const int32_t *from, vmask mask) { return mask ? *from : 0; }
HOT vint vload_u16(const uint16_t *from, vmask mask) { return mask ? *from : 0; }
HOT vint vload_u8(const uint8_t *from, vmask mask) { return mask ? *from : 0; }
/* 32-bit words of a raw bank, at any alignment. */
HOT vint vload_raw(const uint8_t *from, vmask mask) { return mask ? (vint)load_u32(from) : 0; }
/* Word `index`, which is below 16, of at most 16 words of a raw bank; 0 past their end. */
HOT vint vlookup_raw(const uint8_t *from, int n_words, vint index) {
  return vload_raw(from + 4 * min_int(index, n_words), index < n_words);
}
HOT vfloat vgather(const float *from, vint index, vmask mask) { return mask ? from[index] : 0; }
HOT vint vigather(const int32_t *from, vint index, vmask mask) { return mask ? from[index] : 0; }

HOT void vstore(float *to, vfloat x, vmask mask) {
  if (mask) *to = x;
}
HOT void vistore(int32_t *to, vint x, vmask mask) {
  if (mask) *to = x;
}
HOT void vstore_u16(uint16_t *to, vint x, vmask mask) {
  if (mask) *to = (uint16_t)x;
}
HOT void vstore_u8(uint8_t *to, vint x, vmask mask) {
  if (mask) *to = (uint8_t)x;
}
HOT void vscatter(float *to, vint index, vfloat x, vmask mask) {
  if (mask) to[index] = x;
}
HOT void viscatter(int32_t *to, vint index, vint x, vmask mask) {
  if (mask) to[index] = x;
}

/* Moves the lanes of the mask to the front, in order. The other lanes are unspecified. */
HOT vint vicompress(vint x, UNUSED vmask mask) { return x; }

/* Over the lanes of one vector. Kernels use the warp_ and block_ forms of block.h. */
HOT float lanes_min(vfloat x) { return x; }
HOT int32_t lanes_min_int(vint x) { return x; }
HOT int32_t lanes_sum(vint x) { return x; }
/* The sum over each lane and those below it, which may wrap. */
HOT vint lanes_running_sum(vint x) { return x; }
