/* The buffer of one kind of bank has up to three parts:
 *
 *     head    `first`, then the RawBanks or a packet's FragmentBlocks; made on the host
 *     body    the spans; fetched by the card if the input is pinned, else sent with the head
 *     table   a packet's RawBanks, which a kernel lists
 *
 * Each part has a capacity, so that every batch takes the same copies and launches. */
#include "stream/banks/upload.h"

Uploader uploader_create(const Sequence *sequence) {
  Uploader uploader = {.wanted = sequence_banks(sequence)};
  for (int kind = 0; kind < RAW_KINDS; kind++)
    uploader.preferred[kind] = sequence_preferred_banks(sequence, kind);
  return uploader;
}

void uploader_free(Uploader *uploader) {
  buffer_free(&uploader->head);
  buffer_free(&uploader->spans.list);
}

static bool has_any(const Events *events, uint32_t kinds, uint32_t event) {
  for (int kind = 0; kinds >> kind; kind++)
    if (kinds >> kind & 1 && events->raw[kind].first[event + 1] > events->raw[kind].first[event])
      return true;
  return false;
}

static size_t first_size(const Events *events) { return (events->n_events + 1) * sizeof(uint32_t); }

/* Makes the head of the banks that are needed. */
static void list_banks(Uploader *uploader, const Events *events, RawKind kind) {
  const RawBanks raw = events->raw[kind];
  Buffer *head = &uploader->head;
  buffer_resize(head, first_size(events));
  uint32_t count = 0;
  for (uint32_t e = 0; e <= events->n_events; e++) {
    ((uint32_t *)head->data)[e] = count;
    if (e == events->n_events || has_any(events, uploader->preferred[kind], e)) continue;
    const uint32_t own = raw.first[e + 1] - raw.first[e];
    if (own) buffer_append(head, raw.banks + raw.first[e], own * sizeof(RawBank));
    count += own;
  }
  RawBank *banks = (RawBank *)(head->data + first_size(events));
  for (RawBank *bank = banks; bank < banks + count; bank++)
    bank->offset = spans_add(&uploader->spans, bank->offset, bank->size);
}

static uint32_t bytes_of_fragments(const uint8_t *bytes, const FragmentBlock *block, uint32_t n) {
  uint32_t sum = 0;
  for (uint32_t e = 0; e < n; e++) sum += block_padded_size(bytes, block, e);
  return sum;
}

/* The part of a block that belongs to these events. */
static FragmentBlock cut_block(const Events *events, const uint8_t *bytes, FragmentBlock block) {
  if (events->n_events == events->n_in_blocks) return block;
  block.data += bytes_of_fragments(bytes, &block, events->first_in_blocks);
  block.types += events->first_in_blocks;
  block.sizes += 2 * events->first_in_blocks;
  block.size = bytes_of_fragments(bytes, &block, events->n_events);
  return block;
}

/* Makes the head of a packet's blocks, and returns their number. It has none if no event needs
 * them. */
static uint32_t list_blocks(Uploader *uploader, const Events *events, RawKind kind, bool in_place) {
  const RawBanks raw = events->raw[kind];
  const uint32_t n = events->n_events;
  bool is_needed = false;
  for (uint32_t e = 0; e < n && !is_needed; e++)
    is_needed = !has_any(events, uploader->preferred[kind], e);
  const uint32_t count = is_needed ? events->blocks[kind].count : 0;
  uint32_t *first =
      buffer_resize(&uploader->head, first_size(events) + count * sizeof(FragmentBlock));
  for (uint32_t e = 0; e <= n; e++) first[e] = is_needed ? raw.first[e] - raw.first[0] : 0;
  FragmentBlock *blocks = (FragmentBlock *)(first + n + 1);
  for (uint32_t b = 0; b < count; b++) {
    FragmentBlock *block = &blocks[b];
    *block = cut_block(events, raw.bytes, events->blocks[kind].blocks[b]);
    if (in_place) continue;
    block->types = spans_add(&uploader->spans, block->types, n);
    block->sizes = spans_add(&uploader->spans, block->sizes, 2 * n);
    block->data = spans_add(&uploader->spans, block->data, block->size);
  }
  return count;
}

static size_t room_for(Step *step, RawKind kind, BanksPart part, size_t size) {
  if (size > INT32_MAX / 2 && step->status == STEP_OK) step->status = STEP_POOL_FULL;
  if (step->status != STEP_OK) return 0;
  return pool_padded(
      capacity_for_banks(step->capacities, kind, part, (uint32_t)size, step_events(step)));
}

/* Has the card fetch the spans from `input`, its address for them. */
static void fetch_body(const Spans *spans, Step *step, RawKind kind, const uint8_t *input,
                       uint8_t *body) {
  Backend *backend = step->backend;
  const size_t room = room_for(step, kind, BANKS_SPANS, sizeof(SpanList) + spans->list.size);
  SpanList *list = step_take(step, room), *staged = list ? backend->stage(backend, room) : NULL;
  if (!staged) return;
  *staged = (SpanList){input, .count = (uint32_t)(spans->list.size / sizeof(Span))};
  if (staged->count) memcpy(staged + 1, spans->list.data, spans->list.size);
  backend->upload(backend, list, staged, room);
  launch_fetch(step, &(FetchArgs){.list = list, .to = body});
  pool_give(step->pool, list);
}

/* The body goes along unless the card is to fetch it. */
static void send_head(const Uploader *uploader, Backend *backend, uint8_t *to, size_t head_room,
                      size_t body_room) {
  uint8_t *staged = backend->stage(backend, head_room + body_room);
  if (!staged) return;
  memcpy(staged, uploader->head.data, uploader->head.size);
  if (body_room) spans_copy(&uploader->spans, staged + head_room);
  backend->upload(backend, to, staged, head_room + body_room);
}

/* `raw` has the blocks in place of its banks. */
static void list_on_device(Step *step, RawBanks *raw, uint32_t n_blocks, RawBank *table) {
  const uint32_t n = step_events(step);
  ListingArgs args = {.bytes = raw->bytes,
                      .blocks = (const FragmentBlock *)raw->banks,
                      .first = raw->first,
                      .n_blocks = n_blocks,
                      .n_events = n,
                      .offsets = step_take(step, (size_t)n_blocks * n * sizeof(uint32_t)),
                      .banks = table};
  launch_listing(step, &args);
  pool_give(step->pool, args.offsets);
  raw->banks = table;
}

/* `reached` is the device's address for the start of the events' memory, or NULL. */
static RawBanks send_banks(Uploader *uploader, Step *step, const Events *events, RawKind kind,
                           const uint8_t *reached) {
  const bool in_place = step->backend->host_memory;
  const uint8_t *bytes = events->raw[kind].bytes;
  uint32_t n_blocks = 0;
  spans_open(&uploader->spans, bytes);
  if (events->n_in_blocks)
    n_blocks = list_blocks(uploader, events, kind, in_place);
  else
    list_banks(uploader, events, kind);
  spans_close(&uploader->spans);
  const size_t head_room = room_for(step, kind, BANKS_HEAD, uploader->head.size);
  const size_t body_room = in_place ? 0 : room_for(step, kind, BANKS_BODY, uploader->spans.size);
  const size_t table_size = (size_t)n_blocks * events->n_events * sizeof(RawBank);
  uint8_t *head = step_take(step, head_room + body_room + table_size);
  if (!head) return (RawBanks){0};

  uint8_t *body = head + head_room;
  if (in_place)
    memcpy(head, uploader->head.data, uploader->head.size);
  else
    send_head(uploader, step->backend, head, head_room, reached ? 0 : body_room);
  if (reached)
    fetch_body(&uploader->spans, step, kind, reached + (bytes - events->memory.start), body);
  RawBanks raw = {in_place ? bytes : body, (const RawBank *)(head + first_size(events)),
                  (const uint32_t *)head};
  if (n_blocks) list_on_device(step, &raw, n_blocks, (RawBank *)(body + body_room));
  return raw;
}

void upload_events(Uploader *uploader, Step *step, const Events *events, bool on_trial,
                   RawBanks raw[RAW_KINDS]) {
  Backend *backend = step->backend;
  const uint32_t n = events->n_events;
  step->launch.flags = step_upload(step, events->flags, n * sizeof *events->flags);
  step->launch.odin = step_show(step, events->odin, n * sizeof(Odin));
  if (!uploader->wanted) return;
  step->launch.faults = step_take_zeroed(step, n * sizeof(BankFaults));
  const bool as_they_are = backend->host_memory && !events->n_in_blocks;
  const uint8_t *reached =
      backend->host_memory ? NULL : backend->reach(backend, events->memory, on_trial);
  for (int kind = 0; kind < RAW_KINDS; kind++)
    if (uploader->wanted >> kind & 1)
      raw[kind] =
          as_they_are ? events->raw[kind] : send_banks(uploader, step, events, kind, reached);
}
