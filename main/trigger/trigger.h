/* What every command that runs the trigger shares: its options, its sequence and its conditions. */
#pragma once

#include "main/alarms/monitors.h"
#include "main/cli/geometry_options.h"
#include "main/output/assembly.h"
#include "main/output/dump/dump.h"
#include "main/output/tuple.h"
#include "main/trigger/conditions.h"
#include "stream/streams.h"

typedef struct {
  GeometryOptions geometry;
  const Geometry *given_geometry; /* in place of what those options give; may be NULL */
  const char *conditions;         /* a folder with a folder of blobs for each run; may be NULL */
  const char *sequence, *backend, *devices;
  Texts overrides;
  uint64_t streams; /* 0 to suit the back end */
  uint64_t batch;
  double memory_mb; /* 0 for the back end's default */
  bool validate, specialise, tuned;
  bool no_fallback; /* "auto" fails, where it would pass over a card that does not start */
  OutputOptions output;
  const char *dump, *dump_rows, *histograms;
  Texts dump_tables, tuples;
  /* In a stream, adds what a command needs of each event to its job's notes. May be NULL. */
  void (*observe)(const Results *results, uint32_t event, Buffer *notes);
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
  {"--keep-all", NULL, "write rejected events too", .flag = &(o).output.keep_all}, \
  {"--keep-old-reports", NULL, "keep the HLT1 banks that an input event already has", .flag = &(o).output.keep_old_reports}, \
  {"--join-trains", NULL, "write each time-alignment train as one record", .flag = &(o).output.join_trains}, \
  {"--compress", "zstd|lz4|zlib|lzma", "compress output records", .text = &(o).output.compress}, \
  {"--checksum", NULL, "give output records a checksum (the default)", .flag = &(o).output.checksum}, \
  {"--no-checksum", NULL, "give them none", .flag = &(o).output.no_checksum}
#define HISTOGRAMS_OPTION(o) \
  {"--histograms", "DIR", "save each run's histograms and counters as DIR/RUN.json", .text = &(o).histograms}
#define CONDITIONS_OPTION(o) \
  {"--conditions", "DIR", "load the blobs in DIR/RUN for each run, over those of the geometry", .text = &(o).conditions}
/* clang-format on */

/* Once it is open, only its conditions change. It must not move. */
typedef struct {
  TriggerOptions options;
  Sequence *sequence;
  Monitors monitors;
  ConditionsStore *conditions;
  OutputPlan *output;
  TuplePlan *tuples;
  DumpPlan dump;
  bool *wanted; /* the tables that the host reads */
  StreamsOptions streams;
} Trigger;

/* Call trigger_close() even if it fails. */
bool trigger_open(Trigger *trigger, const TriggerOptions *options, Error *error);
void trigger_close(Trigger *trigger);

/* The same with a sequence that is loaded already, which it takes over. */
bool trigger_open_loaded(Trigger *trigger, const TriggerOptions *options, Sequence *sequence,
                         Error *error);

/* Declares the files that the trigger was made from as inputs. */
void trigger_protect(const Trigger *trigger, Outputs *outputs);
