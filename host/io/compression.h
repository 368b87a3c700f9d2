/* Compressed record bodies: ROOT's blocks, holding zlib, LZMA, LZ4 or Zstandard data. */
#pragma once

#include "base/buffer.h"

/* The size that the blocks of a body declare once decompressed. 0 if they are malformed. */
size_t decompressed_size(const uint8_t *body, size_t size);

/* Appends the decompressed body, if it has at most `max_size` bytes. On failure `out` keeps its
 * size. */
bool decompress(const uint8_t *body, size_t size, size_t max_size, Buffer *out, Error *error);
