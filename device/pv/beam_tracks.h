/* Part of vertices.c: the tracks that may come from a collision. */
#pragma once

/* The event's beam, as `velo_fit` found it. */
typedef struct {
  Beamline line;
  float variance; /* of a collision's x and y about it */
} Beam;

HOT Beam open_beam(const Args *a, VeloStates states) {
  const bool is_moved = states.rows && (states.beam_dx[0] != 0 || states.beam_dy[0] != 0);
  const Beam beam = {event_beam(a->beamline, states),
                     square(a->beam_width_mm) + (is_moved ? square(a->found_beam_error_mm) : 0)};
  return beam;
}

/* The beam is found where most collisions are, and its slope in the gas cell may be stale. */
HOT vfloat beam_variance(const Args *a, const Beam *beam, vfloat z) {
  return vsquare((z - beam->line.z) * in_gas_cell_only(a->beam_slope_error, z)) + beam->variance;
}

/* The squared distance of a point from the beam. */
HOT vfloat beam_miss2(const Beam *beam, vfloat x, vfloat y, vfloat z) {
  return vnorm2(x - beam_x_at(&beam->line, z), y - beam_y_at(&beam->line, z));
}

/* A track at its point nearest the beam line, with the variance of x and of y there. */
typedef struct {
  vfloat x, y, z, tx, ty, variance;
} BeamTrack;

typedef struct {
  float *x, *y, *z, *tx, *ty, *variance;
  int count;
} BeamTracks;

HOT BeamTracks new_beam_tracks(Block *block, int capacity) {
  const int padded = capacity + LANES;
  const BeamTracks tracks = {SCRATCH(block, float, padded),
                             SCRATCH(block, float, padded),
                             SCRATCH(block, float, padded),
                             SCRATCH(block, float, padded),
                             SCRATCH(block, float, padded),
                             SCRATCH(block, float, padded),
                             0};
  return tracks;
}

HOT BeamTrack load_beam_track(const BeamTracks *tracks, int t, vmask valid) {
  const BeamTrack track = {vload(tracks->x + t, valid),  vload(tracks->y + t, valid),
                           vload(tracks->z + t, valid),  vload(tracks->tx + t, valid),
                           vload(tracks->ty + t, valid), vload(tracks->variance + t, valid)};
  return track;
}

HOT void append_beam_track(BeamTracks *tracks, BeamTrack track, vmask keep) {
  const Append at = block_append(keep, &tracks->count);
  vappend_padded(tracks->x, track.x, at);
  vappend_padded(tracks->y, track.y, at);
  vappend_padded(tracks->z, track.z, at);
  vappend_padded(tracks->tx, track.tx, at);
  vappend_padded(tracks->ty, track.ty, at);
  vappend_padded(tracks->variance, track.variance, at);
}

HOT void copy_beam_track(const BeamTracks *to, int place, const BeamTracks *from, int t) {
  to->x[place] = from->x[t];
  to->y[place] = from->y[t];
  to->z[place] = from->z[t];
  to->tx[place] = from->tx[t];
  to->ty[place] = from->ty[t];
  to->variance[place] = from->variance[t];
}

HOT vfloat z_variance(BeamTrack track) { return track.variance / vnorm2(track.tx, track.ty); }

HOT BeamTracks select_beam_tracks(const Args *a, Block *block, VeloStates states,
                                  const Beam *beam) {
  const BeamTracks all = {
      states.x, states.y, states.z, states.tx, states.ty, states.var_position, (int)states.rows};
  BeamTracks selected = new_beam_tracks(block, all.count);
  const Selection among = OF_EVENT(Selection, a->among, block->event);
  FOR_LANES_TOGETHER(t, all.count) {
    vmask valid = vfirst(all.count - t);
    if (among.rows) valid = vine(vload_u8(among.chosen + t, valid), visplat(0));
    BeamTrack track = load_beam_track(&all, t, valid);
    track.variance *= vload(states.error_scale + t, valid);
    const vmask on_beam = vlt(beam_miss2(beam, track.x, track.y, track.z),
                              (track.variance + beam_variance(a, beam, track.z)) * a->max_chi2);
    const vmask in_range =
        vand(vgt(track.z, vsplat(a->min_z_mm)), vlt(track.z, vsplat(a->max_z_mm)));
    const vmask has_z = vlt(z_variance(track), vsplat(square(a->max_track_z_error_mm)));
    append_beam_track(&selected, track, vand(vand(valid, on_beam), vand(in_range, has_z)));
  }
  block_sync();
  return selected;
}
