/* Follows downstream tracks back from the UT, through the fringe field and RICH 1. */
#pragma once

#include "device/fit/kinematics.h"
#include "device/ut/path.h"

/* The matter before the UT scatters a track about as a thin sheet would that is spread evenly from
 * the VELO's exit window on. */
#define EXIT_WINDOW_Z_MM 800.0f
#define RICH_KICK2_MEV2_PER_MM 6e-3f

HOT Projection project_back(vfloat position, vfloat slope, vfloat var_position, vfloat var_slope,
                            vfloat distance, vfloat curvature) {
  const vfloat crossed = vclamp(distance, 0, UT_MIDDLE_Z_MM - EXIT_WINDOW_Z_MM);
  const vfloat arm = distance - 0.5f * crossed;
  const vfloat kick2 = vsquare(curvature) * RICH_KICK2_MEV2_PER_MM * crossed;
  const Projection line = {position - slope * distance, slope,
                           var_position + var_slope * distance * distance +
                               kick2 * (arm * arm + crossed * crossed / 12),
                           -(var_slope * distance + kick2 * arm), var_slope + kick2};
  return line;
}

/* The tangent to a track at z. */
HOT Trajectory follow_back(const UtPathModel *model, UtState s, vfloat z) {
  const vfloat distance = UT_MIDDLE_Z_MM - z, c = s.curvature;
  const Bending bending = bending_over(fringe_towards(model, s.x, s.y), distance);
  Trajectory line = {
      z, project_back(s.x, s.tx, spread2(c, 0.03f, 150), spread2(c, 1.1e-4f, 1.6f), distance, c),
      project_back(s.y, s.ty, spread2(c, 0.4f, 900), spread2(c, 1.3e-4f, 2.4f), distance, c)};
  line.x.position += c * bending.shift;
  line.x.slope -= c * bending.kick;
  return line;
}

HOT UtState gather_state(const DownstreamTracks *tracks, vint row, float polarity, vmask live) {
  const int n = (int)tracks->rows;
  const UtState s = {vlookup(tracks->x, n, row, live), vlookup(tracks->y, n, row, live),
                     vlookup(tracks->tx, n, row, live), vlookup(tracks->ty, n, row, live),
                     vlookup(tracks->q_over_p, n, row, live) * -polarity};
  return s;
}
