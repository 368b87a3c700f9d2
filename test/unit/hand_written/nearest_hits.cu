/* search_window() as a kernel, and the same in plain CUDA, to compare what nvcc makes of them. */
#include "device/velo/tracking.c"

extern "C" __global__ void portable(const Line *lines, const Window *windows, int n_hits,
                                    int32_t *keys) {
  const TaggedPoint *hits = (const TaggedPoint *)block_shared();
  keys[threadIdx.x] = search_window(hits, n_hits, lines[threadIdx.x], windows[threadIdx.x], false);
}

extern "C" __global__ void by_hand(const Line *lines, const Window *windows, int n_hits,
                                   int32_t *keys) {
  const float4 *hits = (const float4 *)block_shared();
  const Line line = lines[threadIdx.x];
  const float x0 = fmaf(line.tx, -line.z, line.x), y0 = fmaf(line.ty, -line.z, line.y);
  int best = NO_HIT, next = windows[threadIdx.x].first, left = windows[threadIdx.x].count;
  do {
    const int run = min(min(left, n_hits - next), RUN);
#pragma unroll
    for (int k = 0; k < RUN; k++) {
      if (k >= run) continue;
      const float4 hit = hits[next + k];
      const float dx = fmaf(line.tx, hit.z, x0) - hit.x, dy = fmaf(line.ty, hit.z, y0) - hit.y;
      best = min(best, __float_as_int(fmaf(dx, dx, dy * dy)) & ~KEY_HIT_MASK | next + k);
    }
    left -= run;
    next = next + run < n_hits ? next + run : 0;
  } while (left > 0);
  keys[threadIdx.x] = best;
}
