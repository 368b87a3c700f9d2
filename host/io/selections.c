/* Builds HltSelReports. */
#include "host/io/selections_layout.h"

enum { WORD = sizeof(uint32_t), MAX_PIECE_SIZE = BANK_MAX_PAYLOAD / WORD * WORD };

const ObjectDescription *describe_object(ObjectClass kind) {
  static const ObjectDescription descriptions[OBJECT_CLASSES] = {
      {"selection", 1, 1, {"id"}},
      {"vertex", 10030, 4, {"x", "y", "z", "chi2"}},
      {"track", 10010, 8, {"z", "x", "y", "tx", "ty", "q_over_p", "chi2_per_ndf", "ndf"}},
      {"cluster", 2003, 4, {"energy", "x", "y", "z"}}};
  return &descriptions[kind];
}

void selections_clear(Selections *selections) {
  selections->objects.size = selections->links.size = selections->payload.size = 0;
}

void selections_free(Selections *selections) {
  buffer_free(&selections->objects);
  buffer_free(&selections->links);
  buffer_free(&selections->payload);
  buffer_free(&selections->scratch);
}

uint32_t selections_add(Selections *selections, ObjectClass kind, const float *values,
                        const uint32_t *links, size_t n_links) {
  Object object = {kind, .first_link = (uint32_t)(selections->links.size / WORD),
                   .n_links = (uint32_t)n_links};
  memcpy(object.values, values, describe_object(kind)->n_values * sizeof *values);
  buffer_append(&selections->links, links, n_links * WORD);
  buffer_append(&selections->objects, &object, sizeof object);
  return selections_size(selections) - 1;
}

typedef struct {
  const Selections *selections;
  Buffer *out;
  uint32_t n_objects;
  uint32_t first[OBJECT_CLASSES + 1]; /* the first number of each class */
  uint32_t *number_of_place, *place_of_number;
  size_t start; /* of the sub-bank that is being written */
  bool overflowed;
} Encoder;

static void number_objects(Encoder *e, Buffer *scratch) {
  e->number_of_place = buffer_resize(scratch, 2 * (size_t)e->n_objects * WORD);
  e->place_of_number = e->number_of_place + e->n_objects;
  uint32_t number = 0;
  for (ObjectClass kind = 0; kind < OBJECT_CLASSES; kind++) {
    for (uint32_t place = 0; place < e->n_objects; place++) {
      if (selections_object(e->selections, place)->kind != kind) continue;
      e->number_of_place[place] = number;
      e->place_of_number[number++] = place;
    }
    e->first[kind + 1] = number;
  }
}

static const Object *numbered(const Encoder *e, uint32_t number) {
  return selections_object(e->selections, e->place_of_number[number]);
}

static void set_u16(Encoder *e, void *at, size_t value) {
  e->overflowed |= value > UINT16_MAX;
  memcpy(at, &(uint16_t){(uint16_t)value}, sizeof(uint16_t));
}

static void put_u16(Encoder *e, size_t value) {
  set_u16(e, buffer_extend(e->out, sizeof(uint16_t)), value);
}

static void put_zeros(Encoder *e, size_t size) { memset(buffer_extend(e->out, size), 0, size); }
static void pad(Encoder *e) { put_zeros(e, pad_to_word(e->out->size) - e->out->size); }

/* All sub-banks but that of the hits start with a count and their size in words. */
static void begin_sized(Encoder *e, size_t count) {
  put_u16(e, count);
  put_u16(e, 0);
}

static void end_sized(Encoder *e) {
  pad(e);
  set_u16(e, e->out->data + e->start + sizeof(uint16_t), (e->out->size - e->start) / WORD);
}

static void write_types(Encoder *e) {
  size_t n_classes = 0;
  for (int kind = 0; kind < OBJECT_CLASSES; kind++)
    n_classes += e->first[kind + 1] > e->first[kind];
  begin_sized(e, n_classes);
  for (ObjectClass kind = 0; kind < OBJECT_CLASSES; kind++) {
    if (e->first[kind + 1] == e->first[kind]) continue;
    put_u16(e, e->first[kind + 1]);
    put_u16(e, describe_object(kind)->id);
  }
  end_sized(e);
}

/* LHCb's decoder throws on an empty list, so a track without hits has none. */
static bool has_hit_list(const Object *object) {
  return object->kind == OBJECT_TRACK && object->n_links > 0;
}

static void write_links(Encoder *e) {
  begin_sized(e, e->n_objects);
  for (uint32_t number = 0, list = 0; number < e->n_objects; number++) {
    const Object *object = numbered(e, number);
    if (has_hit_list(object)) {
      put_u16(e, 2 + LINKS_TO_HITS);
      put_u16(e, list++);
      continue;
    }
    put_u16(e, 2 * (size_t)object->n_links);
    for (uint32_t link = 0; link < object->n_links; link++)
      put_u16(e, e->number_of_place[object_link(e->selections, object, link)]);
  }
  end_sized(e);
}

/* No object has extra information. */
static void write_extra(Encoder *e) {
  begin_sized(e, e->n_objects);
  put_zeros(e, pad_to_word(e->n_objects + 1));
  end_sized(e);
}

static void write_values(Encoder *e) {
  begin_sized(e, e->n_objects);
  uint8_t *counts = buffer_extend(e->out, e->n_objects);
  for (uint32_t number = 0; number < e->n_objects; number++)
    counts[number] = (uint8_t)describe_object(numbered(e, number)->kind)->n_values;
  pad(e);
  for (uint32_t number = 0; number < e->n_objects; number++) {
    const Object *object = numbered(e, number);
    buffer_append(e->out, object->values, describe_object(object->kind)->n_values * sizeof(float));
  }
  if (e->n_objects % WORD == 0) put_zeros(e, WORD); /* LHCb's writer leaves this word unused */
  end_sized(e);
}

static void write_hits(Encoder *e) {
  const uint32_t first = e->first[OBJECT_TRACK], end = e->first[OBJECT_TRACK + 1];
  size_t n_lists = 0;
  for (uint32_t number = first; number < end; number++)
    n_lists += has_hit_list(numbered(e, number));
  put_u16(e, n_lists);
  size_t list_end = 1 + n_lists / 2;
  for (uint32_t number = first; number < end; number++)
    if (has_hit_list(numbered(e, number))) put_u16(e, list_end += numbered(e, number)->n_links);
  pad(e);
  for (uint32_t number = first; number < end; number++) {
    const Object *track = numbered(e, number);
    if (has_hit_list(track))
      buffer_append(e->out, e->selections->links.data + (size_t)track->first_link * WORD,
                    (size_t)track->n_links * WORD);
  }
}

/* LHCb's decoder needs every sub-bank, each with its size, even if there is no object. */
bool selections_encode(Selections *selections) {
  static const struct {
    uint32_t id;
    void (*write)(Encoder *e);
  } parts[PARTS] = {{PART_TYPES, write_types},
                    {PART_LINKS, write_links},
                    {PART_EXTRA, write_extra},
                    {PART_VALUES, write_values},
                    {PART_HITS, write_hits}};
  Encoder e = {selections, &selections->payload, .n_objects = selections_size(selections)};
  number_objects(&e, &selections->scratch);
  uint32_t header[HEADER_WORDS] = {0, PARTS};
  e.out->size = 0;
  put_zeros(&e, sizeof header);
  for (int p = 0; p < PARTS; p++) {
    e.start = e.out->size;
    parts[p].write(&e);
    header[0] = header[HEADER_FIRST_END + p] = (uint32_t)(e.out->size / WORD);
    header[1] |= parts[p].id << HEADER_ID_BITS * (p + 1);
  }
  memcpy(e.out->data, header, sizeof header);
  return !e.overflowed;
}

void record_add_selections(Buffer *out, const Selections *selections) {
  const Bank first = {
      .source = HLT1_SOURCE, .type = BANK_SELECTIONS, .version = SELECTIONS_VERSION};
  bank_append_pieces(out, &selections->payload, MAX_PIECE_SIZE, first);
}
