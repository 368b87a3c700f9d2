/* find_nearest_hits() as a kernel, and the same in plain CUDA, to compare what nvcc makes of them.
 */
#include "device/velo/tracking.c"

extern "C" __global__ void portable(TrackList tracks, HitList hits, int32_t *keys) {
  find_nearest_hits(tracks, hits, keys);
}

extern "C" __global__ void by_hand(TrackList tracks, HitList hits, int32_t *keys) {
  for (int t = threadIdx.x; t < tracks.count; t += blockDim.x) {
    const float *field = tracks.fields + t;
    const int stride = tracks.capacity;
    const float z = field[2 * stride], tx = field[3 * stride], ty = field[4 * stride];
    const float x0 = fmaf(-tx, z, field[0]), y0 = fmaf(-ty, z, field[stride]);
    int best = NO_KEY;
    for (int h = 0; h < hits.count; h++) {
      const float dx = fmaf(-tx, hits.z[h], hits.x[h]) - x0;
      const float dy = fmaf(-ty, hits.z[h], hits.y[h]) - y0;
      best = min(best, __float_as_int(fmaf(dx, dx, dy * dy)) & ~KEY_INDEX_MASK | hits.index[h]);
    }
    keys[t] = best;
  }
}
