/* The bytes of the input that are in memory: those kept for the batch being filled, and those read
 * ahead. The memory changes hands with the batch, so that the kept bytes are seldom copied. */
#pragma once

#include "base/buffer.h"

typedef struct {
  const uint8_t *bytes; /* in `storage`, or borrowed */
  size_t kept_start, kept_end;
  size_t cursor, end;
  uint64_t position; /* of the cursor in its file */
  Buffer storage;
  int descriptor; /* -1 once there is nothing more to read */
  int read_errno; /* why reading ended early */
  bool borrowed;
} Window;

Window window_create(void);
Window window_borrow(const uint8_t *bytes, size_t size);
void window_free(Window *window);

/* Goes on with another file, and closes it in the end. */
void window_open(Window *window, int descriptor);

/* Skips what is left of the file. */
void window_close(Window *window);

/* Reads until `size` bytes follow the cursor or the file ends. Returns how many follow, which may
 * be more. `bytes` may move. */
size_t window_fill(Window *window, size_t size);

static inline __attribute__((unused)) const uint8_t *window_here(const Window *window) {
  return window->bytes + window->cursor;
}

void window_skip(Window *window, size_t size);

/* Copies bytes that lie `ahead` of the cursor, without reading up to them. Returns how many there
 * are; 0 unless the input is a file that can be read at any place. */
size_t window_peek(const Window *window, size_t ahead, uint8_t *bytes, size_t size);

/* Skips bytes that such a file is known to have, without reading them. */
void window_jump(Window *window, size_t size);

/* Steps over bytes and keeps them. Returns their offset from the first kept byte. */
size_t window_keep(Window *window, size_t size);

/* Gives the kept bytes to `owner`, whose contents are lost, and returns their address. */
const uint8_t *window_hand_over(Window *window, Buffer *owner);
