/* Parses YAML into values, within limits that no real configuration comes near. */
#pragma once

#include "configuration/value.h"

enum { MAX_CONFIGURATION_SIZE = 16 << 20 };

/* Zero-initialise it. */
typedef struct {
  Value *root;
  Buffer owned;                    /* pointers to all its values */
  Buffer changes;                  /* a line for each edit of a migration */
  const struct json_t *sent_files; /* for each new value */
} Document;

/* `origin` names the text in messages, and must outlive the document. */
bool document_parse(Document *document, const Buffer *text, const char *origin, Error *error);

/* A new value that the document owns. `text` is NULL unless it is a scalar. */
Value *document_value(Document *document, ValueKind kind, const char *text, const char *origin);

/* Sets a key in the mapping `*slot`, which may be NULL. The first time, the mapping is replaced by
 * a copy, as aliases may share it. */
void document_set(Document *document, Value **slot, const char *key, Value *value);

void document_free(Document *document);
