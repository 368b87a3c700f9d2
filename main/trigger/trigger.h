/* What every command that runs the trigger shares: its options, its sequence and its conditions. */
#pragma once

#include "host/io/stamp.h"
#include "main/cli/geometry_options.h"
#include "stream/runner.h"

typedef struct {
  GeometryOptions geometry;
  const char *conditions; /* a folder with a folder of blobs for each run; may be NULL */
  const char *sequence, *backend, *devices;
  Texts overrides;
  uint64_t streams; /* 0 to suit the back end */
  uint64_t batch;
  double memory_mb; /* 0 for the back end's default */
  bool checksum, no_checksum, validate, specialise, tuned;
  bool keep_all, join_trains;
  bool no_fallback;     /* "auto" fails, where it would pass over a card that does not start */
  const char *compress; /* a codec's name; may be NULL */
  const char *dump, *histograms;
  Texts dump_tables, tuples;
} TriggerOptions;

#define TRIGGER_DEFAULTS \
  { .sequence = "hlt1_pp", .backend = "auto", .devices = "0", .batch = 1000 }

/* clang-format off */
#define TRIGGER_OPTIONS(o) \
  GEOMETRY_OPTIONS((o).geometry), \
  {"--sequence", "SEQUENCE|FILE", "a shipped sequence, or a .py or .yaml file (default: hlt1_pp)", .text = &(o).sequence}, \
  {"--set", "ALGORITHM.PROPERTY=VALUE", "change a property; may be repeated", .texts = &(o).overrides}, \
  {"--backend", "BACKEND", "auto (the default), cpu, one that `rossi devices` lists, or several: cuda,cpu", .text = &(o).backend}, \
  {"--device", "LIST", "the GPUs to use, such as 0,1 (default: 0)", .text = &(o).devices}, \
  {"--streams", "N", "threads, each with its own pool and device queue", .count = &(o).streams, .min = 1, .max = 1024}, \
  {"--batch", "N", "events a batch (default: 1000)", .count = &(o).batch, .min = 1, .max = 100000}, \
  {"--memory", "MB", "the pool of each stream", .number = &(o).memory_mb, .min = 0.01, .max = 1 << 20}, \
  {"--specialise", NULL, "recompile the kernels for this configuration and device", .flag = &(o).specialise}, \
  {"--tuned", NULL, "take streams, batch and block sizes from the profile that `bench --scan` saved", .flag = &(o).tuned}, \
  {"--keep-all", NULL, "write rejected events too", .flag = &(o).keep_all}, \
  {"--join-trains", NULL, "write each time-alignment train as one record", .flag = &(o).join_trains}, \
  {"--compress", "zstd|lz4|zlib|lzma", "compress output records", .text = &(o).compress}, \
  {"--checksum", NULL, "give output records a checksum (the default)", .flag = &(o).checksum}, \
  {"--no-checksum", NULL, "give them none", .flag = &(o).no_checksum}
#define HISTOGRAMS_OPTION(o) \
  {"--histograms", "DIR", "save each run's histograms and counters as DIR/RUN.json", .text = &(o).histograms}
#define CONDITIONS_OPTION(o) \
  {"--conditions", "DIR", "load the blobs in DIR/RUN for each run, over those of the geometry", .text = &(o).conditions}
/* clang-format on */

/* The tables that a sequence needs of one geometry. */
typedef struct {
  Condition *tables;
  size_t count;
  Stamp stamp;     /* that events simulated with this geometry have */
  uint64_t id;     /* of the beam line and the polarity */
  bool is_of_run;  /* they come from --conditions, and are not the trigger's own */
  uint32_t run;    /* that they were loaded for */
  uint64_t serial; /* tells apart those that a trigger has had at one address */
} Conditions;

bool conditions_build(Conditions *conditions, const Sequence *sequence, const Geometry *geometry,
                      Error *error);
void conditions_free(Conditions *conditions);

/* The table of this type, or NULL if the sequence does not use one. */
const void *conditions_find(const Conditions *conditions, const char *type);

enum { MAX_DEVICES = 64 };

/* Read-only once it is open. */
typedef struct {
  TriggerOptions options;
  int devices[MAX_DEVICES];
  size_t n_devices;
  Sequence *sequence;
  Geometry geometry;
  Conditions conditions;
  struct Runs *runs; /* the other conditions, which come and go */
  struct Products *products;
  struct OutputPlan *output;
  struct TuplePlan *tuples;
  int *dump_tables;      /* those that options.dump_tables names */
  uint64_t slice_events; /* from the device's profile; 0 for the back end's own */
  int *block_percent; /* likewise, for each node: the size of its GPU blocks under --specialise */
  bool *wanted;       /* the tables that the host reads */
} Trigger;

/* Call trigger_close() even if it fails. */
bool trigger_open(Trigger *trigger, const TriggerOptions *options, Error *error);
void trigger_close(Trigger *trigger);

/* The same with a sequence that is loaded already, which it takes over. */
bool trigger_open_loaded(Trigger *trigger, const TriggerOptions *options, Sequence *sequence,
                         Error *error);

/* Declares the files that the trigger was made from as inputs. */
void trigger_protect(const Trigger *trigger, Outputs *outputs);

RunnerOptions trigger_runner_options(const Trigger *trigger);
