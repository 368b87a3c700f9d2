/* A batch is either MDF records, left in the memory that they were read into, or consecutive events
 * of one packet. To keep runs apart and trains whole, the reader looks at each event's ODIN bank
 * before it takes the event. */
#include "host/io/reader.h"

#include "host/io/batch_layout.h"
#include "host/io/compression.h"
#include "host/io/file_list.h"
#include "host/io/framing.h"
#include "host/io/odin.h"

#include <stdlib.h>

/* A batch is full at any of these, so that its memory is bounded whatever the input. */
enum { MAX_BATCH_BYTES = 1 << 30, MAX_BATCH_FRAGMENTS = 1 << 25, MAX_BATCH_DAMAGE = 1000 };

struct Reader {
  FileList list;
  size_t next_file;
  int64_t total_size;
  uint64_t finished_size; /* of the files before the current one */
  char *name;             /* of the current file */
  Window window;
  ReaderCounts counts;
  FileCounts *file_counts; /* NULL if it reads memory */
  Shard shard;
  bool minds_tck;

  /* The packet that is being cut into batches. */
  Packet *packet;
  uint64_t packet_position;
  size_t packet_size;
  uint32_t next_event;
  uint32_t odin_block, odin_offset; /* of ODIN's fragment of the next event */
  Buffer block_offsets;             /* uint32_t: of each block's fragment of the next batch */
  Buffer spare;                     /* the memory of a packet that is done with */
  Batch *piece;                     /* for a train that spans packets */

  Buffer scratch;
};

/* The batch that is being filled. */
typedef struct {
  Batch *batch;
  Shard *shard;
  uint32_t max_events, n_events;
  uint32_t n_overflow; /* events taken after it was full */
  size_t n_bytes, n_fragments;
} Filling;

static bool is_full(const Filling *filling) {
  return filling->n_events >= filling->max_events || filling->n_bytes >= MAX_BATCH_BYTES ||
         filling->n_fragments >= MAX_BATCH_FRAGMENTS;
}

/* Counts an event in, if it belongs to the batch. One without a run number goes with any run. */
static bool admit(Filling *filling, uint64_t position, const Odin *odin) {
  Batch *batch = filling->batch;
  if (shard_side(filling->shard, position, odin) != IN_SHARD) return false;
  const bool has_run = odin->valid || odin->run;
  if (has_run && batch->has_run && odin->run != batch->run) return false;
  if (odin->valid && batch->has_tck && odin->requested_tck != batch->tck &&
      !odin_continues_train(odin))
    return false;
  if (is_full(filling)) {
    if (!odin_continues_train(odin) || filling->n_overflow == MAX_TRAIN_LENGTH) return false;
    filling->n_overflow++;
  }
  if (has_run) batch->run = odin->run;
  batch->has_run |= has_run;
  if (odin->valid && !batch->has_tck) batch->tck = odin->requested_tck;
  batch->has_tck |= odin->valid;
  filling->n_events++;
  shard_pass(filling->shard, position, odin);
  return true;
}

static void set_name(Reader *reader, const char *name) {
  free(reader->name);
  reader->name = copy_string(name);
}

static void add_damage(Reader *reader, Batch *batch, uint64_t position, const Error *error) {
  if (shard_has_fault(&reader->shard, position))
    batch_add_damage(batch, batch_origin(batch, reader->name, position), error->message);
}

static bool open_next_file(Reader *reader, Batch *batch) {
  if (reader->next_file == reader->list.count) return false;
  const ListedFile *file = &reader->list.files[reader->next_file++];
  reader->finished_size += reader->window.position;
  reader->window.position = 0;
  if (!shard_enter_file(&reader->shard, file) &&
      reader->shard.file_start < reader->shard.start.byte) {
    reader->finished_size += reader->shard.file_size;
    return true;
  }
  set_name(reader, listed_file_name(file));
  Error error;
  const int descriptor = listed_file_open(file, &error);
  if (descriptor < 0)
    add_damage(reader, batch, 0, &error);
  else
    window_open(&reader->window, descriptor);
  return true;
}

/* The next record or packet, in whichever file. Damage on the way goes to the batch. */
static Frame next_frame(Reader *reader, Batch *batch) {
  while (batch_damage_count(batch) < MAX_BATCH_DAMAGE) {
    shard_approach(&reader->shard, &reader->window);
    const uint64_t position = reader->window.position;
    Error error;
    const Frame frame = frame_next(&reader->window, &error);
    if (frame.kind == FRAME_DAMAGE)
      add_damage(reader, batch, position, &error);
    else if (frame.kind != FRAME_END || !open_next_file(reader, batch))
      return frame;
  }
  return (Frame){.kind = FRAME_END};
}

static bool is_packet(const Frame *frame) {
  return frame->kind == FRAME_PACKET || (frame->kind == FRAME_RECORD && frame->record.holds_packet);
}

static Odin find_odin(const uint8_t *body, size_t size) {
  size_t offset = 0;
  for (Bank bank; bank_next(body, size, &offset, &bank);)
    if (bank.type == BANK_ODIN) return odin_decode(&bank);
  return (Odin){0};
}

/* Decompressing is left to the streams where possible, so a compressed record goes by the run in
 * its header. Its ODIN bank is needed only for the TCK, or where a train could be cut. */
static Odin peek_at_record(Reader *reader, const Record *record, bool needs_odin) {
  const uint8_t *bytes = window_here(&reader->window), *body = bytes + record->header_size;
  const size_t size = record->size - record->header_size;
  if (!record->compressed) return find_odin(body, size);
  const uint32_t run = record_run(bytes, record);
  if (run && !needs_odin && !shard_needs_odin(&reader->shard, reader->window.position))
    return (Odin){.run = run};
  Error ignored; /* batch_unpack() meets it again */
  reader->scratch.size = 0;
  if (!decompress(body, size, MAX_EVENT_SIZE, &reader->scratch, &ignored)) return (Odin){0};
  Odin odin = find_odin(reader->scratch.data, reader->scratch.size);
  if (run) odin.run = run;
  return odin;
}

static void count_record(Reader *reader, const Record *record) {
  reader->counts.records++;
  reader->counts.compressed_records += record->compressed;
  reader->counts.checksummed_records += record->checksum != 0;
  if (!reader->file_counts) return;
  reader->file_counts[reader->next_file - 1].records++;
  reader->file_counts[reader->next_file - 1].checksum_sum += record->checksum;
}

static void take_records(Reader *reader, Filling *filling, Frame frame) {
  Batch *batch = filling->batch;
  Window *window = &reader->window;
  for (; frame.kind == FRAME_RECORD && !is_packet(&frame); frame = next_frame(reader, batch)) {
    const Record *record = &frame.record;
    const Odin odin =
        peek_at_record(reader, record, reader->minds_tck || !batch->has_tck || is_full(filling));
    if (!admit(filling, window->position, &odin)) break;
    count_record(reader, record);
    filling->n_bytes += record->size;
    if (record->compressed)
      filling->n_bytes += decompressed_size(window_here(window) + record->header_size,
                                            record->size - record->header_size);
    Event stored = {.size = record->size,
                    .origin = batch_origin(batch, reader->name, window->position)};
    stored.offset = window_keep(window, record->size);
    buffer_append(&batch->events, &stored, sizeof stored);
  }
  batch->bytes = window_hand_over(window, &batch->stored);
  batch->unpacked = false;
}

/* Opens the packet at the cursor and steps over it. The packet takes over the memory. */
static Packet *take_packet(Reader *reader, const Frame *frame, Error *error) {
  Window *window = &reader->window;
  const Record *record = &frame->record; /* all zero for a production packet */
  Buffer *memory = &reader->spare;
  window_keep(window, frame->size);
  const uint8_t *bytes = window_hand_over(window, memory), *body = bytes + record->header_size;
  size_t size = frame->size - record->header_size;
  if (record->checksum) {
    const ChecksumJob job = record_checksum_job(bytes, record->size);
    if (!record_check_checksum(record, checksum_of(job.bytes, job.size), error)) return NULL;
  }
  if (record->compressed) {
    memory = &reader->scratch;
    memory->size = 0;
    if (!decompress(body, size, MAX_BATCH_BYTES, memory, error)) return NULL;
    body = memory->data;
    size = memory->size;
  }
  const PacketLayout layout = frame->kind == FRAME_PACKET ? PACKET_PRODUCTION : PACKET_PROTOTYPE;
  Packet *packet = packet_open(body, size, layout, error);
  if (!packet) return NULL;
  packet->storage = *memory;
  *memory = (Buffer){0};
  return packet;
}

static bool has_packet_events(const Reader *reader) {
  return reader->packet && reader->next_event < reader->packet->n_events;
}

static uint32_t find_odin_block(const Packet *packet) {
  for (uint32_t b = 0; b < packet->n_blocks; b++) {
    const PacketBlock *block = &packet->blocks[b];
    if (block->source >> SUBSYSTEM_SHIFT == 0 &&
        memchr(packet->bytes + block->types, BANK_ODIN, packet->n_events))
      return b;
  }
  return 0;
}

static void begin_packet(Reader *reader, Batch *batch, const Frame *frame) {
  packet_release(reader->packet, &reader->spare);
  reader->packet_position = reader->window.position;
  reader->packet_size = frame->size;
  reader->next_event = 0;
  Error error;
  const Packet *packet = reader->packet = take_packet(reader, frame, &error);
  if (!packet) {
    add_damage(reader, batch, reader->packet_position, &error);
    return;
  }
  reader->counts.packets++;
  reader->block_offsets.size = 0;
  for (uint32_t b = 0; b < packet->n_blocks; b++)
    buffer_append(&reader->block_offsets, &packet->blocks[b].fragments, sizeof(uint32_t));
  reader->odin_block = find_odin_block(packet);
  reader->odin_offset = packet->blocks[reader->odin_block].fragments;
}

/* Moves on to a packet with events left. If there is none next, `frame` is what comes instead. */
static bool reach_packet_events(Reader *reader, Batch *batch, Frame *frame) {
  while (!has_packet_events(reader)) {
    *frame = next_frame(reader, batch);
    if (!is_packet(frame)) return false;
    begin_packet(reader, batch, frame);
  }
  return true;
}

static RawBank next_odin_fragment(const Reader *reader) {
  return packet_fragment(reader->packet, &reader->packet->blocks[reader->odin_block],
                         reader->next_event, reader->odin_offset);
}

static Odin peek_at_packet(const Reader *reader) {
  const RawBank fragment = next_odin_fragment(reader);
  const Bank bank = bank_at(reader->packet->bytes, &fragment);
  return bank.type == BANK_ODIN ? odin_decode(&bank) : (Odin){0};
}

/* The events of a packet are taken to lie evenly over its bytes. */
static uint64_t position_in_packet(const Reader *reader) {
  return reader->packet_position +
         (uint64_t)reader->packet_size * reader->next_event / reader->packet->n_events;
}

static void step_in_packet(Reader *reader) {
  reader->odin_offset +=
      packet_padded(&reader->packet->blocks[reader->odin_block], next_odin_fragment(reader).size);
  reader->next_event++;
}

/* Moves the start of the next batch, from event `first` to the next event. */
static void advance_blocks(Reader *reader, uint32_t first) {
  const Packet *packet = reader->packet;
  uint32_t *offsets = (uint32_t *)reader->block_offsets.data;
  for (uint32_t b = 0; b < packet->n_blocks; b++)
    offsets[b] += packet_span(packet, &packet->blocks[b], first, reader->next_event - first);
}

/* Gives the packet's next events to the empty batch `to`, as far as `filling` admits them. */
static void take_packet_events(Reader *reader, Filling *filling, Batch *to) {
  Packet *packet = reader->packet;
  const uint32_t first = reader->next_event;
  for (; has_packet_events(reader); step_in_packet(reader)) {
    const Odin odin = peek_at_packet(reader);
    if (!admit(filling, position_in_packet(reader), &odin)) break;
    filling->n_fragments += packet->n_blocks;
    Event event = {.origin = batch_origin(to, reader->name, reader->packet_position)};
    event.origin.event_in_packet = reader->next_event;
    buffer_append(&to->events, &event, sizeof event);
  }
  if (reader->next_event == first) return;
  to->packet = packet_share(packet);
  to->bytes = packet->bytes;
  to->unpacked = false;
  to->block_offsets.size = 0;
  buffer_append(&to->block_offsets, reader->block_offsets.data, reader->block_offsets.size);
  advance_blocks(reader, first);
}

/* Copies a batch's events out of their packet, so that others can be added. */
static void detach_from_packet(Batch *batch) {
  if (!batch->packet) return;
  batch_unpack(batch);
  for (uint32_t i = 0; i < batch_size(batch); i++) {
    Event *event = &batch_events(batch)[i];
    event->offset = batch->expanded.size;
    batch_append_banks(batch, i, &batch->expanded);
    event->size = batch->expanded.size - event->offset;
  }
  packet_release(batch->packet, NULL);
  batch->packet = NULL;
}

/* A batch ends with its packet, unless a train goes on in the next. Only then are fragments copied.
 */
static void finish_train(Reader *reader, Filling *filling) {
  filling->max_events = 0;
  Frame frame;
  while (!has_packet_events(reader) && reach_packet_events(reader, filling->batch, &frame)) {
    take_packet_events(reader, filling, reader->piece);
    batch_unpack(reader->piece);
    for (uint32_t event = 0; event < batch_size(reader->piece); event++) {
      detach_from_packet(filling->batch);
      batch_copy_event(filling->batch, reader->piece, event);
    }
    batch_clear(reader->piece);
  }
}

/* Steps over the next event if it belongs to an earlier shard. */
static bool skip_event(Reader *reader, Batch *batch) {
  Frame frame = {.kind = FRAME_END};
  const bool in_packet = reach_packet_events(reader, batch, &frame);
  if (!in_packet && frame.kind != FRAME_RECORD) return false;
  const uint64_t position = in_packet ? position_in_packet(reader) : reader->window.position;
  const Odin odin =
      in_packet ? peek_at_packet(reader) : peek_at_record(reader, &frame.record, false);
  if (shard_side(&reader->shard, position, &odin) != BEFORE_SHARD) return false;
  shard_pass(&reader->shard, position, &odin);
  if (in_packet) {
    step_in_packet(reader);
    advance_blocks(reader, reader->next_event - 1);
  } else {
    window_skip(&reader->window, frame.size);
  }
  return true;
}

bool reader_next(Reader *reader, Batch *batch, uint32_t max_events) {
  packet_release(batch->packet, &reader->spare);
  batch->packet = NULL;
  batch_clear(batch);
  if (max_events == 0) return false;
  while (!reader->shard.start.passed && skip_event(reader, batch)) continue;
  Filling filling = {.batch = batch, .shard = &reader->shard, .max_events = max_events};
  Frame frame = {.kind = FRAME_END};
  if (reach_packet_events(reader, batch, &frame)) {
    take_packet_events(reader, &filling, batch);
    finish_train(reader, &filling);
  } else if (frame.kind == FRAME_RECORD) {
    take_records(reader, &filling, frame);
  }
  return batch_size(batch) > 0 || batch_damage_count(batch) > 0;
}

static Reader *create_reader(Window window, int64_t total_size) {
  Reader *reader = allocate(1, sizeof *reader);
  *reader = (Reader){
      .window = window, .total_size = total_size, .shard = WHOLE_INPUT, .piece = batch_create()};
  return reader;
}

Reader *reader_open(const char *const *paths, size_t n_paths, Error *error) {
  FileList list;
  if (!file_list_expand(&list, paths, n_paths, error)) return NULL;
  Reader *reader = create_reader(window_create(), file_list_size(&list));
  reader->list = list;
  reader->file_counts = allocate(list.count, sizeof(FileCounts));
  return reader;
}

Reader *reader_open_memory(const uint8_t *bytes, size_t size, const char *name) {
  Reader *reader = create_reader(window_borrow(bytes, size), (int64_t)size);
  set_name(reader, name);
  return reader;
}

bool reader_choose_shard(Reader *reader, const char *text, Error *error) {
  return shard_open(&reader->shard, text, &reader->list, error);
}

void reader_mind_tck(Reader *reader) { reader->minds_tck = true; }

const Shard *reader_shard(const Reader *reader) { return &reader->shard; }

const FileList *reader_files(const Reader *reader) { return &reader->list; }

double reader_progress(const Reader *reader) {
  if (reader->total_size < 0) return -1;
  const uint64_t position =
      has_packet_events(reader) ? position_in_packet(reader) : reader->window.position;
  const double done = (double)(reader->finished_size + position) - (double)reader->shard.start.byte,
               size = (double)reader->total_size / reader->shard.count;
  return done >= size ? 1 : done > 0 ? done / size : 0;
}

ReaderCounts reader_counts(const Reader *reader) { return reader->counts; }

FileCounts reader_file_counts(const Reader *reader, size_t index) {
  return reader->file_counts[index];
}

void reader_close(Reader *reader) {
  if (!reader) return;
  file_list_free(&reader->list);
  window_free(&reader->window);
  packet_release(reader->packet, NULL);
  batch_destroy(reader->piece);
  buffer_free(&reader->block_offsets);
  buffer_free(&reader->spare);
  buffer_free(&reader->scratch);
  free(reader->file_counts);
  free(reader->name);
  free(reader);
}
