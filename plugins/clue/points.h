/* The rows of a file as the plug-in's tables, and its labels back in the file's order. */
#pragma once

#include "plugins/clue/columns.h"

typedef struct {
  const Numbers *input;
  const PointColumns *columns;
  double finest_cut; /* the distance that the coordinates must resolve */
} PointSource;

/* Coordinates are scaled, and periodic ones are within half a period of 0. */
typedef struct {
  LayerPoints points;
  MoreCoordinates more;
  uint32_t n_events, most_in_event;
  uint32_t *file_row; /* of each point */
  Error remark;       /* on a coordinate that 32 bits blur; else empty */
} GivenPoints;

/* An event for each layer that has points, and at least one. */
GivenPoints give_by_layer(PointSource source);

/* One event, in the file's order. */
GivenPoints give_as_one(PointSource source);

void given_points_close(GivenPoints *given);

/* Makes the labels of those events one, with clusters numbered over the whole file. */
void join_layers(const GivenPoints *given, ClueLabels *layers);
