#include "test/fuzz/banks/edits.h"

#include "device/portable/compiler.h"

enum { WORD = sizeof(uint32_t), LARGEST_COUNT = 1 << 16, LONGEST_RUN = 8, MAX_SIZE = 4 << 20 };

void find_landmarks(const Buffer *blob, Buffer *landmarks) {
  for (uint32_t w = 0, run = 0; w < blob->size / WORD; w++) {
    const uint32_t word = load_u32(blob->data + (size_t)w * WORD);
    if (word == 0 && w > 0) continue;
    run = word < LARGEST_COUNT ? run + 1 : 0;
    if (w == 0 || (run > 0 && run <= LONGEST_RUN)) buffer_append(landmarks, &w, sizeof w);
  }
}

static size_t place_of(const Edit *edit, size_t n_words, const Buffer *landmarks) {
  const size_t n_landmarks = landmarks->size / WORD;
  switch (edit->kind / EDIT_KINDS % PLACE_KINDS) {
  case FROM_START: return edit->place % (n_words + 1);
  case FROM_END: return n_words - edit->place % (n_words + 1);
  default: return load_u32(landmarks->data + edit->place % n_landmarks * WORD) % (n_words + 1);
  }
}

static uint32_t edited(uint32_t word, EditKind kind, uint32_t value, uint32_t *other) {
  switch (kind) {
  case SET_WORD: return value;
  case SET_HALF_WORD:
    return value >> 31 ? (word & 0xFFFF) | value << 16 : (word & ~0xFFFFU) | (value & 0xFFFF);
  case ADD_TO_WORD: return word + value;
  case ADD_TO_FLOAT: return float_bits(float_from_bits(word) + float_from_bits(value));
  case SCALE_FLOAT: return float_bits(float_from_bits(word) * float_from_bits(value));
  default: break;
  }
  const uint32_t theirs = *other;
  if (kind == SWAP_WORDS) *other = word;
  return theirs;
}

void apply_edit(Buffer *blob, const Buffer *landmarks, Edit edit) {
  const size_t n_words = blob->size / WORD, place = place_of(&edit, n_words, landmarks);
  const size_t rest = blob->size - place * WORD, step = 1 + (size_t)edit.stride;
  const EditKind kind = edit.kind % EDIT_KINDS;
  size_t count = 1 + (size_t)edit.more;
  if (kind == INSERT_WORDS) {
    count *= step;
    if (blob->size + count * WORD > MAX_SIZE) return;
    buffer_extend(blob, count * WORD);
    uint32_t *words = (uint32_t *)blob->data + place;
    memmove(words + count, words, rest);
    for (size_t w = 0; w < count; w++) words[w] = edit.value;
    return;
  }
  uint32_t *words = (uint32_t *)blob->data;
  if (kind == REMOVE_WORDS && count * WORD <= rest) {
    memmove(words + place, words + place + count, rest - count * WORD);
    blob->size -= count * WORD;
  }
  if (kind == CUT && edit.value % WORD <= rest) blob->size = place * WORD + edit.value % WORD;
  for (size_t i = 0; kind < INSERT_WORDS && i < count && place + i * step < n_words; i++) {
    uint32_t *word = &words[place + i * step];
    *word = edited(*word, kind, edit.value, &words[(edit.value + i * step) % n_words]);
  }
}
