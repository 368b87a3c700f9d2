/* What the steps use to find their way in a configuration and to edit it in place.
 *
 * Nothing in it has been checked yet. So a value that is absent, or of the wrong kind, reads as an
 * empty text or as a list of nothing. */
#pragma once

#include "configuration/document.h"

typedef struct {
  Document *document;
  const char *folder;
  Error *error;
  Value *nodes;          /* the list of algorithms */
  size_t rewritten_size; /* of the cuts that have grown, which is bounded */
  /* Of the present step: */
  const Value *how;
  const char *type; /* the algorithm that it is about */
  Value *instances; /* a list of the nodes of that type */
  Value *known;     /* a list of all nodes, in which none moves during the step */
  Names places;     /* of each node in `known` */
} Migration;

/* The longest chain of tables that a step follows. It also ends a cycle. */
enum { MAX_CHAIN = 64 };

void find_instances(Migration *m, const char *type);
bool is_instance(const Migration *m, const Value *node);

/* Adds a line to the document's changes, about the node or line `owner`. */
void note(Migration *m, const Value *owner, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A reference is the text "node.output". */
size_t place_of_maker(const Migration *m, const char *reference); /* or NO_PLACE */
Value *maker_of(const Migration *m, const char *reference);       /* or NULL */
const char *output_of(const char *reference);

/* A list of all the references in nodes, lines and `show`, each after the entry that holds it. */
Value *find_references(Migration *m);

/* The reference that a node has for this input. */
const char *input_of(const Value *node, const char *input);

const char *text_of(const Value *scalar);
const char *text_at(const Value *mapping, const char *key);
size_t length_of(const Value *value, ValueKind kind); /* in items: two for each key of a mapping */
bool has_word(const Value *list, const char *word);

/* A copy in which no value is shared, as aliases share them. */
Value *copy_value(Migration *m, const Value *value);

/* A new value. Messages about it give the place of `near`. */
Value *new_value(Migration *m, ValueKind kind, const char *text, const Value *near);

void set_text(Value *scalar, const char *format, ...) __attribute__((format(printf, 2, 3)));

void insert_item(Value *list, size_t place, Value *item);
void delete_item(Value *list, size_t place);

void add_key(Migration *m, Value *mapping, const char *key, Value *value);

/* Sets a key in the node's "inputs" or "properties". */
void put(Migration *m, Value *node, const char *section, const char *key, Value *value);

/* Removes a key from a mapping, and returns its value or NULL. */
Value *take(Value *mapping, const char *key);

/* Must follow any change to the text of a mapping's keys. */
void index_keys(Value *mapping);
