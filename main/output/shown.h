/* The tables that --dump and --validate show, and the way from their rows to those of others. */
#pragma once

#include "stream/events.h"

/* One event's part of a table. The table may be NO_TABLE, and then has no rows. */
typedef struct {
  const Results *results;
  uint32_t event;
  int table;
} EventView;

/* Of the table of this type that the sequence shows. */
EventView shown_view(const Results *results, uint32_t event, const char *type);

/* Of the table of this type that has a row for each of the view's. */
EventView view_beside(EventView view, const char *type);

/* Of the table of this type whose rows a column of the view numbers. */
EventView view_numbered(EventView view, const char *column, const char *type);

uint32_t view_rows(EventView view);

/* Its columns: `VIEW(VeloHits, view)`. */
#define VIEW(Type, view)                                                                           \
  OF_EVENT(Type, *(Type *)memcpy(&(Type){0}, &(view).results->tables[(view).table], sizeof(Type)), \
           (view).event)

/* A track of any kind, for the host. */
enum { MAX_TRACK_HITS = 48 };
typedef struct {
  uint32_t lhcbids[MAX_TRACK_HITS]; /* VELO, then UT, then SciFi */
  uint32_t n_hits;
  float p, pt, charge; /* 0 if not measured */
} TrackSummary;

TrackSummary summarise_velo_track(EventView view, uint32_t row);
TrackSummary summarise_scifi_seed(EventView view, uint32_t row);
TrackSummary summarise_long_track(EventView view, uint32_t row);
TrackSummary summarise_downstream_track(EventView view, uint32_t row);
