/* Part of vertices.c: the peaks in z of the tracks that come close to the beam line.
 *
 * Each track adds a bump to a histogram. The bump is as wide as the track's error in z, and its
 * height falls with the square of that, so that precise tracks can part vertices a millimetre
 * apart. Bins are integers, and so do not depend on the order of adding. */
#pragma once

/* Collisions with the gas upstream of the beams' crossing are measured less well, so their bins are
 * wider. */
#define BIN_MM 0.25f
#define GAS_BIN_MM 1.0f
#define GAS_END_Z (-300.0f)

enum { BUMP_BINS = 16, ONE_TRACK = 1 << 12 };
enum { MARGIN_BINS = BUMP_BINS / 2 + 2 }; /* keeps the bins at both ends empty */

#define BUMP_SIGMAS 1.5f /* a bump's half width, in errors */
#define MIN_HALF_WIDTH_BINS 2.0f

/* A place along the beam in bins. Bin b stands for the place b. */
HOT vfloat bins_past_gas(vfloat z) {
  return vmax((z - GAS_END_Z) * (1 / BIN_MM), (z - GAS_END_Z) * (1 / GAS_BIN_MM));
}
HOT float gas_end_bin(const Args *a) {
  return MARGIN_BINS - LANE(bins_past_gas(vsplat(a->min_z_mm)), 0);
}
HOT vfloat z_of_bin(const Args *a, vfloat bin) {
  const vfloat past = bin - gas_end_bin(a);
  return vmin(past * BIN_MM, past * GAS_BIN_MM) + GAS_END_Z;
}
HOT vfloat bin_width(vfloat z) {
  return vselect(vlt(z, vsplat(GAS_END_Z)), vsplat(GAS_BIN_MM), vsplat(BIN_MM));
}

HOT int count_bins(const Args *a) {
  const float last = gas_end_bin(a) + LANE(bins_past_gas(vsplat(a->max_z_mm)), 0);
  return max_int((int)last, 0) + MARGIN_BINS + 1;
}

HOT void fill_histogram(const Args *a, Block *block, const BeamTracks *tracks, uint32_t *heights,
                        int n_bins) {
  float *centre = SCRATCH(block, float, tracks->count);
  float *curvature = SCRATCH(block, float, tracks->count);

  FOR_LANES(b, n_bins) vistore((int32_t *)heights + b, visplat(0), vfirst(n_bins - b));
  FOR_LANES(t, tracks->count) {
    const vmask valid = vfirst(tracks->count - t);
    const BeamTrack track = load_beam_track(tracks, t, valid);
    const vfloat half_width = vclamp(vsqrt(z_variance(track)) * BUMP_SIGMAS / bin_width(track.z),
                                     MIN_HALF_WIDTH_BINS, BUMP_BINS / 2.0f);
    vstore(centre + t, bins_past_gas(track.z) + gas_end_bin(a), valid);
    vstore(curvature + t, -1 / vsquare(half_width), valid);
  }
  block_sync();
  FOR_WARPS(t, tracks->count) {
    const int first = (int)centre[t] - BUMP_BINS / 2 + 1;
    const float top = -curvature[t] * (square(MIN_HALF_WIDTH_BINS) * ONE_TRACK);
    FOR_CANDIDATES(b, 0, BUMP_BINS) {
      const vfloat offset = vto_float(viota(first + b)) - centre[t];
      const vfloat bump = vmax(vfma(offset * offset, vsplat(curvature[t]), vsplat(1)), vsplat(0));
      vatomic_add(heights + first + b, vto_int(bump * bump * top), vfirst(BUMP_BINS - b));
    }
  }
  block_sync();
}

/* Whether the histogram dips, going by `step` from a local maximum, before it gets any higher. Of
 * two equal maxima, the upstream one counts as higher. */
HOT bool dips_beside(const Args *a, const uint32_t *heights, int peak, int step) {
  const uint32_t dip = (uint32_t)((float)heights[peak] * a->max_dip_height);
  const uint32_t higher = heights[peak] + (step > 0);
  int bin = peak + step;
  while (heights[bin] > dip && heights[bin] < higher) bin += step;
  return heights[bin] <= dip;
}

typedef struct {
  float *z, *height;
  int count;
} Peaks;

/* In rising order of z. */
HOT Peaks find_peaks(const Args *a, Block *block, const BeamTracks *tracks) {
  const int n_bins = count_bins(a), max_peaks = min_int(n_bins, tracks->count * BUMP_BINS) / 2;
  uint32_t *heights = SCRATCH(block, uint32_t, n_bins);
  int32_t *maxima = SCRATCH(block, int32_t, max_peaks);
  fill_histogram(a, block, tracks, heights, n_bins);

  const int32_t *bins = (const int32_t *)heights;
  const vint min_height = visplat((int32_t)(a->min_peak_height * ONE_TRACK));
  int n_maxima = 0;
  FOR_LANES_TOGETHER(b, n_bins) {
    const vint height = viload(bins + b, vfirst(n_bins - b));
    const vmask high = vigt(height, min_height);
    if (!block_any(high)) continue;
    const vmask is_maximum = vand(high, vand(vigt(height, viload(bins + b - 1, high)),
                                             vige(height, viload(bins + b + 1, high))));
    viappend(maxima, viota(b), block_append(is_maximum, &n_maxima));
  }
  block_sync();
  FOR_ITEMS(m, n_maxima) {
    if (!dips_beside(a, heights, maxima[m], -1) || !dips_beside(a, heights, maxima[m], 1))
      maxima[m] = 0;
  }
  block_sync();

  Peaks peaks = {SCRATCH(block, float, n_maxima), SCRATCH(block, float, n_maxima), 0};
  FOR_LANES_TOGETHER(m, n_maxima) {
    const vint bin = viload(maxima + m, vfirst(n_maxima - m));
    const Append at = block_append(vigt(bin, visplat(0)), &peaks.count);
    vappend(peaks.z, z_of_bin(a, vto_float(bin)), at);
    vappend(peaks.height, vto_float(vigather(bins, bin, at.keep)) * (1.0f / ONE_TRACK), at);
  }
  block_sync();
  return peaks;
}
