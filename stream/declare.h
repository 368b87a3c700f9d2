/* Declares the algorithm of the including file. Include it once, after defining ALGORITHM (its
 * name), HELP (a sentence) and SIGNATURE, a list of:
 *
 *     INPUT(Table, name, help)           OPTIONAL_INPUT(Table, name, help)
 *     OUTPUT(Table, name, help)          BANKS(RAW_KIND, name)
 *     FALLBACK_BANKS(RAW_KIND, name, PREFERRED_RAW_KIND, bool_property_that_forces_them)
 *     COUNTER(name, help)                HISTOGRAM(name, bins, low, high, help)
 *     HISTOGRAM_2D(name, x_bins, x_low, x_high, y_bins, y_low, y_high, help)
 *     CONDITION(Type, name)              CONSTANTS(StructOfFloats, name, default_file, help)
 *     TEXT(name, default, help)          PROPERTY(int|float|bool, name, default, min, max, unit,
 * help)
 *     CHAIN_MEMORY(name), for launch_chain()
 *
 * Three more entries give no member. They say which rows a table has, or a column numbers. Of an
 * output that is a promise, and of an input a demand, which the loader checks:
 *
 *     SAME_ROWS(table, other)            ROW_NUMBERS(table.column, other or other.column)
 *     ANY_ROWS(table or table.column), which lifts what the loader would assume
 *
 * SMALL_CONDITION and SMALL_CONSTANTS are read in the same way, but travel in a kernel's arguments,
 * which a GPU keeps in constant memory. Those can have 4096 bytes in all.
 *
 * That gives the struct Args, with a member for each. The file ends with its host step,
 * `HOST void run(Step *step, Args *a)`. */
#include "device/portable/histogram.h"
#include "stream/kernel.h"

#define INPUT(Type, name, help) Type name;
#define OPTIONAL_INPUT(Type, name, help) Type name;
#define OUTPUT(Type, name, help) Type name;
#define BANKS(kind, name) RawBanks name;
#define FALLBACK_BANKS(kind, name, preferred, forced) RawBanks name;
#define COUNTER(name, help) Counter name;
#define HISTOGRAM(name, bins, low, high, help) Histogram name;
#define HISTOGRAM_2D(name, x_bins, x_low, x_high, y_bins, y_low, y_high, help) Histogram2d name;
#define CONDITION(Type, name) const Type *name;
#define CONSTANTS(Type, name, file, help) const Type *name;
#define TEXT(name, value, help) const char *name;
#define PROPERTY(type, name, value, min, max, unit, help) type name;
#define CHAIN_MEMORY(name) ChainMemory name;
#define SAME_ROWS(table, other)
#define ROW_NUMBERS(column, other)
#define ANY_ROWS(table_or_column)

/* Every build has the same layout, and names the member that it reads; an array of one reads like
 * a pointer. Where a kernel's copy of its arguments would go on the stack, it reads the pointer. */
#if defined(__CUDACC__) || defined(ROSSI_SIMT) || (defined(__HIP__) && !defined(ROSSI_SPECIALISE))
#define SMALL_CONDITION(Type, name) \
  const Type *name##_address;       \
  Type name[1];
#else
#define SMALL_CONDITION(Type, name) \
  const Type *name;                 \
  Type name##_copy[1];
#endif
#define SMALL_CONSTANTS(Type, name, file, help) SMALL_CONDITION(Type, name)

/* For small constants that a long loop uses many of. For sm_90, nvcc would hold the arguments' copy
 * in registers throughout, and spill; this reads the original. */
#ifdef __CUDACC__
#define READ_AFRESH(args, name) ((args)->name##_address)
#else
#define READ_AFRESH(args, name) ((args)->name)
#endif

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in the signature's order */
  Launch launch;
  SIGNATURE
} Args;

#undef INPUT
#undef OPTIONAL_INPUT
#undef OUTPUT
#undef BANKS
#undef COUNTER
#undef HISTOGRAM
#undef HISTOGRAM_2D
#undef FALLBACK_BANKS
#undef CONDITION
#undef CONSTANTS
#undef SMALL_CONDITION
#undef SMALL_CONSTANTS
#undef TEXT
#undef PROPERTY
#undef CHAIN_MEMORY
#undef SAME_ROWS
#undef ROW_NUMBERS
#undef ANY_ROWS

#ifdef ROSSI_HOST

#define PARAMETER(of_kind, member, ...) \
  {.kind = of_kind, .name = #member, .offset = offsetof(Args, member), __VA_ARGS__},
#define INPUT(Type, name, about) \
  PARAMETER(PARAMETER_INPUT, name, .table = &Type##_type, .help = about)
#define OPTIONAL_INPUT(Type, name, about) \
  PARAMETER(PARAMETER_OPTIONAL_INPUT, name, .table = &Type##_type, .help = about)
#define OUTPUT(Type, name, about) \
  PARAMETER(PARAMETER_OUTPUT, name, .table = &Type##_type, .help = about)
#define BANKS(kind, name) PARAMETER(PARAMETER_BANKS, name, .banks = kind)
#define FALLBACK_BANKS(kind, name, other, forced) \
  PARAMETER(PARAMETER_BANKS, name, .banks = kind, .preferred_banks = 1u << other, .text = #forced)
#define COUNTER(name, about) PARAMETER(PARAMETER_COUNTER, name, .help = about)
#define HISTOGRAM(name, bins, low, high, about) \
  PARAMETER(PARAMETER_HISTOGRAM, name, .value = bins, .min = low, .max = high, .help = about)
#define HISTOGRAM_2D(name, x_bins, x_low, x_high, y_bins, y_low, y_high, about)      \
  PARAMETER(PARAMETER_HISTOGRAM, name, .value = x_bins, .min = x_low, .max = x_high, \
            .y = {y_bins, y_low, y_high}, .help = about)
#define CONDITION(Type, name) \
  PARAMETER(PARAMETER_CONDITION, name, .text = #Type, .condition_size = sizeof(Type))
#define CONSTANTS(Type, name, file, about)                          \
  PARAMETER(PARAMETER_CONSTANTS, name, .text = file, .help = about, \
            .n_constants = sizeof(Type) / sizeof(float))
#define SMALL_CONDITION(Type, name)                                                   \
  PARAMETER(PARAMETER_CONDITION, name, .text = #Type, .condition_size = sizeof(Type), \
            .copy_offset = offsetof(Args, name##_copy))
#define SMALL_CONSTANTS(Type, name, file, about)                    \
  PARAMETER(PARAMETER_CONSTANTS, name, .text = file, .help = about, \
            .n_constants = sizeof(Type) / sizeof(float),            \
            .copy_offset = offsetof(Args, name##_copy))
#define TEXT(name, initial, about) PARAMETER(PARAMETER_TEXT, name, .text = initial, .help = about)
#define PROPERTY(type, name, initial, low, high, in_unit, about)                      \
  PARAMETER(PARAMETER_##type, name, .value = (double)(initial), .min = (double)(low), \
            .max = (double)(high), .unit = in_unit, .help = about)
#define CHAIN_MEMORY(name)
#define SAME_ROWS(table, other) {.kind = PARAMETER_ROWS, .name = #table, .text = #other},
#define ROW_NUMBERS(column, other) {.kind = PARAMETER_ROWS, .name = #column, .text = #other},
#define ANY_ROWS(table_or_column) {.kind = PARAMETER_ROWS, .name = #table_or_column},

HOST void run(Step *step, Args *a);
static void run_untyped(Step *step, void *args) { run(step, args); }

static const Parameter parameters[] = {SIGNATURE};
static const Algorithm algorithm = {
    QUOTE(ALGORITHM), HELP,        parameters, sizeof parameters / sizeof *parameters,
    sizeof(Args),     run_untyped,
};
REGISTER(Algorithm, algorithm, "rossi_algorithms");

#endif
