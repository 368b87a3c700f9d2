/* Turns the totals into figures. The printed tables are made from this object too. */
#include "host/checker/totals.h"

static const char *const KIND_KEYS[CHECKED_KINDS] = {"velo", "seeds", "long", "downstream"};
static const char *const PULL_KEYS[N_PULLS] = {"x", "y", "tx", "ty", "q_over_p"};
static const char *const AXIS_KEYS[] = {"x", "y", "z"};

static void put(json_t *object, const char *key, json_t *value) {
  json_object_set_new(object, key, value);
}

static void put_count(json_t *object, const char *key, uint64_t count) {
  put(object, key, json_integer((json_int_t)count));
}

static void put_share(json_t *object, const char *key, Share share) {
  json_t *figures = json_object();
  put_count(figures, "count", share.count);
  put_count(figures, "total", share.total);
  put(figures, "rate", json_ratio((double)share.count, share.total));
  put(object, key, figures);
}

static json_t *distributions(const Distribution *list, const char *const *keys, size_t count) {
  json_t *object = json_object();
  for (size_t i = 0; i < count; i++) put(object, keys[i], distribution_json(&list[i]));
  return object;
}

static json_t *category_figures(const CategoryTotals *totals) {
  json_t *figures = json_object();
  put_share(figures, "efficiency", totals->found);
  put_share(figures, "clones", (Share){totals->matches - totals->found.count, totals->matches});
  put(figures, "purity", json_ratio(from_fixed_point(totals->purity), totals->matches));
  put(figures, "hit_efficiency",
      json_ratio(from_fixed_point(totals->hit_efficiency), totals->matches));
  return figures;
}

static json_t *ip_figures(const TrackTotals *totals) {
  json_t *bins = json_array();
  for (size_t bin = 0; bin < N_IP_BINS; bin++) {
    json_t *figures = json_object();
    put_count(figures, "min_pt", IP_PT_EDGES_MEV[bin]);
    put(figures, "x", distribution_json(&totals->ip[bin].x));
    put(figures, "y", distribution_json(&totals->ip[bin].y));
    put(figures, "to_vertex", distribution_json(&totals->ip[bin].to_vertex));
    json_array_append_new(bins, figures);
  }
  return bins;
}

static json_t *track_figures(const TrackTotals *totals, CheckedKind kind) {
  json_t *figures = json_object(), *categories = json_object();
  put_count(figures, "events", totals->events);
  put_share(figures, "ghosts", totals->ghosts);
  put_share(figures, "ghosts_p3_pt0.5", totals->hard_ghosts);
  put_share(figures, "wrong_charge", totals->wrong_charge);
  for (size_t c = 0; c < N_CATEGORIES; c++)
    if (CATEGORIES[c].kinds >> kind & 1)
      put(categories, CATEGORIES[c].key, category_figures(&totals->categories[c]));
  put(figures, "categories", categories);
  put(figures, "momentum", distribution_json(&totals->momentum));
  put(figures, "pulls", distributions(totals->pulls, PULL_KEYS, N_PULLS));
  put(figures, "ip", ip_figures(totals));
  return figures;
}

static json_t *identification_figures(const IdentificationTotals *totals) {
  json_t *figures = json_object();
  put_count(figures, "events", totals->events);
  put_share(figures, "efficiency", totals->right);
  put_share(figures, "efficiency_from_b", totals->right_from_b);
  put_share(figures, "efficiency_strange", totals->right_strange);
  put_share(figures, "misidentified", totals->wrong);
  put_share(figures, "misidentified_ghosts", totals->ghosts);
  return figures;
}

static json_t *vertex_figures(const VertexTotals *totals) {
  const uint64_t found = totals->matched_collisions;
  json_t *figures = json_object();
  put_count(figures, "events", totals->events);
  put_share(figures, "efficiency", totals->found);
  put_share(figures, "efficiency_isolated", totals->isolated);
  put_share(figures, "efficiency_close", totals->close);
  put_share(figures, "false", (Share){totals->n_false, found + totals->n_false});
  put_share(figures, "clones", (Share){totals->matches - found, found});
  put(figures, "residuals", distributions(totals->residuals, AXIS_KEYS, COUNT_OF(AXIS_KEYS)));
  put(figures, "pulls", distributions(totals->pulls, AXIS_KEYS, COUNT_OF(AXIS_KEYS)));
  return figures;
}

json_t *checker_json(const Checker *checker) {
  const Totals *totals = &checker->totals;
  json_t *figures = json_object(), *tracks = json_object();
  put_count(figures, "events", totals->events);
  put_count(figures, "events_without_truth", totals->events_without_truth);
  put_count(figures, "events_with_old_lhcbids", totals->events_with_old_lhcbids);
  for (CheckedKind kind = 0; kind < CHECKED_KINDS; kind++)
    if (totals->tracks[kind].events)
      put(tracks, KIND_KEYS[kind], track_figures(&totals->tracks[kind], kind));
  put(figures, "tracks", tracks);
  if (totals->muons.events) put(figures, "muon_id", identification_figures(&totals->muons));
  if (totals->electrons.events)
    put(figures, "electron_id", identification_figures(&totals->electrons));
  if (totals->vertices.events) put(figures, "pvs", vertex_figures(&totals->vertices));
  return figures;
}
