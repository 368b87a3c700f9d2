#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

static bool is_utf16(const uint8_t *bytes, size_t size) {
  return size >= 2 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
}

bool looks_like_text(const uint8_t *bytes, size_t size) {
  const size_t width = is_utf16(bytes, size) ? 2 : 1, low = width == 2 && bytes[0] == 0xFE;
  for (size_t i = 0; i + width <= size && i < TEXT_PROBE_SIZE; i += width) {
    const bool is_ascii = width == 1 || bytes[i + !low] == 0;
    if (is_ascii && bytes[i + low] < ' ' && !isspace(bytes[i + low])) return false;
  }
  return size > 0;
}

static bool recode_utf16(Buffer *text, Error *error) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1) return FAIL(error, "UTF-16 cannot be read here: save it as UTF-8");
  Buffer recoded = {0};
  size_t left = text->size, room = 2 * left;
  char *from = (char *)text->data, *to = (char *)buffer_reserve(&recoded, room);
  const bool ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1 ||
                  FAIL(error, "it starts as UTF-16, but byte %zu is not", text->size - left);
  recoded.size = (size_t)(to - (char *)recoded.data);
  iconv_close(converter);
  buffer_free(text);
  *text = recoded;
  return ok;
}

size_t text_tidy(char *text) {
  static const char mark[] = "\xEF\xBB\xBF";
  char *to = text;
  for (const char *from = text; *from;) {
    if (strncmp(from, mark, strlen(mark)) == 0) from += strlen(mark);
    const size_t length = strcspn(from, "\r\n");
    memmove(to, from, length);
    to += length;
    from += length;
    if (!*from) break;
    from += from[0] == '\r' && from[1] == '\n' ? 2 : 1;
    *to++ = '\n';
  }
  *to = '\0';
  return (size_t)(to - text);
}

bool text_decode(Buffer *text, Error *error) {
  if (is_utf16(text->data, text->size) && !recode_utf16(text, error)) return false;
  *buffer_reserve(text, 1) = 0;
  const size_t length = strlen((char *)text->data);
  if (length < text->size) return FAIL(error, "it is not text: byte %zu is a NUL", length);
  text->size = text_tidy((char *)text->data);
  return true;
}

bool text_read(Buffer *text, const char *path, size_t max_size, Error *error) {
  return buffer_read_file(text, path, max_size, error) &&
         (text_decode(text, error) || FAIL_IN(error, "%s", path));
}
