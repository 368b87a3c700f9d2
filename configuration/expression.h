/* Compiles the text of a cut. docs/lines.md gives the language. */
#pragma once

#include "base/buffer.h"
#include "stream/sequence.h"

/* Appends the cut's instructions. Its names are the columns, inputs and thresholds of `node`, and
 * `used` has a mark for each parameter, which is set for those that the cut names. */
bool compile_cut(const Sequence *sequence, const Node *node, const char *text, Buffer *instructions,
                 bool *used, Error *error);
