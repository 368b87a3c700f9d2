/* From densities and distances to clusters: device/calo/clue.h does the same within one block.
 *
 * Each point holds its seed's row, CLUE_NOISE, or a link to a point further up its chain. A round
 * follows several links, and so shortens every chain by that factor. */
#pragma once

#include "sort.h"

enum { HOP_BITS = 3 };

HOT vint first_held(const Work *w, vfloat density, vfloat distance, vint row, vint higher) {
  const ClueCuts cuts = w->problem.cuts;
  const vmask dense = vge(density, vsplat(cuts.min_seed_density));
  const vfloat reach = vselect(dense, vsplat(cuts.seed_distance), vsplat(cuts.outlier_distance));
  return viselect(vle(distance, reach), CLUE_LINK(higher),
                  viselect(dense, row, visplat(CLUE_NOISE)));
}

/* Also counts the seeds in the order of their rows, as the sort counts a digit. */
DEVICE void find_seeds(const Work *w, Block *block) {
  const ClueLabels *labels = &w->problem.labels;
  FOR_PARTS(chunk, block, count_chunks(w)) {
    const int first = chunk * CHUNK, size = chunk_size(w, chunk);
    FOR_LANES(i, size) {
      const vmask valid = vfirst(size - i);
      const vint held =
          first_held(w, vload(labels->density + first + i, valid),
                     vload(labels->distance + first + i, valid), visplat(1), visplat(0));
      const vint is_seed = vimax(held, visplat(0));
      vistore(w->ranks + first + i, is_seed, valid);
      vstore_u8(labels->is_seed + first + i, is_seed, valid);
    }
    uint32_t *ranks = (uint32_t *)w->ranks + first;
    const uint32_t seeds = block_scan(ranks, ranks, size);
    if (thread_index() == 0) w->counts[chunk] = seeds;
  }
  ask_for_round(w, FIRST_FOLLOW_ROUND, true);
}
CLUE_KERNEL(find_seeds, 0)

DEVICE void follow_links(const Work *w, Block *block) {
  if (!w->wanted[w->round]) return;
  bool unfinished = false;
  FOR_OWN(p, block, count_points(w), LANES) {
    const vmask valid = vfirst(count_points(w) - p);
    vint held = viload(w->holds + p, valid);
    vmask linked = vilt(held, visplat(CLUE_NOISE));
    for (int hop = 0; hop < 1 << HOP_BITS && vany(linked); hop++) {
      held = viselect(linked, vigather(w->holds, CLUE_LINK(held), linked), held);
      linked = vilt(held, visplat(CLUE_NOISE));
    }
    vistore(w->new_holds + p, held, valid);
    unfinished |= vany(linked);
  }
  ask_for_round(w, w->round + 1, unfinished);
}
CLUE_KERNEL(follow_links, 0)

HOT int seeds_before(const Work *w, int row) { return (int)w->counts[row / CHUNK] + w->ranks[row]; }

/* `holds` and `new_holds` are as they were for the first round. */
DEVICE void number_clusters(const Work *w, Block *block) {
  int rounds = 0;
  while (w->wanted[FIRST_FOLLOW_ROUND + rounds]) rounds++;
  const int32_t *seeds = rounds % 2 ? w->new_holds : w->holds;
  FOR_OWN(p, block, count_points(w), 1) {
    const int earlier = seeds_before(w, points_of_event(w, event_on(w->sheet[p])).first);
    w->problem.labels.cluster[w->row[p]] =
        seeds[p] == CLUE_NOISE ? CLUE_NOISE : seeds_before(w, seeds[p]) - earlier;
  }
}
CLUE_KERNEL(number_clusters, 0)
