/* A neutral particle goes in a straight line. It is given an optical depth at birth, and is
 * absorbed where it has used that up. The lanes of a vector go past the sheets together. */
#pragma once

#include "host/sim/lanes/start.h"

#define ELECTRON_MASS_MEV 0.511f
#define COMPTON_CM2_PER_GRAM 0.075f /* pi r_e^2 N_A Z / A */
#define CONVERSION_ONSET_MEV 25.0f  /* where pairs reach half their limiting rate */

typedef struct {
  Ray ray;
  vfloat secant, depth_left;
  vfloat per_radiation_length, per_gram, per_interaction_length; /* an Opacity */
  vmask flying;
  vint in_pipe, key;
} Beam;

HOT vfloat optical_depth_of(const Beam *beam, const Slab *slab) {
  return beam->per_radiation_length * slab->radiation_lengths +
         beam->per_gram * slab->grams_per_cm2 +
         beam->per_interaction_length * slab->interaction_lengths;
}

HOT void end_at(Beam *beam, Neutrals *n, int i, vmask mask, vfloat z, int32_t end) {
  store(n->end_z + i, vselect(mask, z, load(n->end_z + i)));
  store_int(n->end + i, viselect(mask, visplat(end), load_int(n->end + i)));
  beam->flying = vand(beam->flying, vnot(mask));
}

HOT void pass_wall(Beam *beam, Neutrals *n, int i, vmask mask, const Sheet *sheets, int next,
                   int heading) {
  const int owner = next + (heading < 0);
  const Pipe *pipe = &sheets[owner].pipe_before;
  const Cone cone = {vsplat(pipe->radius_at_zero), vsplat(pipe->slope), vsplat(pipe->min_angle),
                     vsplat(pipe->cosine)};
  const float last_z = sheets[next - heading].z;
  const vfloat from_z = heading > 0 ? at_least(beam->ray.z, last_z) : at_most(beam->ray.z, last_z);
  const vfloat z =
      z_of_wall(ray_at(beam->ray, from_z), ray_at(beam->ray, vsplat(sheets[next].z)), cone);
  const vfloat thickness =
      wall_thickness(ray_at(beam->ray, z), beam->secant, cone, draw_uniform(beam->key, next));
  beam->depth_left -= or_zero(mask, optical_depth_of(beam, &pipe->wall) * thickness);
  end_at(beam, n, i, vand(mask, below(beam->depth_left, 0)), z, ABSORBED_IN_WALL + owner);
  beam->in_pipe ^= flag_of(mask);
}

/* Takes vector i past the sheets from `first` to before `last`, whose numbers are times the
 * heading, so that they rise along the way. Only a wide sheet can be met outside the aperture. */
HOT void pass_sheets_until(Beam *beam, Neutrals *n, int i, vint first, int last, int heading,
                           const Material *material) {
  for (int place = lanes_min_int(first); place < last; place++) {
    const Sheet *sheet = &material->sheets[place * heading];
    const Ray there = ray_at(beam->ray, vsplat(sheet->z));
    const vmask in_pipe = below(radius2_of(there), square(sheet->pipe_radius));
    vmask here = vand(beam->flying, vilt(first, visplat(place + 1)));
    const vmask meets_wall = vand(here, vine(flag_of(in_pipe), beam->in_pipe));
    if (vany(meets_wall)) {
      pass_wall(beam, n, i, meets_wall, material->sheets, place * heading, heading);
      here = vand(here, beam->flying);
    }
    if (sheet->outer_radius > APERTURE_MM) {
      end_at(beam, n, i, vand(here, vnot(within_aperture(there))), there.z, LEFT_APERTURE);
      if (!vany(beam->flying)) return;
      here = vand(here, beam->flying);
    }
    const vmask covered =
        sheet->side != 0 ? on_module(there, vsplat(sheet->side), material->opening, 0)
                         : on_ring(there, vsplat(sheet->inner_radius), vsplat(sheet->outer_radius));
    const vmask in_matter = all_of(here, vnot(in_pipe), covered);
    beam->depth_left -= or_zero(in_matter, optical_depth_of(beam, &sheet->slab) * beam->secant);
    end_at(beam, n, i, vand(in_matter, below(beam->depth_left, 0)), there.z,
           ABSORBED_IN_SHEET + place * heading);
  }
}

/* A photon converts or scatters. A hadron's rate is given. */
HOT void find_opacity(Neutrals *n, int i, vfloat energy) {
  const vmask is_photon = veq(load(n->per_interaction_length + i), vsplat(0));
  const vfloat k = energy * (1 / ELECTRON_MASS_MEV);
  store(n->per_radiation_length + i,
        or_zero(is_photon, 7.0f / 9 * energy / (energy + CONVERSION_ONSET_MEV)));
  store(n->per_gram + i, or_zero(is_photon, COMPTON_CM2_PER_GRAM * (log_of(2 * k) + 0.5f) / k));
}

static void find_ends(Neutrals *n, const World *world, uint32_t event_key) {
  const Material *material = world->material;
  const int heading = n->births.pz[0] > 0 ? 1 : -1;
  const int last = heading > 0 ? (int)(material->ecal - material->sheets) : 0;
  FOR_VECTORS(i, n->count) {
    const Start start = start_of(&n->births, i, material);
    const vint key = draw(visplat((int32_t)event_key), load_int(n->particle + i));
    find_opacity(n, i, start.p);
    Beam beam = {start.ray,
                 start.secant,
                 -log_of(draw_uniform(key, MAX_SHEETS)),
                 load(n->per_radiation_length + i),
                 load(n->per_gram + i),
                 load(n->per_interaction_length + i),
                 vfirst(n->count - i),
                 start.in_pipe,
                 key};
    store(n->end_z + i, vsplat(material->sheets[last].z));
    store_int(n->end + i, visplat(WENT_ALL_THE_WAY));
    end_at(&beam, n, i, has_value(start.next, 0), start.ray.z, LEFT_APERTURE);
    const vint first = viselect(beam.flying, start.next, visplat(last)) * heading;
    pass_sheets_until(&beam, n, i, first, last, heading, material);
  }
}
