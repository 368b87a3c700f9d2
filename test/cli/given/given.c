/* A plug-in for the tests: it stands in for the reconstruction, with rows that a test has made.
 *
 * The file's number at an event's number says where that event starts. There each output has its
 * number of rows, then the cells of each row. */
#include "device/model/calo.h"
#include "device/model/downstream.h"
#include "device/model/muon.h"
#include "device/model/pv.h"
#include "device/model/scifi.h"
#include "device/model/velo.h"
#include "device/model/vertices.h"

#define THINGS(COLUMN, ARRAY) \
  COLUMN(float, a)            \
  COLUMN(float, b)            \
  COLUMN(int32_t, other)      \
  COLUMN(uint32_t, wide)      \
  COLUMN(int16_t, small)      \
  COLUMN(uint16_t, channel)   \
  COLUMN(uint8_t, flag)       \
  ARRAY(float, sides, 3)      \
  ARRAY(uint16_t, ends, 2)
TABLE(Things, THINGS, 1)

typedef struct {
  float numbers[100000];
} Numbers;

#define TABLES(EACH)                                          \
  EACH(Things, THINGS, things)                                \
  EACH(Things, THINGS, twins)                                 \
  EACH(Things, THINGS, others)                                \
  EACH(VeloHits, VELO_HITS, velo_hits)                        \
  EACH(VeloTracks, VELO_TRACKS, velo_tracks)                  \
  EACH(VeloStates, VELO_STATES, velo_states)                  \
  EACH(PrimaryVertices, PRIMARY_VERTICES, primary_vertices)   \
  EACH(SciFiHits, SCIFI_HITS, scifi_hits)                     \
  EACH(SciFiSeeds, SCIFI_SEEDS, scifi_seeds)                  \
  EACH(FittedTracks, FITTED_TRACKS, fitted_tracks)            \
  EACH(FittedTracks, FITTED_TRACKS, downstream_fitted_tracks) \
  EACH(DecayScores, DECAY_SCORES, decay_scores)               \
  EACH(MuonIds, MUON_IDS, muon_ids)                           \
  EACH(MuonAcceptance, MUON_ACCEPTANCE, muon_acceptance)      \
  EACH(MuonStubs, MUON_STUBS, muon_stubs)                     \
  EACH(ElectronIds, ELECTRON_IDS, electron_ids)               \
  EACH(EcalClusters, ECAL_CLUSTERS, ecal_clusters)            \
  EACH(ClusterMatches, CLUSTER_MATCHES, cluster_matches)      \
  EACH(Jets, JETS, jets)

#define AS_OUTPUT(Type, COLUMNS, name) OUTPUT(Type, name, "as given")
#define ALGORITHM given
#define HELP "Fills tables from a file."
#define SIGNATURE                           \
  TABLES(AS_OUTPUT)                         \
  SAME_ROWS(twins, things)                  \
  ROW_NUMBERS(things.other, others)         \
  ROW_NUMBERS(things.ends, others)          \
  ANY_ROWS(twins.other)                     \
  ANY_ROWS(twins.ends)                      \
  ANY_ROWS(others.ends)                     \
  ROW_NUMBERS(others.other, things)         \
  SAME_ROWS(velo_states, velo_tracks)       \
  SAME_ROWS(muon_ids, fitted_tracks)        \
  SAME_ROWS(muon_acceptance, fitted_tracks) \
  SAME_ROWS(electron_ids, fitted_tracks)    \
  SAME_ROWS(cluster_matches, ecal_clusters) \
  CONSTANTS(Numbers, file, "", "the rows")
#include "stream/declare.h"

#define SKIP_COLUMN(type, name) width += 1;
#define SKIP_ARRAY(type, name, cells) width += (cells);
#define COUNT(Type, COLUMNS, name)                    \
  {                                                   \
    size_t width = 0;                                 \
    COLUMNS(SKIP_COLUMN, SKIP_ARRAY)                  \
    *COUNTS(a->name, block->event) = (uint32_t)*next; \
    next += 1 + (size_t)*next * width;                \
  }

#define COPY_COLUMN(type, name) out.name[row] = (type)*next++;
#define COPY_ARRAY(type, name, cells) \
  for (int cell = 0; cell < (cells); cell++) out.name[row][cell] = (type)*next++;
#define COPY(Type, COLUMNS, name)                           \
  {                                                         \
    const Type out = OF_EVENT(Type, a->name, block->event); \
    next++;                                                 \
    for (uint32_t row = 0; row < out.rows; row++) {         \
      COLUMNS(COPY_COLUMN, COPY_ARRAY)                      \
    }                                                       \
  }

DEVICE const float *event_start(const Args *a, const Block *block) {
  return a->file->numbers + (size_t)a->file->numbers[event_odin(block)->event_number];
}

DEVICE void count_rows(const Args *a, Block *block) {
  const float *next = event_start(a, block);
  if (thread_index() != 0) return;
  TABLES(COUNT)
}
KERNEL(count_rows, 32, 0)

DEVICE void copy_rows(const Args *a, Block *block) {
  const float *next = event_start(a, block);
  if (thread_index() != 0) return;
  TABLES(COPY)
}
KERNEL(copy_rows, 32, 0)

#define BEGIN(Type, COLUMNS, name) begin_counts(step, &a->name);
#define ALLOCATE(Type, COLUMNS, name) allocate_rows(step, &a->name);

HOST void run(Step *step, Args *a) {
  TABLES(BEGIN)
  LAUNCH(step, count_rows, a);
  TABLES(ALLOCATE)
  LAUNCH(step, copy_rows, a);
}
