/* A long track's segment in the middle of the SciFi tracker, from its state at the end. */
#pragma once

#include "device/model/long_tracks.h"
#include "device/scifi/segment.h"

HOT Segment seed_of_track(const LongTracks *tracks, int t, vmask valid) {
  const float dz = SCIFI_END_Z_MM - SCIFI_MIDDLE_Z_MM, fall = SCIFI_FIELD_FALL_PER_MM * dz;
  Segment s;
  s.bend = vload(tracks->bend + t, valid);
  s.tx = vload(tracks->end_tx + t, valid) - s.bend * (dz * (2 + 3 * fall));
  s.ty = vload(tracks->end_ty + t, valid);
  s.x = vload(tracks->end_x + t, valid) - s.tx * dz - s.bend * (dz * dz * (1 + fall));
  s.y = vload(tracks->end_y + t, valid) - s.ty * dz;
  return s;
}
