/* What a checker adds up. Only host/checker/ includes this. */
#pragma once

#include "host/checker/categories.h"
#include "host/checker/distribution.h"
#include "host/checker/matching.h"

typedef struct {
  uint64_t count, total;
} Share;

static inline UNUSED void share_add(Share *share, bool counts) {
  share->count += counts;
  share->total++;
}

typedef struct {
  Share found;                     /* of the particles */
  uint64_t matches;                /* pairs of a particle and a track */
  uint64_t purity, hit_efficiency; /* summed over those, in fixed point */
} CategoryTotals;

typedef enum { PULL_X, PULL_Y, PULL_TX, PULL_TY, PULL_Q_OVER_P, N_PULLS } Pull;

/* The impact parameter's resolution is given in bins of true pT with these lower edges. */
static const int IP_PT_EDGES_MEV[] = {0, 500, 1000, 2000};
enum { N_IP_BINS = COUNT_OF(IP_PT_EDGES_MEV) };

typedef struct {
  uint64_t events;
  Share ghosts, hard_ghosts, wrong_charge;
  CategoryTotals categories[N_CATEGORIES];
  Distribution momentum; /* (true - reconstructed) / true */
  Distribution pulls[N_PULLS];
  struct {
    Distribution x, y, to_vertex;
  } ip[N_IP_BINS];
} TrackTotals;

/* Of the particles that a long track matches, and of ghosts, how many are tagged. */
typedef struct {
  uint64_t events;
  Share right, right_from_b, right_strange, wrong, ghosts;
} IdentificationTotals;

typedef struct {
  uint64_t events;
  Share found, isolated, close;
  uint64_t matched_collisions; /* findable or not */
  uint64_t matches, n_false;
  Distribution residuals[3], pulls[3];
} VertexTotals;

/* Nothing but uint64_t, so that two of these add up word by word. */
typedef struct {
  uint64_t events, events_without_truth, events_with_old_lhcbids;
  TrackTotals tracks[CHECKED_KINDS];
  IdentificationTotals muons, electrons;
  VertexTotals vertices;
} Totals;

struct Checker {
  Totals totals;
  Matcher matcher;
  Buffer scratch;
};

void check_tracks(Checker *checker, const Truth *truth, const CheckedEvent *event,
                  CheckedKind kind);
void check_vertices(Checker *checker, const Truth *truth, const CheckedEvent *event);
