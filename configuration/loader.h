/* The stages of sequence_load(). Each leaves what it has made in a state that can be freed. */
#pragma once

#include "base/files.h"
#include "configuration/document.h"
#include "stream/sequence.h"

enum { MAX_NODES = 4096, MAX_LINES = 4096, MAX_NAME_LENGTH = 128, ROUTING_BITS = 96 };

/* The name of bit k of EventFlag; NULL past the last. */
const char *flag_name(unsigned bit);

static inline bool is_property(const Parameter *parameter) {
  return parameter->kind >= PARAMETER_CONSTANTS && parameter->kind <= PARAMETER_bool;
}

/* source.c: the YAML text of a shipped sequence, a YAML file or a Python file. */
typedef struct {
  Buffer text;
  Buffer origin; /* what to call the text in messages */
  Path folder;   /* of the file */
} Source;
bool source_read(Source *source, const char *name, Error *error);
void source_free(Source *source);
bool is_python_file(const char *name);
bool is_users_file(const char *name); /* rather than the name of a shipped sequence */

/* For a request: these two open no file of a user. */
bool source_read_shipped(Source *source, const char *name, Error *error);
void source_from_text(Source *source, const char *name, const char *yaml);

/* load.c: the steps before and after the overrides. The first migrates the document, which the
 * source must outlive. */
bool configuration_parse(Document *document, const Source *source, Error *error);
Sequence *sequence_read(const Document *document, const Source *source, Error *error);

/* python.c: runs a sequence file, and appends the YAML of its menu. */
bool run_python(const char *path, Buffer *yaml, Error *error);

/* override.c: edits the document as each "NAME.KEY=VALUE" says. They must outlive it. */
bool apply_overrides(Document *document, const char *const *overrides, size_t count, Error *error);

/* constants_folder.c: edits the document as --constants says. `folder` may be NULL. */
bool apply_constants_folder(Document *document, const char *folder, Error *error);
/* Its absolute path, or NULL if it is no such folder. Free it. */
char *find_constants_folder(const char *folder, Error *error);

/* A sequence as far as it has been read. */
typedef struct {
  Sequence *sequence;
  Names tables, lines;
} Draft;

/* nodes.c: fills the nodes and the tables from the list of algorithms. */
bool read_nodes(Draft *draft, const Value *list, const char *folder, Error *error);

/* Finds the table that "node.output" names, which must have this type unless that is NULL. */
bool read_table(const Draft *draft, const Value *reference, const char *type, const char *what,
                int *table, Error *error);

/* properties.c: sets each of a node's properties, to its default unless `given` has it. */
bool read_properties(Node *node, const Value *entry, const char *folder, Error *error);

/* Checks that the keys of `given`, if it is there, name parameters that pass the test. */
bool check_parameter_names(const Value *given, const Algorithm *algorithm,
                           bool (*test)(const Parameter *), const char *noun, Error *error);

/* selection.c: nodes of this type are not among the registered algorithms. */
#define SELECT_TYPE "select"
Program *declare_selection(const Value *entry, Error *error);
/* Compiles the cuts of a selection whose inputs and thresholds are set. */
bool read_cuts(const Sequence *sequence, Node *node, const Value *entry, Error *error);
void program_free(Program *program);

/* expression.c: appends a cut's instructions, and marks in `used` each parameter that it names. */
bool compile_cut(const Sequence *sequence, const Node *node, const char *text, Buffer *instructions,
                 bool *used, Error *error);
/* The same for a variable, of which it sets `first`, `end` and `is_condition`. */
bool compile_variable(const Sequence *sequence, const Node *node, Variable *variable,
                      Buffer *instructions, bool *used, Error *error);
/* Checks that the key at this place of a mapping is new in it, and is a name that a cut can use. */
bool check_new_word(const Value *mapping, size_t place, const char *noun, Error *error);
int by_kind_and_name(const void *one,
                     const void *other); /* the order of a selection's parameters */

/* models.c: `mapping` may be NULL. */
#define MODELS_KEY "models"
bool read_models(Sequence *sequence, const Value *mapping, Error *error);
const Model *find_model(const Sequence *sequence, const char *name); /* or NULL */
void models_free(Sequence *sequence);

/* constants.c: `given` is NULL for the default, a file's name, or {file, hash}. */
bool read_constants(Setting *setting, const Parameter *parameter, const Value *given,
                    const char *folder, Error *error);
/* The absolute path of a user's file, in `folder` or else in the working one; or NULL. Free it. */
char *find_constants(const char *name, const char *folder);
#define HASH_RANGE ((Range){0, UINT32_MAX, NULL})
uint32_t constants_hash(const Setting *setting, const Parameter *parameter);

/* lines.c */
bool read_lines(Draft *draft, const Value *list, Error *error);

/* mask.c: `list` is "KIND:SOURCE,...", or NULL. */
#define MASK_KEY "masked_sources"
bool read_mask(Sequence *sequence, const Value *list, Error *error);

/* keys.c: the names are in the order of Sequence.keys. */
#define OUTPUT_KEY_NAMES "tck", "encoding_key", "luminosity_key", "long_luminosity_key"
const char *output_key_name(int key);
bool read_output_keys(Sequence *sequence, const Value *root, Error *error);

/* show.c: `list` has the names of tables, or is NULL. */
#define SHOW_KEY "show"
bool read_shown(const Draft *draft, const Value *list, Error *error);

/* resolved.c: sets `id` and `resolved_yaml`. */
bool resolve(Sequence *sequence, Error *error);
