/* Checks what the algorithm `combine` relies on. It tells final particles apart by their kind and
 * their row, so in one decay each kind must have one table, and no table two kinds. */
#include "configuration/rows/rows.h"

#include <stdio.h>
#include <string.h>

enum { MAX_FINALS = 6 }; /* as in the table DecayParts */

typedef enum { LONG_TRACKS, DOWNSTREAM_TRACKS, PHOTONS, KINDS } Kind;

typedef struct {
  const Sequence *sequence;
  int tables[KINDS]; /* NO_TABLE until the decay has such a particle */
  int n_finals;
  Error *error;
} Decay;

static bool is_combiner(const Node *node) { return strcmp(node->algorithm->name, "combine") == 0; }

/* The table of the input SIDE_ROLE, such as first_tracks. */
static int input_of(const Node *node, const char *side, const char *role) {
  char name[32];
  snprintf(name, sizeof name, "%s_%s", side, role);
  return node_setting(node, name)->table;
}

static bool use_table(Decay *decay, Kind kind, int table) {
  const Sequence *sequence = decay->sequence;
  if (decay->tables[kind] == NO_TABLE) decay->tables[kind] = table;
  if (!have_same_rows(sequence, table, decay->tables[kind]))
    return FAIL(decay->error,
                "the decay has rows of both %s and %s, so it might use a particle twice: beside "
                "one table of tracks, another must be given as downstream",
                name_of_table(sequence, decay->tables[kind]), name_of_table(sequence, table));
  return !have_same_rows(sequence, decay->tables[LONG_TRACKS], decay->tables[DOWNSTREAM_TRACKS]) ||
         FAIL(decay->error, "the rows of %s are given as downstream for only some daughters",
              name_of_table(sequence, table));
}

static bool add_final(Decay *decay, Kind kind, int table) {
  if (++decay->n_finals > MAX_FINALS)
    return FAIL(decay->error, "the decay has over %d final particles", MAX_FINALS);
  return use_table(decay, kind, table);
}

/* Such a track stands for a row of the long tracks, or of the downstream ones. */
static bool add_joined_track(Decay *decay, const char *side, int tracks, int downstream,
                             int origins) {
  const Sequence *sequence = decay->sequence;
  if (!have_same_rows(sequence, tracks, origins) ||
      !have_same_rows(sequence, sequence_numbered(sequence, origins, "downstream_track"),
                      downstream))
    return FAIL(decay->error,
                "'%s_origins' must lead from the rows of %s to those of '%s_downstream'", side,
                name_of_table(sequence, tracks), side);
  return add_final(decay, LONG_TRACKS, sequence_numbered(sequence, origins, "long_track")) &&
         use_table(decay, DOWNSTREAM_TRACKS, downstream);
}

static bool add_track(Decay *decay, const Node *node, const char *side, int tracks) {
  const Sequence *sequence = decay->sequence;
  const int downstream = input_of(node, side, "downstream"),
            origins = input_of(node, side, "origins");
  if (sequence_same_rows(sequence, tracks, "FittedTracks") == NO_TABLE)
    return FAIL(decay->error, "'%s_vertices' are no pairs of tracks, and have no '%s_parts'", side,
                side);
  if (origins != NO_TABLE) return add_joined_track(decay, side, tracks, downstream, origins);
  if (downstream != NO_TABLE && !have_same_rows(sequence, tracks, downstream))
    return FAIL(decay->error, "'%s_downstream' needs a row for each of the rows of %s", side,
                name_of_table(sequence, tracks));
  return add_final(decay, downstream == NO_TABLE ? LONG_TRACKS : DOWNSTREAM_TRACKS, tracks);
}

static bool add_daughter(Decay *decay, const Node *node, const char *side) {
  const Sequence *sequence = decay->sequence;
  const int tracks = input_of(node, side, "tracks"), vertices = input_of(node, side, "vertices");
  const int photons = input_of(node, side, "photons"), parts = input_of(node, side, "parts");
  if ((tracks != NO_TABLE) + (vertices != NO_TABLE) + (photons != NO_TABLE) != 1)
    return FAIL(decay->error, "it needs just one of '%s_tracks', '%s_vertices' and '%s_photons'",
                side, side, side);
  if (parts != NO_TABLE) {
    const Node *maker = &sequence->nodes[sequence->tables[parts].node];
    if (vertices == NO_TABLE || !is_combiner(maker))
      return FAIL(decay->error, "'%s_parts' must be those that `combine` gave '%s_vertices'", side,
                  side);
    return add_daughter(decay, maker, "first") && add_daughter(decay, maker, "second");
  }
  if (photons != NO_TABLE) return add_final(decay, PHOTONS, photons);
  if (tracks != NO_TABLE) return add_track(decay, node, side, tracks);
  return add_track(decay, node, side, sequence_numbered(sequence, vertices, "first")) &&
         add_track(decay, node, side, sequence_numbered(sequence, vertices, "second"));
}

bool check_decay_rows(const Sequence *sequence, const Node *node, Error *error) {
  if (!is_combiner(node)) return true;
  Decay decay = {sequence, {NO_TABLE, NO_TABLE, NO_TABLE}, .error = error};
  if (!add_daughter(&decay, node, "first")) return false;
  if (node_setting(node, "twin")->number >= decay.n_finals)
    return FAIL(error, "'twin' must be below the first daughter's %d final particles",
                decay.n_finals);
  if (node_setting(node, "first_is_partial")->number &&
      input_of(node, "first", "parts") == NO_TABLE)
    return FAIL(error, "'first_is_partial' needs 'first_parts'");
  return add_daughter(&decay, node, "second");
}
