/* A checked configuration: algorithms in the order that they run, and the lines. It is read-only,
 * and shared by all streams. configuration/load.h makes it. */
#pragma once

#include "stream/algorithm.h"
#include "stream/select/instruction.h"
#include "stream/select/model_steps.h"

enum { NO_TABLE = -1, EVENT_ROWS = -2 };

static inline UNUSED bool is_input(const Parameter *parameter) {
  return parameter->kind == PARAMETER_INPUT || parameter->kind == PARAMETER_OPTIONAL_INPUT;
}

/* What one parameter of one node is set to. */
typedef struct {
  int table;        /* of an input or output: its index in Sequence.tables, or NO_TABLE */
  double number;    /* of an int, float or bool */
  char *text;       /* of a text; of constants, the file's name as configured */
  float *constants; /* the numbers in that file */
} Setting;

/* An expression with a name, which cuts may use and a tuple shows. */
typedef struct {
  char *name, *text;
  size_t first, end; /* its instructions, among the program's `definitions` */
  bool is_condition;
} Variable;

/* The cuts of a selection. Its parameters start with these; its other inputs and its thresholds
 * follow, and an instruction's table is the number of a parameter. */
enum { SELECT_CHOSEN, SELECT_SELECTED, SELECT_ROWS };
typedef struct {
  Algorithm algorithm; /* with no host step: stream/select/stage.h runs selections */
  Parameter *parameters;
  char **cuts;
  Instruction *instructions;
  Variable *variables;
  Instruction *definitions;
  size_t n_cuts, n_instructions, n_variables;
} Program;

/* A network or a set of trees, which any cut may call. */
typedef struct {
  char *name;
  char **steps; /* as text */
  size_t n_steps;
  uint32_t n_inputs, n_cells;
  uint32_t start; /* in Sequence.model_words */
} Model;

/* An instance of an algorithm. */
typedef struct {
  char *name;
  const Algorithm *algorithm;
  Setting *settings; /* one for each parameter of the algorithm */
  int events;        /* the EventList that it runs on, or NO_TABLE for every event */
  Program *program;  /* NULL unless it is a selection */
  bool unscaled;     /* it runs even where scales drop all the lines that need it */
  bool only_watches; /* it needs nothing, and skips what scales make its latest input skip */
} Node;

/* An output of a node. */
typedef struct {
  char *name; /* "node.output" */
  const TableType *type;
  size_t node;
  bool shown; /* the configuration names it for --dump and --validate */
  int basis;  /* the table that gave it its rows, EVENT_ROWS for one an event, or else NO_TABLE */
  int rows;   /* where the chain of bases ends, so tables with the same rows have the same here */
  int numbered[MAX_COLUMNS]; /* the table whose rows each column numbers, or NO_TABLE */
} TableSlot;

typedef struct {
  char *name;
  int decision;   /* the EventList that it accepts; NO_TABLE for a line of flags */
  int chosen;     /* the Selection that holds its candidates; NO_TABLE if it judges whole events */
  int candidates; /* the table whose rows those are */
  uint32_t flags; /* that accepts the events that have any of these EventFlag bits */
  bool is_error_line; /* Hlt1Error, whose prescale is that of all flagged events */
  float prescale, postscale;
  float max_share; /* of all events; if it accepts more, an alarm is raised */
  char *prescale_label, *postscale_label;
  uint32_t routing_bits[3];
} Line;

/* A readout source whose banks of one kind the algorithms do not see. */
typedef struct {
  RawKind kind;
  uint16_t source;
} MaskedSource;

/* The numbers under which LHCb has registered the configuration, its table of line names, and the
 * two layouts of luminosity counters. They label the output, and change no decision. */
enum { KEY_TCK, KEY_ENCODING, KEY_LUMINOSITY, KEY_LONG_LUMINOSITY, OUTPUT_KEYS };
enum { NO_KEY = -1 };

typedef struct {
  Node *nodes; /* each comes after those whose outputs it reads */
  TableSlot *tables;
  Line *lines;
  MaskedSource *masked; /* sorted, and each once */
  Model *models;        /* in order of name */
  ModelWord *model_words;
  size_t n_nodes, n_tables, n_lines, n_masked, n_models, n_model_words;
  uint32_t id;               /* a hash of all that can change a decision */
  int64_t keys[OUTPUT_KEYS]; /* each of 32 bits, or NO_KEY */
  char *resolved_yaml;       /* with every default written out */
  char *changes;             /* a line for each that a migration made; NULL if there was none */
} Sequence;

/* The TCK that its output carries. */
static inline UNUSED uint32_t sequence_tck(const Sequence *sequence) {
  return sequence->keys[KEY_TCK] == NO_KEY ? sequence->id : (uint32_t)sequence->keys[KEY_TCK];
}

/* The number of the column with this name, or -1. */
int find_column(const TableType *type, const char *name);

/* That of the parameter with this name, or NULL. */
const Setting *node_setting(const Node *node, const char *name);

/* The kinds of bank that some node reads, as bit k for RawKind k. */
uint32_t sequence_banks(const Sequence *sequence);

/* The kinds of bank that make those of `kind` needless in an event that has one, as bits. */
uint32_t sequence_preferred_banks(const Sequence *sequence, RawKind kind);

/* The table whose rows this column numbers. It is NO_TABLE if there is none, or if `table` is. */
int sequence_numbered(const Sequence *sequence, int table, const char *column);

/* A table of this type with the rows of `table`: that itself, one that gave it its rows, or else
 * the last. It is NO_TABLE if there is none, or if `table` is. */
int sequence_same_rows(const Sequence *sequence, int table, const char *type);

/* The table that `node` gets through its first input of this type, or else that its inputs were
 * made from, nearest first; NO_TABLE if there is none. */
int sequence_upstream(const Sequence *sequence, size_t node, const char *type);

/* The table of this type that the configuration shows, or else the last; or NO_TABLE. */
int sequence_shown(const Sequence *sequence, const char *type);
