/* The tables of a sequence that --dump and --validate show: the last of each type, and those that
 * its rows refer to. */
#pragma once

#include "main/trigger/trigger.h"

typedef enum {
  VELO_HITS_TABLE,
  VELO_TRACKS_TABLE,
  VELO_STATES_TABLE,
  PRIMARY_VERTICES_TABLE,
  UT_HITS_TABLE,
  SCIFI_HITS_TABLE,
  SCIFI_SEEDS_TABLE,
  LONG_TRACKS_TABLE,
  LONG_TRACK_UT_HITS_TABLE,
  DOWNSTREAM_TRACKS_TABLE,
  FITTED_TRACKS_TABLE,
  MUON_HITS_TABLE,
  MUON_IDS_TABLE,
  ECAL_DIGITS_TABLE,
  ELECTRON_IDS_TABLE,
  PLUME_CHANNELS_TABLE,
  PRODUCT_KINDS
} ProductKind;

/* tables[a][a] is the last table of kind a, and tables[a][b] the one of kind b that has its rows,
 * or that its row numbers lead to. Either may be NO_TABLE. */
typedef struct Products {
  int tables[PRODUCT_KINDS][PRODUCT_KINDS];
} Products;

Products *products_find(const Sequence *sequence);

/* Sets the entry of each of their tables. */
void products_want(const Products *products, bool *wanted);

/* One event, as one product sees it. */
typedef struct {
  const Results *results;
  uint32_t event;
  const int *tables; /* a row of Products.tables */
  const Conditions *conditions;
} EventView;

/* The event's part of a table: `VIEW(VeloHits, view, VELO_HITS_TABLE)`. */
#define VIEW(Type, view, kind)                                                                   \
  OF_EVENT(                                                                                      \
      Type,                                                                                      \
      *(Type *)memcpy(&(Type){0}, &(view)->results->tables[(view)->tables[kind]], sizeof(Type)), \
      (view)->event)

static inline UNUSED bool view_has(const EventView *view, ProductKind kind) {
  return view->tables[kind] != NO_TABLE;
}

/* A track of any kind, for the host. */
enum { MAX_TRACK_HITS = 48 };
typedef struct {
  uint32_t lhcbids[MAX_TRACK_HITS]; /* VELO, then UT, then SciFi */
  uint32_t n_hits;
  float p, pt, charge; /* 0 if not measured */
} TrackSummary;

/* The number of rows that the event has in the view's table of this kind. */
uint32_t view_rows(const EventView *view, ProductKind kind);

TrackSummary summarise_velo_track(const EventView *view, uint32_t row);
TrackSummary summarise_scifi_seed(const EventView *view, uint32_t row);
TrackSummary summarise_long_track(const EventView *view, uint32_t row);
TrackSummary summarise_downstream_track(const EventView *view, uint32_t row);
