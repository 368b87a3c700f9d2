/* Straight lines against the shapes of material.h. */
#pragma once

#include "host/sim/lanes/lanes.h"
#include "host/sim/material.h"

/* The foil's corrugations and the fittings make a wall's thickness vary by this much either way. */
#define WALL_VARIATION 0.6f

typedef struct {
  vfloat x, y, z, tx, ty;
} Ray;

HOT Ray ray_at(Ray ray, vfloat z) {
  const vfloat dz = z - ray.z;
  return (Ray){ray.x + ray.tx * dz, ray.y + ray.ty * dz, z, ray.tx, ray.ty};
}

HOT vfloat radius2_of(Ray ray) { return norm2(ray.x, ray.y); }

HOT vmask within_aperture(Ray ray) {
  const vfloat z = at_least(ray.z, 0);
  return vand(vlt(vabs(ray.x), APERTURE_MM + APERTURE_SLOPE_X * z),
              vlt(vabs(ray.y), APERTURE_MM + APERTURE_SLOPE_Y * z));
}

/* Whether a point is on a VELO module, or within `margin` of it. A module is an L about the beam.
 * `side` is that of Sheet. */
HOT vmask on_module(Ray at, vfloat side, float opening, float margin) {
  const vfloat x = at.x - side * opening, turn = side * (float)M_SQRT1_2;
  const vfloat a = (x + at.y) * turn, b = (x - at.y) * turn;
  const float edge = MODULE_INNER_MM - margin, overlap = MODULE_INNER_MM + margin;
  return vand(
      vor(vand(above(a, edge), below(b, overlap)), vand(above(b, edge), above(a, -overlap))),
      below(norm2(x, at.y), square(MODULE_OUTER_MM + margin)));
}

HOT vmask on_ring(Ray at, vfloat inner_radius, vfloat outer_radius) {
  return vand(vgt(radius2_of(at), vsquare(inner_radius)),
              vlt(radius2_of(at), vsquare(outer_radius)));
}

/* The first four numbers of a Pipe. */
typedef struct {
  vfloat radius_at_zero, slope, min_angle, cosine;
} Cone;

HOT vfloat beyond_wall(Ray at, Cone cone) {
  return vsqrt(radius2_of(at)) - (cone.radius_at_zero + cone.slope * at.z);
}

/* The z at which a line meets the wall, given that it does between these two of its points. */
HOT vfloat z_of_wall(Ray from, Ray to, Cone cone) {
  const vfloat now = beyond_wall(from, cone), after = beyond_wall(to, cone);
  return from.z + (to.z - from.z) * vclamp(now / (now - after), 0, 1);
}

/* The matter on the way through the wall, in units of that at right angles. */
HOT vfloat wall_thickness(Ray at, vfloat secant, Cone cone, vfloat uniform) {
  const vfloat approach = (at.x * at.tx + at.y * at.ty) / vsqrt(radius2_of(at)) - cone.slope;
  const vfloat sine = vabs(approach) * cone.cosine / secant;
  return (1 + WALL_VARIATION * (2 * uniform - 1)) / vmax(sine, cone.min_angle);
}
