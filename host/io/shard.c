#include "host/io/shard.h"

#include "host/io/odin.h"
#include "host/io/packet.h"
#include "host/io/record.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

static bool parse(const char *text, Shard *shard, Error *error) {
  char *slash, *end = NULL;
  const unsigned long index = strtoul(text, &slash, 10);
  const unsigned long count = *slash == '/' ? strtoul(slash + 1, &end, 10) : 0;
  if (!isdigit((unsigned char)*text) || !end || !isdigit((unsigned char)slash[1]) || *end)
    return FAIL(error, "expected I/N, two whole numbers such as 0/100");
  if (count < 1 || count > MAX_SHARDS) return FAIL(error, "N must be from 1 to %d", MAX_SHARDS);
  if (index >= count)
    return FAIL(error, "shards count from 0, so the last is %lu/%lu", count - 1, count);
  *shard = (Shard){.index = (uint32_t)index, .count = (uint32_t)count};
  return true;
}

static Cut cut_before(uint64_t index, uint64_t count, uint64_t size) {
  if (index == count) return WHOLE_INPUT.end;
  const uint64_t byte = size / count * index + size % count * index / count;
  return (Cut){byte, .passed = byte == 0};
}

bool shard_open(Shard *shard, const char *text, const FileList *list, Error *error) {
  if (!parse(text, shard, error)) return false;
  for (const ListedFile *file = list->files; file < list->files + list->count; file++)
    if (listed_file_is_stream(file))
      return FAIL(error, "%s can only be read from its start: save it as a file first",
                  listed_file_name(file));
  const uint64_t size = (uint64_t)file_list_size(list);
  shard->start = cut_before(shard->index, shard->count, size);
  shard->end = cut_before(shard->index + 1, shard->count, size);
  return true;
}

/* All of a file lies within the size that it was listed with, even if it has grown since. */
static uint64_t place_of(const Shard *shard, uint64_t position) {
  const uint64_t last = shard->file_size ? shard->file_size - 1 : 0;
  return shard->file_start + (position < last ? position : last);
}

bool shard_enter_file(Shard *shard, const ListedFile *file) {
  shard->file_start += shard->file_size;
  shard->file_size = listed_file_size(file);
  return place_of(shard, UINT64_MAX) >= shard->start.byte && shard->file_start < shard->end.byte;
}

/* The size that a sound header at this position declares; 0 if there is none. */
static size_t declared_size(int descriptor, uint64_t position) {
  uint8_t header[SHORTEST_HEADER_SIZE];
  if (pread(descriptor, header, sizeof header, (off_t)position) != sizeof header) return 0;
  if (record_sizes_agree(header)) return record_starts_here(header) ? load_u32(header) : 0;
  const size_t size = packet_declared_size(header);
  if (!size || size > MAX_PACKET_SIZE) return 0;
  uint8_t *probe = allocate(packet_probe_size(header), 1);
  const ssize_t got = pread(descriptor, probe, packet_probe_size(header), (off_t)position);
  const bool sound = got > 0 && packet_starts_here(probe, (size_t)got);
  free(probe);
  return sound ? size : 0;
}

/* A search for a header from the cut could end at a copy of one in some bank. So the headers are
 * followed from the start of the file. frame_next() also goes from a sound header to a sound one
 * behind its frame, and all other cases are left to it. */
void shard_approach(const Shard *shard, Window *window) {
  if (place_of(shard, window->position) >= shard->start.byte || window->descriptor < 0) return;
  uint64_t position = window->position;
  for (size_t size = declared_size(window->descriptor, position), next;
       size && shard->file_start + position + size <= shard->start.byte &&
       (next = declared_size(window->descriptor, position + size));
       size = next)
    position += size;
  window_jump(window, position - window->position);
}

bool shard_has_fault(const Shard *shard, uint64_t position) {
  const uint64_t place = place_of(shard, position);
  return place >= shard->start.byte && place < shard->end.byte;
}

static bool is_due(const Cut *cut, uint64_t place) { return !cut->passed && place >= cut->byte; }

bool shard_needs_odin(const Shard *shard, uint64_t position) {
  const uint64_t place = place_of(shard, position);
  return is_due(&shard->start, place) || is_due(&shard->end, place);
}

/* An event without a sound ODIN bank may be in a train, and is counted with the run before it. */
static bool is_beyond(const Cut *cut, uint64_t place, const Odin *odin) {
  const bool may_lead = odin->valid && !odin_continues_train(odin);
  return cut->passed || (is_due(cut, place) && (may_lead || cut->held == MAX_TRAIN_LENGTH));
}

ShardSide shard_side(const Shard *shard, uint64_t position, const Odin *odin) {
  const uint64_t place = place_of(shard, position);
  if (is_beyond(&shard->end, place, odin)) return AFTER_SHARD;
  return is_beyond(&shard->start, place, odin) ? IN_SHARD : BEFORE_SHARD;
}

static void pass(Cut *cut, uint64_t place, const Odin *odin) {
  cut->passed = is_beyond(cut, place, odin);
  cut->held += is_due(cut, place);
}

void shard_pass(Shard *shard, uint64_t position, const Odin *odin) {
  pass(&shard->start, place_of(shard, position), odin);
  pass(&shard->end, place_of(shard, position), odin);
}
