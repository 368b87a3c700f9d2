/* Text as people save it. What comes out is plain: UTF-8 with no byte-order mark and no NUL, whose
 * lines end in LF. */
#pragma once

#include "base/buffer.h"

/* Reads a file of at most `max_size` bytes into an empty buffer, and decodes it. */
bool text_read(Buffer *text, const char *path, size_t max_size, Error *error);

/* The bytes are UTF-8, or UTF-16 with a byte-order mark, as Windows PowerShell writes it. A NUL
 * follows the result, not counted in `size`. */
bool text_decode(Buffer *text, Error *error);

/* For a string that is UTF-8 already: turns CRLF and CR into LF, and drops a byte-order mark from
 * the start of any line, since files may have been joined. Returns the new length. */
size_t text_tidy(char *text);

/* Whether the first bytes of a file are text. Raw data have control characters in any header. */
bool looks_like_text(const uint8_t *bytes, size_t size);
enum { TEXT_PROBE_SIZE = 512 };
