/* MDF has no magic number and no index, so after damage the next header is searched for byte by
 * byte. A record that is not followed by a header is suspect too: if its writer was cut off and
 * another file was appended, a sound record starts within the size that it declares. */
#include "host/io/framing.h"

#include "base/text.h"
#include "host/io/packet.h"

#include <inttypes.h>

/* Files that are given by mistake, by their first bytes. */
static const struct {
  const char *start, *advice;
} OTHER_FORMATS[] = {
    {"root", "a ROOT file, not raw data: export its raw events as MDF"},
    {"\x1F\x8B\x08", "compressed with gzip: pipe it in through zcat"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd: pipe it in through zstdcat"},
    {"\xFD\x37zXZ", "compressed with xz: pipe it in through xzcat"},
};

static const char *other_format(Window *window) {
  const size_t size = window_fill(window, TEXT_PROBE_SIZE);
  const uint8_t *bytes = window_here(window);
  if (looks_like_text(bytes, size))
    return "text, not raw data: a list of files cannot be piped in, or named in another list";
  for (size_t i = 0; i < COUNT_OF(OTHER_FORMATS); i++) {
    const size_t length = strlen(OTHER_FORMATS[i].start);
    if (size >= length && memcmp(bytes, OTHER_FORMATS[i].start, length) == 0)
      return OTHER_FORMATS[i].advice;
  }
  return NULL;
}

/* Whether a header is `ahead` bytes after the cursor, where the window holds a short one's worth.
 */
static bool header_at(Window *window, size_t ahead) {
  const uint8_t *bytes = window_here(window) + ahead;
  if (record_sizes_agree(bytes)) return record_starts_here(bytes);
  if (!packet_declared_size(bytes)) return false;
  const size_t available = window_fill(window, ahead + packet_probe_size(bytes));
  return packet_starts_here(window_here(window) + ahead, available - ahead);
}

static bool can_hold_header(Window *window, size_t ahead) {
  return window_fill(window, ahead + SHORTEST_HEADER_SIZE) >= ahead + SHORTEST_HEADER_SIZE;
}

/* How many bytes at the cursor, as far as the window holds them, can be skipped at a glance: at
 * least the first, which the caller has judged. */
static size_t plainly_no_header(Window *window) {
  const uint8_t *bytes = window_here(window);
  const size_t last = window_fill(window, 0) - SHORTEST_HEADER_SIZE;
  size_t at = 1;
  for (; at <= last; at++) {
    const uint32_t word = load_u32(bytes + at);
    if ((word && word == load_u32(bytes + at + 4)) || (uint16_t)word == PACKET_MAGIC) break;
  }
  return at;
}

/* Skips `size` bytes and then all up to the next header, and adds where that is to the message. */
static Frame skip_damage(Window *window, size_t size, Error *error) {
  const Error cause = *error;
  window_skip(window, size);
  while (can_hold_header(window, 0) && !header_at(window, 0))
    window_skip(window, plainly_no_header(window));
  if (can_hold_header(window, 0)) {
    error_set(error, "%s; reading goes on at byte %" PRIu64, cause.message, window->position);
  } else {
    window_skip(window, window_fill(window, 0));
    error_set(error, "%s; no record follows", cause.message);
  }
  return (Frame){.kind = FRAME_DAMAGE};
}

/* Where to start looking for a header within a frame. All banks but the last sound one are known to
 * be whole, so what their payloads hold is not taken for a header. */
static size_t first_doubtful_byte(const uint8_t *bytes, const Frame *frame) {
  if (frame->kind != FRAME_RECORD || frame->record.compressed || frame->record.holds_packet)
    return 1;
  size_t last = 1, offset = frame->record.header_size;
  for (size_t start = offset; bank_next(bytes, frame->size, &offset, &(Bank){0}); start = offset)
    last = start;
  return last;
}

/* The place of a header within a frame that no header follows; 0 if there is none. */
static size_t find_interruption(Window *window, const Frame *frame) {
  if (window_fill(window, frame->size + 1) == frame->size) return 0;
  if (can_hold_header(window, frame->size) && header_at(window, frame->size)) return 0;
  for (size_t ahead = first_doubtful_byte(window_here(window), frame);
       ahead < frame->size && can_hold_header(window, ahead); ahead++)
    if (header_at(window, ahead)) return ahead;
  return 0;
}

static bool parse_header(Window *window, Frame *frame, Error *error) {
  if (!can_hold_header(window, 0))
    return FAIL(error, "the file ends inside a header, after %zu bytes", window_fill(window, 0));
  if (!record_sizes_agree(window_here(window)) && header_at(window, 0)) {
    *frame = (Frame){.kind = FRAME_PACKET, .size = packet_declared_size(window_here(window))};
    return frame->size <= MAX_PACKET_SIZE ||
           FAIL(error, "a packet of %zu bytes is above the limit of %zu", frame->size,
                MAX_PACKET_SIZE);
  }
  if (!record_sizes_agree(window_here(window)) && packet_declared_size(window_here(window)))
    return FAIL(error, "the first block of a multi-event packet is missing");
  if (!record_parse(window_here(window), &frame->record, error)) return false;
  frame->kind = FRAME_RECORD;
  frame->size = frame->record.size;
  return true;
}

/* A frame above its limit can have gigabytes. They need no search if it ends where it says. */
static bool jump_over(Window *window, const Frame *frame) {
  const size_t size = frame->kind == FRAME_PACKET ? frame->size : frame->record.size;
  if (size <= MAX_EVENT_SIZE) return false;
  uint8_t last[1 + SHORTEST_HEADER_SIZE], *next = last + 1;
  const size_t got = window_peek(window, size - 1, last, sizeof last);
  const bool ends_there =
      got == 1 || (got == sizeof last && (record_starts_here(next) || packet_declared_size(next)));
  if (ends_there) window_jump(window, size);
  return ends_there;
}

static Frame give_up(Window *window) {
  window_close(window);
  return (Frame){.kind = FRAME_DAMAGE};
}

Frame frame_next(Window *window, Error *error) {
  if (window_fill(window, 1) == 0) {
    if (!window->read_errno) return (Frame){.kind = FRAME_END};
    error_set(error, "cannot read: %s", strerror(window->read_errno));
    return give_up(window);
  }
  Frame frame = {0};
  if (!parse_header(window, &frame, error)) {
    const char *format = window->position == 0 ? other_format(window) : NULL;
    if (!format) return skip_damage(window, jump_over(window, &frame) ? 0 : 1, error);
    error_set(error, "this is %s", format);
    return give_up(window);
  }
  const char *noun = frame.kind == FRAME_PACKET ? "packet" : "record";
  const size_t available = window_fill(window, frame.size);
  if (available < frame.size) {
    error_set(error, "the file ends inside a %s, after %zu of its %zu bytes", noun, available,
              frame.size);
    return skip_damage(window, 1, error);
  }
  const size_t interruption = find_interruption(window, &frame);
  if (!interruption) return frame;
  error_set(error, "a %s is cut short, after %zu of its %zu bytes", noun, interruption, frame.size);
  return skip_damage(window, interruption, error);
}
