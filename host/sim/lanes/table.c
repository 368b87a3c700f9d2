/* Compiled once for each kind of processor, which gives SIM_KERNELS its name. */
#include "host/sim/lanes/ecal.h"
#include "host/sim/lanes/fly.h"
#include "host/sim/lanes/matter.h"
#include "host/sim/lanes/neutral.h"
#include "host/sim/lanes/rank.h"
#include "host/sim/lanes/scifi.h"
#include "host/sim/lanes/ut.h"
#include "host/sim/lanes/velo.h"

static void fly(Swarm *swarm, const World *world) {
  find_stops(swarm, world->material);
  step_to_stops(swarm, world);
  meet_matter(swarm, world->material);
}

const SimKernels SIM_KERNELS = {
    .start = start_flights,
    .fly = fly,
    .scatter = scatter,
    .find_ends = find_ends,
    .velo = velo_response,
    .ut = ut_response,
    .scifi = scifi_response,
    .add_shower = add_shower,
    .digitise_cells = digitise_cells,
    .rank_channels = rank_channels,
};
