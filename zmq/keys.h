/* CURVE keys in text files. A key is 40 characters of Z85 at the start of a line. What follows it
 * after white space is a comment, and so is a line that starts with "# ". */
#pragma once

#include "base/outputs.h"

enum { KEY_SIZE = 32, KEY_TEXT_SIZE = 40 };

typedef struct {
  uint8_t bytes[KEY_SIZE];
} Key;

typedef struct {
  Key secret, public;
} KeyPair;

/* Appends each Key of the file. There must be at least one. */
bool keys_read(Buffer *keys, const char *path, Error *error);

/* Reads a file with exactly one key. */
bool key_read(Key *key, const char *path, Error *error);

/* Reads a secret key, which only its owner may be able to read, and derives the public one. */
bool key_pair_read(KeyPair *pair, const char *path, Error *error);

/* Writes a new pair to NAME.key and NAME.pub, neither of which may exist. */
bool key_pair_create(Outputs *outputs, const char *name, char public_text[KEY_TEXT_SIZE + 1],
                     Error *error);
