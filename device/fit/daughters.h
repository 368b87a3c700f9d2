/* The daughters that the combiner takes: tracks, photons, and earlier combinations. */
#pragma once

#include "device/fit/vertex.h"
#include "device/model/calo.h"
#include "device/model/decay_parts.h"
#include "device/ut/upstream.h"

#define PHOTON_SLOPE_ERROR 2e-3f /* a quarter of a calorimeter cell, seen from the collisions */

typedef enum { OF_TRACKS, OF_VERTICES, OF_PHOTONS } DaughterKind;

/* What a daughter knows of the place of its mother's decay. */
typedef enum {
  ANYWHERE,     /* a photon, or a particle made of photons */
  ON_ITS_LINE,  /* a track, or a particle that flies on to a vertex of its own */
  ON_ITS_TRACK, /* a particle without a vertex, such as a rho+ */
  AT_ITS_VERTEX /* a particle that decays at once, or the mother's earlier daughters */
} Locus;

/* One event's candidates for a daughter. Only the tables of its kind are set. */
typedef struct {
  uint32_t event;
  DaughterKind kind;
  Locus locus;
  int rows, n_finals;
  Selection chosen; /* without rows, it chooses all */
  const FittedTracks *tracks;
  const Vertices *vertices;
  const DecayParts *parts;
  const EcalClusters *clusters;
  const DownstreamTracks *downstream;
  const TrackOrigins *origins;
  bool has_parts; /* vertices without them are pairs of tracks */
  bool is_downstream;
  bool is_joined;  /* the tracks are of both kinds, as their origins say */
  bool is_partial; /* the vertices are the mother's earlier daughters, and no particle */
  float mass;      /* the hypothesis; for vertices, 0 takes their own */
  float sign;      /* its charge or flavour in the decay as it is written; 0 takes any */
} DaughterList;

HOT DaughterList empty_list(const Selection *chosen, uint32_t event) {
  const DaughterList list = {
      event, OF_TRACKS, ON_ITS_LINE, 0,     1,    OF_EVENT(Selection, *chosen, event),
      NULL,  NULL,      NULL,        NULL,  NULL, NULL,
      false, false,     false,       false, 0,    0};
  return list;
}

HOT DaughterList pion_list(const FittedTracks *tracks, const Selection *chosen, uint32_t event) {
  DaughterList list = empty_list(chosen, event);
  list.tracks = tracks;
  list.rows = (int)OF_EVENT(FittedTracks, *tracks, event).rows;
  list.mass = PION_MASS_MEV;
  return list;
}

HOT DaughterList pair_list(const Vertices *pairs, const Selection *chosen, bool flies,
                           uint32_t event) {
  DaughterList list = empty_list(chosen, event);
  list.kind = OF_VERTICES;
  list.locus = flies ? ON_ITS_LINE : AT_ITS_VERTEX;
  list.vertices = pairs;
  list.rows = (int)OF_EVENT(Vertices, *pairs, event).rows;
  list.n_finals = 2;
  return list;
}

HOT FittedTracks tracks_of(const DaughterList *list) {
  return OF_EVENT(FittedTracks, *list->tracks, list->event);
}

HOT Vertices vertices_of(const DaughterList *list) {
  return OF_EVENT(Vertices, *list->vertices, list->event);
}

HOT DecayParts parts_of(const DaughterList *list) {
  return OF_EVENT(DecayParts, *list->parts, list->event);
}

/* Positive for a daughter of the decay as it is written, negative for one of its conjugate. */
HOT vfloat flavour_of(const DaughterList *list, vint row, vmask mask) {
  if (list->kind == OF_PHOTONS || list->sign == 0) return vsplat(0);
  if (list->kind == OF_TRACKS) return list->sign * vgather(tracks_of(list).charge, row, mask);
  if (list->has_parts) return list->sign * vgather(parts_of(list).flavour, row, mask);
  return list->sign * vclamp(vgather(vertices_of(list).charge, row, mask), -1, 1);
}

HOT TrackOrigins origins_of(const DaughterList *list) {
  return OF_EVENT(TrackOrigins, *list->origins, list->event);
}

HOT vint final_of_track(const DaughterList *list, vint row, vmask mask) {
  if (!list->is_joined)
    return row + (list->is_downstream ? (int)FINAL_DOWNSTREAM : (int)FINAL_LONG);
  const vint long_track = vigather(origins_of(list).long_track, row, mask);
  return viselect(vine(long_track, visplat(OF_OTHER_KIND)), long_track + (int)FINAL_LONG,
                  vigather(origins_of(list).downstream_track, row, mask) + (int)FINAL_DOWNSTREAM);
}

/* The daughter's final particle number k. */
HOT vint final_of(const DaughterList *list, int k, vint row, vmask mask) {
  if (list->kind == OF_PHOTONS) return row + FINAL_PHOTON;
  if (list->kind == OF_TRACKS) return final_of_track(list, row, mask);
  if (list->has_parts) return vigather(*parts_of(list).finals, row * MAX_FINALS + k, mask);
  const Vertices pairs = vertices_of(list);
  return final_of_track(list, vigather(k == 0 ? pairs.first : pairs.second, row, mask), mask);
}

/* The momentum of the mother's daughter that this final particle belongs to. */
HOT vfloat momentum_behind(const DaughterList *list, Daughter daughter, int k, vint row,
                           vmask mask) {
  if (!list->is_partial) return daughter.p;
  return vgather(*parts_of(list).momenta, row * MAX_FINALS + k, mask);
}

/* A projection of the line of flight, whose position is that of the vertex across the line. */
HOT Projection flight_projection(vfloat position, vfloat slope, vfloat var_position, vfloat cov_z,
                                 vfloat var_z, vfloat var_slope) {
  const Projection line = {position, slope, var_position + slope * (slope * var_z - 2 * cov_z),
                           vsplat(0), var_slope};
  return line;
}

HOT Daughter vertex_daughter(Vertices vertices, vint v, vmask mask) {
  const vfloat var_z = vgather(vertices.var_z, v, mask);
  const Daughter daughter = {
      {vgather(vertices.z, v, mask),
       flight_projection(vgather(vertices.x, v, mask), vgather(vertices.tx, v, mask),
                         vgather(vertices.var_x, v, mask), vgather(vertices.cov_xz, v, mask), var_z,
                         vgather(vertices.var_tx, v, mask)),
       flight_projection(vgather(vertices.y, v, mask), vgather(vertices.ty, v, mask),
                         vgather(vertices.var_y, v, mask), vgather(vertices.cov_yz, v, mask), var_z,
                         vgather(vertices.var_ty, v, mask))},
      vgather(vertices.p, v, mask),
      vgather(vertices.sum_pt, v, mask),
      vgather(vertices.charge, v, mask),
      vgather(vertices.mass, v, mask)};
  return daughter;
}

/* It comes from the origin, as everywhere in Rossi. */
HOT Daughter photon_daughter(EcalClusters clusters, vint c, vmask mask) {
  const float min_energy_mev = 1, min_radius_mm = 1, max_sine = 0.99f;
  const vfloat zero = vsplat(0), var_slope = vsplat(square(PHOTON_SLOPE_ERROR));
  const vfloat x = vgather(clusters.x, c, mask), y = vgather(clusters.y, c, mask);
  const vfloat energy = vmax(vgather(clusters.energy, c, mask), vsplat(min_energy_mev));
  const vfloat sine = vclamp(vgather(clusters.et, c, mask) / energy, 0, max_sine);
  const vfloat radius = vmax(vsqrt(vnorm2(x, y)), vsplat(min_radius_mm));
  const vfloat per_z = sine / (vsqrt(1 - sine * sine) * radius);
  const Daughter photon = {
      {zero, {zero, x * per_z, zero, zero, var_slope}, {zero, y * per_z, zero, zero, var_slope}},
      energy,
      energy * sine,
      zero,
      zero};
  return photon;
}

HOT Daughter load_daughter(const DaughterList *list, vint row, vmask mask) {
  Daughter daughter;
  if (list->kind == OF_TRACKS)
    daughter = track_daughter(tracks_of(list), row, mask);
  else if (list->kind == OF_VERTICES)
    daughter = vertex_daughter(vertices_of(list), row, mask);
  else
    daughter = photon_daughter(OF_EVENT(EcalClusters, *list->clusters, list->event), row, mask);
  if (list->mass > 0) daughter.mass = vsplat(list->mass);
  return daughter;
}

/* A daughter, with the line that its mother's vertex lies on. */
typedef struct {
  Daughter daughter;
  Trajectory line;
} Branch;

HOT Branch load_branch(const DaughterList *list, vint row, vmask mask) {
  const Daughter daughter = load_daughter(list, row, mask);
  Branch branch = {daughter, daughter.line};
  if (list->locus != ON_ITS_TRACK) return branch;
  const Vertices vertices = vertices_of(list);
  const DecayParts parts = parts_of(list);
  const Trajectory line = {
      daughter.line.z,
      {daughter.line.x.position, vgather(parts.line_tx, row, mask),
       vgather(vertices.var_x, row, mask), vgather(parts.line_cov_x_tx, row, mask),
       vgather(parts.line_var_tx, row, mask)},
      {daughter.line.y.position, vgather(parts.line_ty, row, mask),
       vgather(vertices.var_y, row, mask), vgather(parts.line_cov_y_ty, row, mask),
       vgather(parts.line_var_ty, row, mask)}};
  branch.line = line;
  return branch;
}

/* A downstream track is bent by the fringe field, so its line depends on where it starts. */
HOT bool is_bent(const DaughterList *list) {
  return list->kind == OF_TRACKS && list->is_downstream;
}

HOT Projection select_projection(vmask mask, Projection a, Projection b) {
  const Projection chosen = {vselect(mask, a.position, b.position), vselect(mask, a.slope, b.slope),
                             vselect(mask, a.var_position, b.var_position),
                             vselect(mask, a.covariance, b.covariance),
                             vselect(mask, a.var_slope, b.var_slope)};
  return chosen;
}

HOT void follow_to(const DaughterList *list, const UtPathModel *path, float polarity,
                   Branch *branch, vint row, vfloat z, vmask mask) {
  if (!is_bent(list)) return;
  const DownstreamTracks found = OF_EVENT(DownstreamTracks, *list->downstream, list->event);
  if (list->is_joined) row = vigather(origins_of(list).downstream_track, row, mask);
  const vmask bends = vand(mask, vine(row, visplat(OF_OTHER_KIND)));
  const Trajectory bent =
      follow_back(path, gather_state(&found, row, polarity, bends), vclamp(z, 0, UT_MIDDLE_Z_MM));
  const Trajectory line = {vselect(bends, bent.z, branch->line.z),
                           select_projection(bends, bent.x, branch->line.x),
                           select_projection(bends, bent.y, branch->line.y)};
  const vfloat slope2 = vnorm2(line.x.slope, line.y.slope);
  branch->line = line;
  branch->daughter.line = line;
  branch->daughter.sum_pt = branch->daughter.p * vsqrt(slope2 / (1 + slope2));
}

HOT void add_branch(VertexFit *fit, const DaughterList *list, Branch branch, vint row, vmask mask) {
  if (list->locus == ANYWHERE) return;
  if (list->locus != AT_ITS_VERTEX) {
    add_line(fit, branch.line);
    return;
  }
  const Vertices v = vertices_of(list);
  const Vector position = {branch.line.x.position, branch.line.y.position, branch.line.z};
  const Symmetric covariance = {vgather(v.var_x, row, mask),  vgather(v.var_y, row, mask),
                                vgather(v.var_z, row, mask),  vgather(v.cov_xy, row, mask),
                                vgather(v.cov_xz, row, mask), vgather(v.cov_yz, row, mask)};
  add_point(fit, position, covariance);
  fit->chi2_at_origin += vgather(v.chi2, row, mask);
  fit->ndf += list->has_parts ? vgather(v.ndf, row, mask) : vsplat(PAIR_NDF);
}
