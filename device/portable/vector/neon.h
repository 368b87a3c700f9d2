/* Vectors of 4 lanes, on 64-bit Arm. See one_lane.h for what each operation means. */
#pragma once

#include <arm_neon.h>

#define LANES 4
#include "device/portable/vector/gnu.h"

typedef struct {
  vint lanes; /* -1 or 0 */
} vmask;

HOT vint viota(int32_t first) { return (vint){0, 1, 2, 3} + first; }

HOT vmask vlt(vfloat a, vfloat b) { return (vmask){a < b}; }
HOT vmask vle(vfloat a, vfloat b) { return (vmask){a <= b}; }
HOT vmask veq(vfloat a, vfloat b) { return (vmask){a == b}; }
HOT vmask vilt(vint a, vint b) { return (vmask){a < b}; }
HOT vmask vieq(vint a, vint b) { return (vmask){a == b}; }
HOT vmask vall(void) { return (vmask){visplat(-1)}; }
HOT vmask vand(vmask a, vmask b) { return (vmask){a.lanes & b.lanes}; }
HOT vmask vor(vmask a, vmask b) { return (vmask){a.lanes | b.lanes}; }
HOT vmask vnot(vmask a) { return (vmask){~a.lanes}; }
HOT uint32_t vmask_bits(vmask mask) { return vaddvq_s32(mask.lanes & (vint){1, 2, 4, 8}); }
HOT int vcount(vmask mask) { return -vaddvq_s32(mask.lanes); }
HOT vfloat vselect(vmask mask, vfloat a, vfloat b) { return vbslq_f32((vuint)mask.lanes, a, b); }

HOT vfloat vfma(vfloat a, vfloat b, vfloat c) { return vfmaq_f32(c, a, b); }
HOT vfloat vsqrt(vfloat x) { return vsqrtq_f32(x); }
/* NEON's own minimum and maximum treat NaN and signed zeros in another way. */
HOT vfloat vmin(vfloat a, vfloat b) { return vselect(vlt(a, b), a, b); }
HOT vfloat vmax(vfloat a, vfloat b) { return vselect(vlt(b, a), a, b); }
HOT vint vimin(vint a, vint b) { return vminq_s32(a, b); }
HOT vint vimax(vint a, vint b) { return vmaxq_s32(a, b); }

/* NEON has no gather, no scatter and no masked access: those go a lane at a time. */
#define FOR_SET_LANES(lane, mask) \
  UNROLL for (int lane = 0; lane < LANES; lane++) if ((mask).lanes[lane])

HOT bool every_lane(vmask mask) { return vmaxvq_s32(mask.lanes) != 0; }

HOT vint vload_raw(const uint8_t *from, vmask mask) {
  if (every_lane(mask)) return (vint)vld1q_u8(from);
  vint x = {0};
  FOR_SET_LANES(lane, mask) x[lane] = (int32_t)load_u32(from + sizeof(int32_t) * lane);
  return x;
}
HOT vint vlookup_raw(const uint8_t *from, int n_words, vint index) {
  vint x = {0};
  FOR_SET_LANES(lane, vilt(index, visplat(n_words)))
  x[lane] = (int32_t)load_u32(from + sizeof(int32_t) * index[lane]);
  return x;
}
HOT vint viload(const int32_t *from, vmask mask) { return vload_raw((const uint8_t *)from, mask); }
HOT vfloat vload(const float *from, vmask mask) {
  return vfrom_bits(vload_raw((const uint8_t *)from, mask));
}
HOT vint vload_u16(const uint16_t *from, vmask mask) {
  if (every_lane(mask)) return (vint)vmovl_u16(vld1_u16(from));
  vint x = {0};
  FOR_SET_LANES(lane, mask) x[lane] = from[lane];
  return x;
}
HOT vint vload_u8(const uint8_t *from, vmask mask) {
  vint x = {0};
  FOR_SET_LANES(lane, mask) x[lane] = from[lane];
  return x;
}
HOT vfloat vgather(const float *from, vint index, vmask mask) {
  vfloat x = {0};
  FOR_SET_LANES(lane, mask) x[lane] = from[index[lane]];
  return x;
}
HOT vint vigather(const int32_t *from, vint index, vmask mask) {
  vint x = {0};
  FOR_SET_LANES(lane, mask) x[lane] = from[index[lane]];
  return x;
}

HOT void vscatter(float *to, vint index, vfloat x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[index[lane]] = x[lane];
}
HOT void viscatter(int32_t *to, vint index, vint x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[index[lane]] = x[lane];
}
HOT void vstore(float *to, vfloat x, vmask mask) {
  if (every_lane(mask))
    vst1q_f32(to, x);
  else
    vscatter(to, viota(0), x, mask);
}
HOT void vistore(int32_t *to, vint x, vmask mask) {
  if (every_lane(mask))
    vst1q_s32(to, x);
  else
    viscatter(to, viota(0), x, mask);
}
HOT void vstore_u16(uint16_t *to, vint x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[lane] = (uint16_t)x[lane];
}
HOT void vstore_u8(uint8_t *to, vint x, vmask mask) {
  FOR_SET_LANES(lane, mask) to[lane] = (uint8_t)x[lane];
}

HOT vint vicompress(vint x, vmask mask) {
  /* For each mask, the lanes that it keeps, from the lowest nibble up. */
  static const uint16_t kept[1 << LANES] = {0x0, 0x0,  0x1,  0x10,  0x2,  0x20,  0x21,  0x210,
                                            0x3, 0x30, 0x31, 0x310, 0x32, 0x320, 0x321, 0x3210};
  const vint lane = visplat(kept[vmask_bits(mask)]) >> (viota(0) * 4) & 3;
  return (vint)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)(lane * 0x04040404 + 0x03020100));
}

HOT float lanes_min(vfloat x) { return vminvq_f32(x); }
HOT int32_t lanes_min_int(vint x) { return vminvq_s32(x); }
HOT int32_t lanes_sum(vint x) { return vaddvq_s32(x); }

HOT vint lanes_running_sum(vint x) {
  const uint32x4_t zero = vdupq_n_u32(0);
  const uint32x4_t pairs = (uint32x4_t)x + vextq_u32(zero, (uint32x4_t)x, 3);
  return (vint)(pairs + vextq_u32(zero, pairs, 2));
}
