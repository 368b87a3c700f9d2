#include "host/io/record.h"

#include "device/portable/compiler.h"

enum { MAX_COMPRESSION_LEVEL = 9 };
static const uint8_t HEADER_SIZE_OF_VERSION[] = {40, 48, SHORTEST_HEADER_SIZE, 48};

bool record_sizes_agree(const uint8_t *bytes) {
  const uint32_t size = load_u32(bytes);
  return size != 0 && size == load_u32(bytes + 4) && size == load_u32(bytes + 8);
}

bool record_parse(const uint8_t *bytes, Record *record, Error *error) {
  RecordHeader header;
  memcpy(&header, bytes, SHORTEST_HEADER_SIZE);
  if (!record_sizes_agree(bytes))
    return FAIL(error, "no record header here: its three sizes are %u, %u and %u", header.size[0],
                header.size[1], header.size[2]);
  const unsigned version = header.layout >> 4, level = header.compression & 0xF;
  if (version >= COUNT_OF(HEADER_SIZE_OF_VERSION))
    return FAIL(error, "unknown header version %u", version);
  if (level > MAX_COMPRESSION_LEVEL) return FAIL(error, "unknown compression level %u", level);
  const unsigned body_type = version < 2 ? BODY_BANKS : header.body_type;
  if (body_type != BODY_BANKS && body_type != BODY_PACKET)
    return FAIL(error, "unknown body type %u", body_type);
  *record = (Record){.size = header.size[0],
                     .header_size = HEADER_SIZE_OF_VERSION[version],
                     .checksum = header.checksum,
                     .compressed = level != 0,
                     .holds_packet = body_type == BODY_PACKET};
  if (record->size < record->header_size)
    return FAIL(error, "a record of %u bytes is shorter than its header", record->size);
  if (!record->holds_packet && record->size > MAX_EVENT_SIZE)
    return FAIL(error, "a record of %u bytes is above the limit of %zu", record->size,
                MAX_EVENT_SIZE);
  return true;
}

bool record_starts_here(const uint8_t *bytes) {
  const unsigned layout = bytes[offsetof(RecordHeader, layout)];
  const unsigned version = layout >> 4, sub_header_words = layout & 0xF;
  Record record;
  Error ignored;
  return version < COUNT_OF(HEADER_SIZE_OF_VERSION) &&
         HEADER_SIZE_OF_VERSION[version] == SHORTEST_HEADER_SIZE + 4 * sub_header_words &&
         record_parse(bytes, &record, &ignored);
}

uint32_t record_run(const uint8_t *bytes, const Record *record) {
  if (record->header_size != sizeof(RecordHeader)) return 0;
  return load_u32(bytes + offsetof(RecordHeader, run));
}

ChecksumJob record_checksum_job(const uint8_t *bytes, size_t size) {
  const size_t start = offsetof(RecordHeader, compression);
  return (ChecksumJob){.bytes = bytes + start, .size = size - start};
}

bool record_check_checksum(const Record *record, uint32_t computed, Error *error) {
  if (computed == record->checksum) return true;
  return FAIL(error, "wrong checksum: the header has 0x%08X, the bytes give 0x%08X",
              record->checksum, computed);
}
