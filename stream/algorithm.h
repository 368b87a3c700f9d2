/* What an algorithm declares, and what its host step may ask of the stream. stream/declare.h makes
 * the declaration; docs/algorithms.md is the guide. */
#pragma once

#include "device/portable/launch.h"
#include "device/portable/table.h"

typedef enum {
  PARAMETER_INPUT,
  PARAMETER_OPTIONAL_INPUT, /* an empty table unless it is connected */
  PARAMETER_OUTPUT,
  PARAMETER_BANKS,
  PARAMETER_CONDITION,
  PARAMETER_COUNTER,
  PARAMETER_HISTOGRAM, /* `value` bins from `min` to `max`, and perhaps `y` across them */
  PARAMETER_CONSTANTS, /* the first kind of property: it names a text file of numbers */
  PARAMETER_TEXT,      /* a property that only the host step can read */
  PARAMETER_int,
  PARAMETER_float,
  PARAMETER_bool,
  PARAMETER_ROWS, /* no member: the table or column `name` has, or numbers, the rows of `text` */
} ParameterKind;

typedef struct {
  ParameterKind kind;
  RawKind banks;
  const char *name, *help;
  size_t offset;          /* in the argument struct */
  const TableType *table; /* of an input or output */
  const char *text;       /* a condition's type, or the default of a text or of a file's name */
  size_t n_constants;     /* the numbers that the file must hold */
  size_t condition_size;
  size_t copy_offset;       /* of small constants or a small condition: their copy in the struct */
  uint32_t preferred_banks; /* of banks: an event that has these kinds needs no fallback banks,
                               unless the property named by `text` is set */
  double value, min, max;   /* of a number: its default and range */
  const char *unit;
  struct {
    int bins; /* 0 unless it is a histogram of two dimensions */
    double min, max;
  } y;
} Parameter;

typedef struct Step Step;

typedef struct {
  const char *name, *help;
  const Parameter *parameters;
  size_t n_parameters;
  size_t args_size;
  void (*run)(Step *step, void *args);
} Algorithm;

/* The builds of each kernel that are linked into the program. */
typedef enum { BUILD_SCALAR, BUILD_AVX2, BUILD_AVX512, BUILD_NEON, BUILD_SIMT, BUILDS } KernelBuild;

typedef void KernelEntry(const void *args);

typedef struct {
  const char *name;      /* its symbol in the GPU module: ALGORITHM_FUNCTION */
  const char *module;    /* the file of that module, without its extension */
  const char *source;    /* its file, under the shipped `include` folder; empty in a plug-in */
  const char *algorithm; /* NULL for the stream's own kernels */
  uint32_t threads, shared_size;
  KernelEntry *entries[BUILDS]; /* NULL for a build that was left out */
} Kernel;

/* All algorithms and kernels in the program and its plug-ins, in no particular order. */
const Algorithm *const *all_algorithms(size_t *count);
const Kernel *const *all_kernels(size_t *count);
const Algorithm *find_algorithm(const char *name);

/* The calls of a host step. Each takes the address of a table in the step's arguments. When one
 * fails the rest do nothing, and the stream retries or reports it: a step checks nothing.
 * The step must give rows to each output, in one of four ways.
 *
 * On a GPU the `rows` of a whole table are its capacity, which is more than it has. */

/* 1. Count first, write later. begin_counts() gives zeroed counts for a kernel to fill;
 * allocate_rows() then makes the offsets and the columns. */
void begin_counts(Step *step, void *output);
void allocate_rows(Step *step, void *output);

/* 2. Write into a capacity, then compact. An event gets room for `extra` rows, and `rows` more for
 * every `per` rows that it has in `basis`. The kernel fills the first rows and sets the counts,
 * which start at 0; if it needs more room it flags the event. compact_rows() drops the rest, and
 * may also follow allocate_rows() when the kernel has lowered the counts. It keeps an event's first
 * rows, so the kernel must leave no gap between groups. */
typedef struct {
  uint32_t rows, per, extra;
} Capacity;
void reserve_rows(Step *step, void *output, const void *basis, Capacity capacity);
void compact_rows(Step *step, void *output);

/* 3. A row for each row of `basis`, which must have as many groups. */
void share_rows(Step *step, void *output, const void *basis);

/* 4. A zeroed row for each event. */
void row_per_event(Step *step, void *output);

/* Makes an event list of one or two others, as row_per_event() and a kernel would. AND keeps the
 * second list's numbers of candidates. Neighbouring calls share a launch. */
typedef enum { LIST_AND, LIST_OR, LIST_NOT } ListOperator;
void combine_lists(Step *step, EventList *output, ListOperator how, const EventList *first,
                   const EventList *second);

/* Use the LAUNCH macros of kernel.h. */
void step_launch(Step *step, const Kernel *kernel, void *args, size_t size);
void step_launch_flat(Step *step, const Kernel *kernel, void *args, size_t size, uint32_t n_items);
void step_launch_rows(Step *step, const Kernel *kernel, void *args, size_t size, const void *table);

/* Runs kernels one after the other, which hand an event's work on in `memory`. An event has
 * `per_event` bytes there, and `per_row` for each of its rows in `basis`. A GPU takes each kernel
 * over all events. A CPU takes each event through all kernels, so that the work stays in its cache.
 * Make the links with FOR_EVENT and FOR_EACH_HALF of kernel.h. */
typedef struct {
  const Kernel *kernel;
  uint32_t half_bits;
} ChainLink;
enum { MAX_CHAIN_LINKS = 32 };
typedef struct {
  uint32_t per_event, per_row;
  int n_links;
  ChainLink links[MAX_CHAIN_LINKS];
} KernelChain;
void chain_add_link(KernelChain *chain, const Kernel *kernel, uint32_t half_bits);
void launch_chain(Step *step, const KernelChain *chain, ChainMemory *memory, const void *basis);

uint32_t step_events(const Step *step);

/* Stops the run with a message, for a configuration that cannot work. */
void step_fail(Step *step, const char *format, ...) __attribute__((format(printf, 2, 3)));
