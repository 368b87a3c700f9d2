#include "host/io/window.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
  READ_AHEAD = 128 << 10,
  /* Memory grows only as data arrive, whatever size a damaged header asks for. */
  LARGEST_READ = 16 << 20,
};

Window window_create(void) {
  Window window = {.descriptor = -1};
  window.bytes = buffer_reserve(&window.storage, 0);
  return window;
}

Window window_borrow(const uint8_t *bytes, size_t size) {
  return (Window){.bytes = bytes, .end = size, .descriptor = -1, .borrowed = true};
}

static void stop_reading(Window *window) {
  if (window->descriptor >= 0) close(window->descriptor);
  window->descriptor = -1;
}

void window_free(Window *window) {
  stop_reading(window);
  buffer_free(&window->storage);
}

void window_open(Window *window, int descriptor) {
  window->descriptor = descriptor;
  window->position = 0;
  posix_fadvise(descriptor, 0, 0, POSIX_FADV_SEQUENTIAL);
}

void window_close(Window *window) {
  stop_reading(window);
  window->end = window->cursor;
  window->read_errno = 0;
}

/* Forgets skipped bytes once they outnumber those that would have to move. */
static void drop_skipped(Window *window) {
  if (window->kept_start == window->kept_end) window->kept_start = window->kept_end = 0;
  const size_t skipped = window->cursor - window->kept_end, ahead = window->end - window->cursor;
  if (skipped == 0 || skipped < ahead) return;
  memmove(window->storage.data + window->kept_end, window_here(window), ahead);
  window->cursor -= skipped;
  window->end -= skipped;
}

size_t window_fill(Window *window, size_t size) {
  while (window->end - window->cursor < size && window->descriptor >= 0) {
    drop_skipped(window);
    const size_t missing = size - (window->end - window->cursor);
    const size_t wanted = missing < LARGEST_READ ? missing + READ_AHEAD : LARGEST_READ;
    window->storage.size = window->end;
    const ssize_t got = read(window->descriptor, buffer_reserve(&window->storage, wanted), wanted);
    window->bytes = window->storage.data;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) window->read_errno = errno;
    if (got <= 0)
      stop_reading(window);
    else
      window->end += got;
  }
  return window->end - window->cursor;
}

void window_skip(Window *window, size_t size) {
  window->cursor += size;
  window->position += size;
}

size_t window_peek(const Window *window, size_t ahead, uint8_t *bytes, size_t size) {
  const off_t end = window->descriptor < 0 ? -1 : lseek(window->descriptor, 0, SEEK_CUR);
  const off_t place = end - (off_t)(window->end - window->cursor) + (off_t)ahead;
  const ssize_t got = end < 0 ? 0 : pread(window->descriptor, bytes, size, place);
  return got < 0 ? 0 : (size_t)got;
}

void window_jump(Window *window, size_t size) {
  const size_t held = window->end - window->cursor;
  window_skip(window, size < held ? size : held);
  if (size > held && lseek(window->descriptor, (off_t)(size - held), SEEK_CUR) >= 0)
    window->position += size - held;
}

size_t window_keep(Window *window, size_t size) {
  if (window->kept_start == window->kept_end) window->kept_start = window->cursor;
  const size_t offset = window->cursor - window->kept_start;
  window_skip(window, size);
  window->kept_end = window->cursor;
  return offset;
}

/* Copies whichever is less: the kept bytes, or those read ahead. After a damaged header that
 * claimed a huge size, the latter can be gigabytes. */
const uint8_t *window_hand_over(Window *window, Buffer *owner) {
  const uint8_t *kept = window->bytes + window->kept_start;
  const size_t n_kept = window->kept_end - window->kept_start, ahead = window->end - window->cursor;
  window->kept_start = window->kept_end = 0;
  if (window->borrowed) return kept;
  if (n_kept <= ahead) return memcpy(buffer_resize(owner, n_kept), kept, n_kept);
  Buffer next = *owner;
  window->bytes = memcpy(buffer_resize(&next, ahead), window_here(window), ahead);
  *owner = window->storage;
  window->storage = next;
  window->cursor = 0;
  window->end = ahead;
  return kept;
}
