/* What a particle needs to set out, from its origin and its momentum. */
#pragma once

#include "host/sim/lanes/shapes.h"
#include "host/sim/swarm.h"

#define ROUNDING_MM 1e-4f /* one that is born in the pipe's wall counts as inside */

typedef struct {
  Ray ray;
  vfloat p, secant, heading;
  vint next;   /* the number of the sheet ahead; 0 outside the world */
  vint within; /* that of the sheet that it is in, or 0 */
  vint in_pipe;
} Start;

HOT Cone cone_before(const Material *material, const int32_t *sheets) {
  const Four pipe = LOAD_FOUR(material->sheets, pipe_before, sheets);
  return (Cone){pipe.a, pipe.b, pipe.c, pipe.d};
}

/* The number of the first sheet that lies beyond z. */
HOT vint sheet_after(const Material *material, vfloat z) {
  const float *sheet_z = material->outlines[true].z;
  const vint bin = vto_int(vclamp((z - sheet_z[0]) * (1 / Z_BIN_MM), 0, Z_BINS - 1));
  vint after = vigather(material->sheets_before, bin, vall());
  for (vmask behind = vall(); vany(behind); after += flag_of(behind))
    behind =
        vand(vilt(after, visplat((int)material->count)), vle(vgather(sheet_z, after, vall()), z));
  return after;
}

HOT Start start_of(const Births *births, int i, const Material *material) {
  const vfloat px = load(births->px + i), py = load(births->py + i), pz = load(births->pz + i);
  const vfloat per_pz = 1 / pz, p = vsqrt(norm2(px, py) + pz * pz);
  const Ray ray = {load(births->x + i), load(births->y + i), load(births->z + i), px * per_pz,
                   py * per_pz};
  const vint after = sheet_after(material, ray.z + ROUNDING_MM);
  const vint before = vimax(after - 1, visplat(0));
  const vmask in_world = vand(vigt(after, visplat(0)), vilt(after, visplat((int)material->count)));
  const vmask in_sheet =
      all_of(in_world, vigt(before, visplat(0)),
             below(ray.z - vgather(material->outlines[true].z, before, vall()), ROUNDING_MM));
  int32_t pipes[LANES];
  store_int(pipes, after);
  const vint next = viselect(above(pz, 0), after, before - flag_of(in_sheet));
  return (Start){ray,
                 p,
                 p * vabs(per_pz),
                 signed_by(vsplat(1), pz),
                 viselect(in_world, next, visplat(0)),
                 viselect(in_sheet, before, visplat(0)),
                 flag_of(below(beyond_wall(ray, cone_before(material, pipes)), ROUNDING_MM))};
}
