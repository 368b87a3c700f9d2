/* Reads HltSelReports back. No count in the payload is trusted. */
#include "host/io/selections_layout.h"

enum { WORD = sizeof(uint32_t) };

void selections_take_bank(Selections *selections, const Bank *bank) {
  if (bank->type != BANK_SELECTIONS || bank->version < OLDEST_SELECTIONS_VERSION ||
      bank->version > SELECTIONS_VERSION || !is_hlt1_report(bank))
    return;
  if (report_piece(bank) == 0) selections->payload.size = 0;
  buffer_append(&selections->payload, bank->payload, bank->size);
}

/* Reading past its end gives zeros, and is remembered. */
typedef struct {
  const uint8_t *bytes;
  size_t size, at;
  bool overrun;
} Part;

static uint32_t take(Part *part, size_t size) {
  uint32_t value = 0;
  part->overrun |= part->at + size > part->size;
  if (!part->overrun) memcpy(&value, part->bytes + part->at, size);
  part->at += size;
  return value;
}

static uint32_t take_u16(Part *part) { return take(part, sizeof(uint16_t)); }

static bool find_parts(const Buffer *payload, Part parts[PARTS]) {
  uint32_t header[HEADER_WORDS];
  if (payload->size < sizeof header) return false;
  memcpy(header, payload->data, sizeof header);
  if ((size_t)header[0] * WORD != payload->size) return false;
  size_t start = HEADER_WORDS;
  for (uint32_t k = 0; k < (header[1] & HEADER_ID_MASK); k++) {
    const uint32_t id = header[1] >> HEADER_ID_BITS * (k + 1) & HEADER_ID_MASK;
    const size_t end = header[HEADER_FIRST_END + k];
    if (end < start || end > header[0]) return false;
    if (id < PARTS)
      parts[id] = (Part){.bytes = payload->data + start * WORD, .size = (end - start) * WORD};
    start = end;
  }
  return true;
}

static Object *objects_of(Selections *selections) { return (Object *)selections->objects.data; }

static bool read_types(Selections *selections, Part *part, size_t max_objects) {
  const uint32_t n_classes = take_u16(part);
  take_u16(part);
  for (uint32_t c = 0; c < n_classes; c++) {
    const uint32_t end = take_u16(part), id = take_u16(part);
    ObjectClass kind = 0;
    while (kind < OBJECT_CLASSES && describe_object(kind)->id != id) kind++;
    if (kind == OBJECT_CLASSES || end < selections_size(selections) || end > max_objects)
      return false;
    while (selections_size(selections) < end)
      selections_add(selections, kind, (const float[MAX_OBJECT_VALUES]){0}, NULL, 0);
  }
  return !part->overrun;
}

static bool read_values(Selections *selections, Part *part) {
  const uint32_t n_objects = selections_size(selections);
  if (take_u16(part) != n_objects) return false;
  Part counts = {.bytes = part->bytes, .size = part->size, .at = WORD};
  part->at = WORD + pad_to_word(n_objects);
  for (uint32_t o = 0; o < n_objects; o++) {
    Object *object = &objects_of(selections)[o];
    const uint32_t count = take(&counts, 1);
    if (count != describe_object(object->kind)->n_values) return false;
    for (uint32_t v = 0; v < count; v++) object->values[v] = float_from_bits(take(part, WORD));
  }
  return !part->overrun;
}

/* Lists follow each other, as their tracks do. */
typedef struct {
  Part ends, hits;
  uint32_t n_lists, next;
} HitLists;

static bool read_hits(Selections *selections, HitLists *lists, uint32_t list) {
  if (list != lists->next++ || list >= lists->n_lists) return false;
  const size_t end = (size_t)take_u16(&lists->ends) * WORD;
  if (end < lists->hits.at || end > lists->hits.size) return false;
  buffer_append(&selections->links, lists->hits.bytes + lists->hits.at, end - lists->hits.at);
  lists->hits.at = end;
  return true;
}

static bool read_links(Selections *selections, Part *part, Part hits) {
  HitLists lists = {.ends = hits, .hits = hits};
  lists.n_lists = take_u16(&lists.ends);
  lists.hits.at = (size_t)(1 + lists.n_lists / 2) * WORD;
  const uint32_t n_objects = selections_size(selections);
  if (take_u16(part) != n_objects) return false;
  take_u16(part);
  for (uint32_t o = 0; o < n_objects; o++) {
    Object *object = &objects_of(selections)[o];
    const uint32_t head = take_u16(part), to_hits = head & LINKS_TO_HITS;
    if (head > LINKS_TO_HITS && to_hits != (object->kind == OBJECT_TRACK)) return false;
    object->first_link = (uint32_t)(selections->links.size / WORD);
    for (uint32_t link = 0; link < head / 2; link++) {
      const uint32_t target = take_u16(part);
      if (part->overrun || (to_hits ? !read_hits(selections, &lists, target) : target >= n_objects))
        return false;
      if (!to_hits) buffer_append(&selections->links, &target, sizeof target);
    }
    object->n_links = (uint32_t)(selections->links.size / WORD) - object->first_link;
  }
  return !part->overrun;
}

/* Readers follow the links, which must neither lead in a circle nor multiply without end. */
static bool is_small_tree(const Selections *selections, uint32_t root) {
  uint32_t places[MAX_DECAY_OBJECTS] = {root}, count = 1;
  for (uint32_t i = 0; i < count; i++) {
    const Object *object = selections_object(selections, places[i]);
    if (object->kind == OBJECT_TRACK) continue;
    if (object->n_links > MAX_DECAY_OBJECTS - count) return false;
    for (uint32_t link = 0; link < object->n_links; link++)
      places[count++] = object_link(selections, object, link);
  }
  return true;
}

static bool has_small_trees(const Selections *selections) {
  for (uint32_t place = 0; place < selections_size(selections); place++) {
    const Object *object = selections_object(selections, place);
    const bool is_line = object->kind == OBJECT_SELECTION;
    for (uint32_t tree = 0; tree < (is_line ? object->n_links : 1); tree++)
      if (!is_small_tree(selections, is_line ? object_link(selections, object, tree) : place))
        return false;
  }
  return true;
}

static const char *faulty_part(Selections *selections) {
  Part parts[PARTS] = {0};
  if (!find_parts(&selections->payload, parts)) return "header";
  /* Every object has a value, so a short bank cannot ask for much memory. */
  if (!read_types(selections, &parts[PART_TYPES], selections->payload.size / WORD))
    return "list of classes";
  if (!selections_size(selections)) return NULL;
  if (!read_values(selections, &parts[PART_VALUES])) return "list of values";
  if (!read_links(selections, &parts[PART_LINKS], parts[PART_HITS])) return "list of links";
  return has_small_trees(selections) ? NULL : "decay tree, which is too large or is a circle";
}

bool selections_decode(Selections *selections, Error *error) {
  selections->objects.size = selections->links.size = 0;
  const char *fault = selections->payload.size ? faulty_part(selections) : NULL;
  if (!fault) return true;
  selections->objects.size = 0;
  return FAIL(error, "HltSelReports has an impossible %s", fault);
}
