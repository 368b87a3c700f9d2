#include "test/fuzz/raw.h"

#include "base/text.h"
#include "host/io/file_list.h"
#include "host/io/framing.h"
#include "host/io/odin.h"
#include "host/io/output.h"
#include "host/io/packet.h"
#include "host/io/reader.h"
#include "host/io/repack.h"

#include <stdlib.h>

enum { ALL_KINDS = (1 << RAW_KINDS) - 1, LARGE_BATCH = 1000, PLACE_SIZE = 100 };

typedef struct {
  uint32_t events, faults;
} Mentions;

typedef struct {
  Contents contents;
  Mentions *mentions; /* of each byte of the input; may be NULL */
  size_t size;
  BankIndex index;
  uint32_t event, n_banks[RAW_KINDS];
} Reading;

static void mix(uint64_t *hash, uint64_t value) { *hash = (*hash ^ value) * 0x100000001B3; }

static bool check_bank(const Bank *bank, void *context) {
  Reading *reading = context;
  if (bank->type == 0 && bank->size == 0) return true; /* in a packet it would be a filler */
  uint64_t *hash = &reading->contents.hash;
  mix(hash, (uint64_t)bank->size << 32 | bank->source << 8 | bank->type);
  mix(hash, bank->version);
  if (bank->size) mix(hash, bank->payload[0] << 8 | bank->payload[bank->size - 1]);
  REQUIRE(*bank_type_name(bank->type));

  const unsigned role = bank_role(bank->type, bank->source);
  if (role >= RAW_KINDS) return true;
  const RawBanks *table = &reading->index.raw[role];
  const uint32_t number = table->first[reading->event] + reading->n_banks[role]++;
  REQUIRE(number < table->first[reading->event + 1]);
  const Bank listed = bank_at(table->bytes, &table->banks[number]);
  REQUIRE(listed.payload == bank->payload && listed.size == bank->size);
  REQUIRE(listed.source == bank->source && listed.type == bank->type);
  REQUIRE(listed.version == bank->version);
  return true;
}

static Mentions *mentions_of(const Reading *reading, const char *message) {
  const char *place = strstr(message, ", byte ");
  REQUIRE(place);
  const size_t byte = strtoul(place + strlen(", byte "), NULL, 10);
  REQUIRE(byte < reading->size);
  return &reading->mentions[byte];
}

static void check_event(Reading *reading, const Batch *batch) {
  const BankIndex *index = &reading->index;
  const uint32_t event = reading->event;
  memset(reading->n_banks, 0, sizeof reading->n_banks);
  REQUIRE(batch_visit_banks(batch, index->position[event], check_bank, reading));
  for (RawKind kind = 0; kind < RAW_KINDS; kind++) {
    const uint32_t *first = index->raw[kind].first;
    REQUIRE(reading->n_banks[kind] == first[event + 1] - first[event]);
    REQUIRE((index->present[event] >> kind & 1) == (reading->n_banks[kind] > 0));
  }
  REQUIRE(index->odin[event].valid == !(index->flags[event] & FLAG_BAD_ODIN));
  mix(&reading->contents.hash, index->odin[event].event_number);
  mix(&reading->contents.hash, index->flags[event]);
  reading->contents.n_events++;
  if (!reading->mentions) return;
  char place[PLACE_SIZE];
  batch_describe_event(batch, index->position[event], place, sizeof place);
  mentions_of(reading, place)->events++;
}

static void check_dropping(BankIndex *index) {
  const RawBanks *table = &index->raw[RAW_SCIFI];
  uint32_t n_others = 0;
  for (uint32_t b = 0; b < table->first[index->n_events]; b++)
    n_others += table->banks[b].source != 0;
  bank_index_drop(index, RAW_SCIFI, 0);
  REQUIRE(table->first[index->n_events] == n_others);
}

/* The index that leaves a packet's banks in their blocks must say all that the full one does. */
static void check_blocks(const BankIndex *full, Batch *batch) {
  BankIndex index = {0};
  batch_index_blocks(batch, 0, batch_size(batch), ALL_KINDS, &index);
  REQUIRE(index.n_events == full->n_events && index.unknown_banks == full->unknown_banks);
  for (uint32_t e = 0; index.has_blocks && e < index.n_events; e++) {
    REQUIRE(index.flags[e] == full->flags[e] && index.present[e] == full->present[e]);
    REQUIRE(index.odin[e].event_number == full->odin[e].event_number);
    REQUIRE(index.errors.first[e + 1] == full->errors.first[e + 1]);
    for (uint32_t b = index.errors.first[e]; b < index.errors.first[e + 1]; b++)
      REQUIRE(index.errors.banks[b].offset == full->errors.banks[b].offset);
    for (RawKind kind = 0; kind < RAW_KINDS; kind++) {
      const uint32_t *first = full->raw[kind].first + e, last = first[1] - first[0] - 1;
      REQUIRE(index.raw[kind].first[e + 1] == first[1]);
      const RawBank one = bank_index_name(&index, kind, e, last);
      const RawBank other = bank_index_name(full, kind, e, last);
      REQUIRE(one.source == other.source && one.type == other.type && one.size == other.size);
    }
  }
  bank_index_free(&index);
}

static void check_batch(Reading *reading, Batch *batch) {
  batch_unpack(batch);
  const uint32_t faults_before = batch_damage_count(batch);
  batch_index(batch, 0, batch_size(batch), ALL_KINDS, &reading->index);
  const uint32_t n_faults = batch_damage_count(batch);
  REQUIRE(reading->index.n_events + n_faults - faults_before == batch_size(batch));
  for (reading->event = 0; reading->event < reading->index.n_events; reading->event++)
    check_event(reading, batch);
  check_blocks(&reading->index, batch);
  check_dropping(&reading->index);
  reading->contents.n_faults += n_faults;
  for (uint32_t i = 0; reading->mentions && i < n_faults; i++)
    mentions_of(reading, batch_damage(batch, i))->faults++;
}

static Contents read_all(Reader *reader, uint32_t max_events, Reading reading) {
  Batch *batch = batch_create();
  while (reader_next(reader, batch, max_events)) {
    check_batch(&reading, batch);
    REQUIRE(reader_progress(reader) >= 0 && reader_progress(reader) <= 1);
  }
  bank_index_free(&reading.index);
  batch_destroy(batch);
  reader_close(reader);
  return reading.contents;
}

static void check_frame(const uint8_t *bytes, const Frame *frame, Mentions mentions) {
  if (frame->kind == FRAME_DAMAGE) {
    REQUIRE(mentions.faults == 1 && mentions.events == 0);
  } else if (frame->kind == FRAME_PACKET) {
    Error error;
    Packet *packet = packet_open(bytes, frame->size, PACKET_PRODUCTION, &error);
    REQUIRE(mentions.faults == !packet && mentions.events == (packet ? packet->n_events : 0));
    packet_release(packet, NULL);
  } else {
    REQUIRE(mentions.events + mentions.faults > 0 || frame->record.holds_packet);
  }
}

static void check_frames(const uint8_t *bytes, size_t size, const Mentions *mentions) {
  Window window = window_borrow(bytes, size);
  for (;;) {
    Error error;
    const size_t start = window.position;
    const Frame frame = frame_next(&window, &error);
    if (frame.kind == FRAME_END) break;
    check_frame(bytes + start, &frame, mentions[start]);
    window_skip(&window, frame.size);
    const bool is_other_format = start == 0 && window.end == 0;
    if (is_other_format) return;
    REQUIRE(window.position > start);
  }
  REQUIRE(window.position == size);
}

Contents contents_of(const uint8_t *bytes, size_t size) {
  return read_all(reader_open_memory(bytes, size, "input"), LARGE_BATCH, (Reading){0});
}

Contents read_and_check(const uint8_t *bytes, size_t size) {
  Mentions *mentions = allocate(size, sizeof *mentions);
  const Contents contents = read_all(reader_open_memory(bytes, size, "input"), LARGE_BATCH,
                                     (Reading){.mentions = mentions, .size = size});
  check_frames(bytes, size, mentions);
  free(mentions);

  /* A file is slower, so one size in four gets it. One of text would be a list. */
  Error error;
  Reader *reader = size / 8 % 4 || looks_like_text(bytes, size)
                       ? reader_open_memory(bytes, size, "input")
                       : reader_open((const char *[]){fuzz_file(bytes, size)}, 1, &error);
  REQUIRE(reader);
  const Contents again = read_all(reader, 1 + size / 4 % 2, (Reading){0});
  REQUIRE(memcmp(&again, &contents, sizeof contents) == 0);
  return contents;
}

void add_event(Buffer *records, Odin odin) {
  enum { ERROR_BANK = 92, UNKNOWN_BANK = 200 };
  static const uint8_t payload[40] = {1, 2, 3};
  const Bank banks[] = {{payload, 24, 0, BANK_SCIFI, 8},
                        {payload, 5, 1, BANK_SCIFI, 8},
                        {payload, 0, SUBSYSTEM_ECAL << SUBSYSTEM_SHIFT, BANK_CALO, 5},
                        {payload, 2, 3, odin.event_number % 2 ? ERROR_BANK : UNKNOWN_BANK, 0}};
  uint32_t words[ODIN_WORDS];
  const Bank odin_bank = odin_encode(&odin, 7, words);
  const size_t record = record_begin(records, &odin, NULL);
  bank_append(records, &odin_bank);
  for (size_t i = 0; i < COUNT_OF(banks); i++) bank_append(records, &banks[i]);
  record_finish(records, record);
}

void add_packet(Buffer *out, const Buffer *records) {
  Reader *reader = reader_open_memory(records->data, records->size, "seed");
  Batch *batch = batch_create();
  Repacked packet = {0};
  Error error;
  REQUIRE(reader_next(reader, batch, LARGE_BATCH) && repack_as_packet(&packet, batch, &error));
  buffer_append(out, packet.bytes, packet.size);
  repacked_free(&packet);
  batch_destroy(batch);
  reader_close(reader);
}

/* Rossi has no writer for this layout. It has two sources, whose fragments are of 40 bytes. */
void add_prototype_packet(Buffer *out, uint16_t n_events) {
  const uint32_t n_types = pad_to_word(n_events), n_sizes = pad_to_word(2 * n_events) / 2;
  const uint32_t block_size = 16 + n_types + 2 * n_sizes + n_events * ODIN_SIZE;
  const uint32_t header[] = {2 | n_events << 16, 0, 2 * block_size, 0, 1 << 16,
                             7 | 8 << 16,        0, block_size};
  const size_t record = record_begin(out, &(Odin){0}, NULL);
  out->data[record + offsetof(RecordHeader, body_type)] = BODY_PACKET;
  buffer_append(out, header, sizeof header);
  for (int block = 0; block < 2; block++) {
    buffer_append(out, (uint32_t[]){0, 0, n_events, n_events * ODIN_SIZE}, 16);
    memset(buffer_extend(out, n_types), block ? BANK_SCIFI : BANK_ODIN, n_types);
    for (uint32_t i = 0; i < n_sizes; i++) buffer_append(out, &(uint16_t){ODIN_SIZE}, 2);
    for (uint32_t event = 0; event < n_events; event++) {
      uint32_t words[ODIN_WORDS];
      odin_encode(&(Odin){.run = 1, .event_number = event}, 7, words);
      buffer_append(out, words, sizeof words);
    }
  }
  record_finish(out, record);
}

Odin train_crossing(unsigned place) {
  return (Odin){.run = 1,
                .event_number = place,
                .tae_window = 1,
                .tae_first = place == 0,
                .tae_central = place == 1};
}
