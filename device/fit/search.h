/* The combiner's search: which daughters of two lists go together.
 *
 * The chosen daughters are laid side by side, and each of the first list is tried with a vector of
 * the second at a time. This is done twice, to count the combinations and to list them, since it is
 * cheap beside the fit. All is inlined, so an algorithm pays only for what its Combiner asks. */
#pragma once

#include "device/fit/daughters.h"
#include "device/portable/lookup.h"

enum { NO_TWIN = -1 };

typedef struct {
  DaughterList first, second;
  float max_doca;
  int max_vertices;
  float max_trials;  /* the product of the two lists' lengths */
  bool conjugates;   /* the conjugate decay is wanted too */
  bool cuts_on_mass; /* with the next two */
  float min_mass, max_mass;
  int twin;                /* the final particle that starts an earlier daughter like the second */
  const UtPathModel *path; /* these two are for downstream tracks */
  float polarity;

  bool one_list; /* any two tracks of one list are a pair, and the following apply */
  Selection one; /* at least one of the two is among these */
  float prompt_ip_chi2;
} Combiner;

HOT Combiner new_combiner(DaughterList first, DaughterList second, float max_doca,
                          int max_vertices) {
  const Combiner combiner = {first, second, max_doca, max_vertices, INFINITY, true,  false,
                             0,     0,      NO_TWIN,  NULL,         0,        false, first.chosen,
                             0};
  return combiner;
}

HOT bool has_vertex(const Combiner *c) {
  const Locus first = c->first.locus, second = c->second.locus;
  return first == AT_ITS_VERTEX || second == AT_ITS_VERTEX ||
         (first != ANYWHERE && second != ANYWHERE);
}

HOT bool has_any_line(const Combiner *c) {
  return c->first.locus != ANYWHERE || c->second.locus != ANYWHERE;
}

HOT bool has_doca(const Combiner *c) {
  return c->first.locus != ANYWHERE && c->second.locus != ANYWHERE;
}

/* Two daughters, where their mother decays. */
typedef struct {
  Branch first, second;
  vfloat doca, z;
} Meeting;

HOT void find_approach(const Combiner *c, Meeting *meeting) {
  const Approach approach = lines_approach(meeting->first.line, meeting->second.line);
  meeting->doca = has_doca(c) ? approach.distance : vsplat(0);
  meeting->z = c->first.locus == AT_ITS_VERTEX    ? meeting->first.line.z
               : c->second.locus == AT_ITS_VERTEX ? meeting->second.line.z
                                                  : approach.z;
}

HOT Meeting meet(const Combiner *c, vint first, vint second, vmask mask) {
  enum { ROUNDS = 3 }; /* of following bent tracks to the vertex, and finding it again */
  Meeting meeting = {load_branch(&c->first, first, mask), load_branch(&c->second, second, mask),
                     vsplat(0), vsplat(0)};
  find_approach(c, &meeting);
  if (!has_doca(c) || !(is_bent(&c->first) || is_bent(&c->second))) return meeting;
  for (int round = 0; round < ROUNDS; round++) {
    follow_to(&c->first, c->path, c->polarity, &meeting.first, first, meeting.z, mask);
    follow_to(&c->second, c->path, c->polarity, &meeting.second, second, meeting.z, mask);
    find_approach(c, &meeting);
  }
  return meeting;
}

/* The chosen daughters of a list. Only what the combiner reads of them is filled in. */
typedef struct {
  int count, room;
  int32_t *row, *is_one;
  float *x, *y, *z, *tx, *ty, *flavour;
  int32_t *pv;
  float *ip_chi2;
  float *direction_x, *direction_y, *direction_z, *p, *mass, *rest2, *twin_p;
  int32_t *finals; /* `room` of the first, then of the second, and so on */
} Chosen;

HOT void choose_rows(const Combiner *c, const DaughterList *list, Block *block, Chosen *chosen) {
  const int n = list->rows;
  chosen->count = 0;
  chosen->row = SCRATCH(block, int32_t, (c->one_list ? 2 : 1) * (n + LANES));
  chosen->is_one = chosen->row + n + LANES;
  FOR_LANES_TOGETHER(i, n) {
    const vmask valid = vfirst(n - i);
    vmask keep = are_chosen(list->chosen, i, valid);
    if (!c->conjugates) keep = vand(keep, vge(flavour_of(list, viota(i), keep), vsplat(0)));
    const Append at = block_append(keep, &chosen->count);
    viappend_padded(chosen->row, viota(i), at);
    if (!c->one_list) continue;
    const vmask is_one = are_chosen(c->one, i, valid);
    viappend_padded(chosen->is_one, viselect(is_one, visplat(1), visplat(0)), at);
  }
  block_sync();
}

HOT void make_room(const Combiner *c, const DaughterList *list, Block *block, Chosen *chosen) {
  enum { PAIR_COLUMNS = 8, OTHER_COLUMNS = 13 };
  const int room = chosen->room = (chosen->count + LANES - 1) / LANES * LANES + LANES;
  const int columns = c->one_list ? PAIR_COLUMNS : OTHER_COLUMNS + list->n_finals;
  chosen->x = SCRATCH(block, float, columns *room);
  chosen->y = chosen->x + room, chosen->z = chosen->y + room;
  chosen->tx = chosen->z + room, chosen->ty = chosen->tx + room;
  chosen->flavour = chosen->ty + room;
  float *rest = chosen->flavour + room;
  chosen->ip_chi2 = rest, chosen->pv = (int32_t *)rest + room;
  if (c->one_list) return;
  chosen->direction_x = rest, chosen->direction_y = chosen->direction_x + room;
  chosen->direction_z = chosen->direction_y + room, chosen->p = chosen->direction_z + room;
  chosen->mass = chosen->p + room, chosen->rest2 = chosen->mass + room;
  chosen->twin_p = chosen->rest2 + room;
  chosen->finals = (int32_t *)chosen->twin_p + room;
}

HOT void store_motion(Chosen *chosen, int i, Motion motion, vmask mask) {
  vstore(chosen->direction_x + i, motion.direction.x, mask);
  vstore(chosen->direction_y + i, motion.direction.y, mask);
  vstore(chosen->direction_z + i, motion.direction.z, mask);
  vstore(chosen->p + i, motion.p, mask);
  vstore(chosen->mass + i, motion.mass, mask);
  vstore(chosen->rest2 + i, motion.rest2, mask);
}

/* `twin` is the final particle whose daughter's momentum is compared. */
HOT void lay_out(const Combiner *c, const DaughterList *list, int twin, Block *block,
                 Chosen *chosen) {
  make_room(c, list, block, chosen);
  /* A trial loads whole vectors, and with one list they start anywhere. */
  FOR_LANES(i, chosen->count + (c->one_list ? LANES - 1 : 0)) {
    const vmask valid = vfirst(chosen->count - i), room = vfirst_padded(chosen->count - i);
    const vint row = viload(chosen->row + i, valid);
    const Branch branch = load_branch(list, row, valid);
    vstore(chosen->x + i, branch.line.x.position, room);
    vstore(chosen->y + i, branch.line.y.position, room);
    vstore(chosen->z + i, branch.line.z, room);
    vstore(chosen->tx + i, branch.line.x.slope, room);
    vstore(chosen->ty + i, branch.line.y.slope, room);
    vstore(chosen->flavour + i, flavour_of(list, row, valid), room);
    if (c->one_list) {
      vistore(chosen->pv + i, vigather(tracks_of(list).pv, row, valid), room);
      vstore(chosen->ip_chi2 + i, vgather(tracks_of(list).ip_chi2, row, valid), room);
      continue;
    }
    for (int k = 0; k < list->n_finals; k++)
      vistore(chosen->finals + (size_t)k * chosen->room + i, final_of(list, k, row, valid), room);
    if (c->twin != NO_TWIN)
      vstore(chosen->twin_p + i, momentum_behind(list, branch.daughter, twin, row, valid), room);
    if (c->cuts_on_mass) store_motion(chosen, i, motion_of(branch.daughter), room);
  }
  block_sync();
}

/* Daughter i of the first list, and daughters j, j + 1, ... of the second. */
typedef struct {
  const Chosen *first, *second;
  int i, j;
  vmask valid;
} Trial;

/* A track that belongs to one primary vertex is not paired with one that belongs to another. */
HOT vmask may_pair(const Combiner *c, Trial t) {
  const Chosen *tracks = t.first;
  const vint either = viload_padded(tracks->is_one + t.j, t.valid) | tracks->is_one[t.i];
  const vfloat limit = vsplat(c->prompt_ip_chi2);
  const vmask same_pv = vieq(viload_padded(tracks->pv + t.j, t.valid), visplat(tracks->pv[t.i]));
  const vmask displaced = vor(vge(vload_padded(tracks->ip_chi2 + t.j, t.valid), limit),
                              vnot(vlt(vsplat(tracks->ip_chi2[t.i]), limit)));
  return vand(vine(either, visplat(0)), vor(same_pv, displaced));
}

HOT vmask share_nothing(const Combiner *c, Trial t) {
  vmask apart = vall();
  for (int l = 0; l < c->second.n_finals; l++) {
    const vint theirs = viload_padded(t.second->finals + (size_t)l * t.second->room + t.j, t.valid);
    for (int k = 0; k < c->first.n_finals; k++)
      apart = vand(apart, vine(theirs, visplat(t.first->finals[k * t.first->room + t.i])));
  }
  return apart;
}

/* Identical daughters are taken in order of falling momentum, and so only once. */
HOT vmask follows_twin(const Combiner *c, Trial t) {
  const vfloat p = vload_padded(t.second->twin_p + t.j, t.valid),
               twin_p = vsplat(t.first->twin_p[t.i]);
  const vint twin = visplat(t.first->finals[c->twin * t.first->room + t.i]);
  const vmask later = vigt(viload_padded(t.second->finals + t.j, t.valid), twin);
  return vor(vlt(p, twin_p), vand(veq(p, twin_p), later));
}

HOT vfloat trial_doca(Trial t) {
  const Chosen *a = t.first, *b = t.second;
  const float tx = a->tx[t.i], ty = a->ty[t.i];
  const vfloat z = vload_padded(b->z + t.j, t.valid), dz = z - a->z[t.i];
  return closest_approach(z, vload_padded(b->x + t.j, t.valid) - (dz * tx + a->x[t.i]),
                          vload_padded(b->y + t.j, t.valid) - (dz * ty + a->y[t.i]),
                          vload_padded(b->tx + t.j, t.valid), vload_padded(b->ty + t.j, t.valid),
                          vsplat(tx), vsplat(ty))
      .distance;
}

HOT vfloat trial_mass(Trial t) {
  const Chosen *a = t.first, *b = t.second;
  const Motion first = {
      {vsplat(a->direction_x[t.i]), vsplat(a->direction_y[t.i]), vsplat(a->direction_z[t.i])},
      vsplat(a->p[t.i]),
      vsplat(a->mass[t.i]),
      vsplat(a->rest2[t.i])};
  const Motion second = {{vload_padded(b->direction_x + t.j, t.valid),
                          vload_padded(b->direction_y + t.j, t.valid),
                          vload_padded(b->direction_z + t.j, t.valid)},
                         vload_padded(b->p + t.j, t.valid),
                         vload_padded(b->mass + t.j, t.valid),
                         vload_padded(b->rest2 + t.j, t.valid)};
  return combined_mass(first, second);
}

HOT vmask is_in_window(const Combiner *c, vfloat mass) {
  return vand(vge(mass, vsplat(c->min_mass)), vlt(mass, vsplat(c->max_mass)));
}

HOT vmask go_together(const Combiner *c, Trial t) {
  /* One list is laid out with the first daughter's sign. */
  const float turn = c->one_list ? c->first.sign * c->second.sign : 1;
  const vfloat agreement =
      vload_padded(t.second->flavour + t.j, t.valid) * (turn * t.first->flavour[t.i]);
  vmask keep = vand(t.valid, vge(agreement, vsplat(0)));
  keep = vand(keep, c->one_list ? may_pair(c, t) : share_nothing(c, t));
  if (c->twin != NO_TWIN) keep = vand(keep, follows_twin(c, t));
  if (is_bent(&c->first) || is_bent(&c->second)) {
    if (!vany(keep)) return keep;
    const Meeting m = meet(c, visplat(t.first->row[t.i]), viload(t.second->row + t.j, keep), keep);
    return vand(
        vand(keep, vlt(m.doca, vsplat(c->max_doca))),
        is_in_window(c, combined_mass(motion_of(m.first.daughter), motion_of(m.second.daughter))));
  }
  if (has_doca(c)) keep = vand(keep, vlt(trial_doca(t), vsplat(c->max_doca)));
  if (c->cuts_on_mass && vany(keep)) keep = vand(keep, is_in_window(c, trial_mass(t)));
  return keep;
}

/* Rows of the two lists' tables, with room for a whole vector past their end. */
typedef struct {
  int32_t *first, *second;
} RowPairs;

HOT int try_all(const Combiner *c, const Chosen *first, const Chosen *second, const RowPairs *out) {
  int count = 0;
  for (int i = 0; i < first->count && count <= c->max_vertices; i++) {
    const int start = c->one_list ? i + 1 : 0;
    FOR_LANES_TOGETHER(k, second->count - start) {
      const Trial trial = {first, second, i, start + k, vfirst(second->count - start - k)};
      const Append at = block_append(go_together(c, trial), &count);
      if (!out) continue;
      viappend_padded(out->first, visplat(first->row[i]), at);
      viappend_padded(out->second, viload_padded(second->row + trial.j, trial.valid), at);
    }
  }
  return count;
}

/* Returns the number of combinations, or more than the limit. Lists them if `out` is given. */
HOT int search(const Combiner *c, Block *block, const RowPairs *out) {
  if (c->first.rows == 0 || c->second.rows == 0) return 0;
  Chosen first, second;
  choose_rows(c, &c->first, block, &first);
  if (first.count == 0) return 0;
  if (c->one_list) {
    lay_out(c, &c->first, NO_TWIN, block, &first);
    return try_all(c, &first, &first, out);
  }
  choose_rows(c, &c->second, block, &second);
  if ((float)first.count * (float)second.count > c->max_trials) return c->max_vertices + 1;
  lay_out(c, &c->first, c->twin, block, &first);
  lay_out(c, &c->second, 0, block, &second);
  return try_all(c, &first, &second, out);
}

/* The body of an algorithm's first kernel. An event with too many has none, and is flagged. */
HOT void count_combinations(const Combiner *c, Block *block, Vertices vertices) {
  const int count = search(c, block, NULL);
  if (thread_index() != 0) return;
  if (count > c->max_vertices) flag_event(block, FLAG_OVERSIZED);
  *COUNTS(vertices, block->event) = count > c->max_vertices ? 0 : (uint32_t)count;
}

/* The body of its second, which fills the columns `first` and `second`. */
HOT void list_combinations(const Combiner *c, Block *block, Vertices vertices) {
  const Vertices out = OF_EVENT(Vertices, vertices, block->event);
  if (out.rows == 0) return;
  const RowPairs rows = {SCRATCH(block, int32_t, out.rows + LANES),
                         SCRATCH(block, int32_t, out.rows + LANES)};
  search(c, block, &rows);
  block_sync();
  block_copy(out.first, rows.first, out.rows * sizeof *rows.first);
  block_copy(out.second, rows.second, out.rows * sizeof *rows.second);
}
