/* Blobs are too large to be a fuzzer's input, so the input is a list of edits to a sound one. */
#pragma once

#include "base/buffer.h"

typedef enum {
  SET_WORD,
  SET_HALF_WORD,
  ADD_TO_WORD,
  ADD_TO_FLOAT,
  SCALE_FLOAT,
  COPY_WORD, /* from the word that `value` numbers */
  SWAP_WORDS,
  INSERT_WORDS,
  REMOVE_WORDS,
  CUT, /* to `value` bytes, modulo 4, past the place */
  EDIT_KINDS
} EditKind;

/* Places are numbers of words, modulo those that there are. Landmarks are the words that look like
 * a count or a version, which a fuzzer would seldom find by chance. */
typedef enum { FROM_START, FROM_END, AT_LANDMARK, PLACE_KINDS } PlaceKind;

typedef struct {
  uint32_t place, value;
  uint16_t more;  /* words after the first */
  uint8_t stride; /* words skipped between them. An insertion is 1 + this times as long. */
  uint8_t kind;   /* an EditKind, plus EDIT_KINDS times a PlaceKind */
} Edit;

/* Lists the landmarks of a blob, as uint32_t. */
void find_landmarks(const Buffer *blob, Buffer *landmarks);

void apply_edit(Buffer *blob, const Buffer *landmarks, Edit edit);
