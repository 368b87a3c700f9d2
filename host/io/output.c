#include "host/io/output.h"

#include "host/io/record.h"

enum { HLT1_TASK = 1, DECISIONS_VERSION = 3 };
enum { EXPANSION_HINT_SHIFT = 4, MAX_EXPANSION_HINT = 15 };

/* HltDecReports: these words, then a report for each line. */
typedef struct {
  DecisionKeys keys;
  uint32_t task;
} DecisionsHeader;

enum {
  REPORT_ACCEPTED = 1,
  REPORT_INCOMPLETE = 2, /* the first of the error bits */
  REPORT_CANDIDATES_SHIFT = 4,
  REPORT_MAX_CANDIDATES = 15,
  REPORT_STAGE = 1 << 8,
  REPORT_ID_SHIFT = 16, /* the line's number, from 1 */
};

size_t record_begin(Buffer *out, const Odin *odin, const uint32_t routing_bits[3]) {
  RecordHeader header = {.layout = LAYOUT_VERSION_3,
                         .body_type = BODY_BANKS,
                         .trigger_mask = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX},
                         .run = odin->run,
                         .orbit = odin->orbit,
                         .bunch = odin->bunch};
  if (routing_bits) memcpy(header.trigger_mask, routing_bits, ROUTING_WORDS * sizeof(uint32_t));
  buffer_append(out, &header, sizeof header);
  return out->size - sizeof header;
}

void record_add_decisions(Buffer *out, DecisionKeys keys, const uint8_t *candidates,
                          const uint8_t *incomplete, uint32_t n_lines) {
  const DecisionsHeader header = {keys, HLT1_TASK};
  bank_append_header(out, &(Bank){.size = sizeof header + n_lines * sizeof(uint32_t),
                                  .source = HLT1_SOURCE,
                                  .type = BANK_DECISIONS,
                                  .version = DECISIONS_VERSION});
  buffer_append(out, &header, sizeof header);
  uint8_t *reports = buffer_extend(out, n_lines * sizeof(uint32_t));
  for (uint32_t line = 0; line < n_lines; line++) {
    const uint32_t count = min_int(candidates[line], REPORT_MAX_CANDIDATES);
    const uint32_t report = (line + 1) << REPORT_ID_SHIFT | REPORT_STAGE |
                            count << REPORT_CANDIDATES_SHIFT | (count ? REPORT_ACCEPTED : 0) |
                            (incomplete[line] ? REPORT_INCOMPLETE : 0);
    memcpy(reports + line * sizeof report, &report, sizeof report);
  }
}

void record_add_routing_bits(Buffer *out, const uint32_t routing_bits[3]) {
  bank_append(out, &(Bank){.payload = (const uint8_t *)routing_bits,
                           .size = ROUTING_WORDS * sizeof(uint32_t),
                           .source = HLT1_SOURCE,
                           .type = BANK_ROUTING_BITS});
}

void record_finish(Buffer *out, size_t record) {
  const uint32_t size = out->size - record, sizes[] = {size, size, size};
  memcpy(out->data + record, sizes, sizeof sizes);
}

void records_add_checksums(Buffer *out) {
  ChecksumJob jobs[256];
  for (size_t offset = 0; offset < out->size;) {
    size_t count = 0;
    for (size_t at = offset; at < out->size && count < COUNT_OF(jobs);
         at += load_u32(out->data + at))
      jobs[count++] = record_checksum_job(out->data + at, load_u32(out->data + at));
    checksums_of(jobs, count);
    for (size_t i = 0; i < count; i++, offset += load_u32(out->data + offset))
      memcpy(out->data + offset + offsetof(RecordHeader, checksum), &jobs[i].result,
             sizeof jobs[i].result);
  }
}

/* LHCb's reader reserves (hint + 2) times the stored size, so a body that shrinks by more than the
 * hint can say stays as it is, like one that does not shrink. */
static void compress_record(const uint8_t *record, const Codec *codec, Buffer *out) {
  const size_t start = out->size, size = load_u32(record) - sizeof(RecordHeader);
  buffer_append(out, record, sizeof(RecordHeader));
  const size_t stored = compress_block(codec, record + sizeof(RecordHeader), size, out);
  if (stored && stored < size && size / stored - 1 <= MAX_EXPANSION_HINT) {
    out->size += stored;
    out->data[start + offsetof(RecordHeader, compression)] =
        (uint8_t)((size / stored - 1) << EXPANSION_HINT_SHIFT | COMPRESSION_LEVEL);
    record_finish(out, start);
  } else {
    buffer_append(out, record + sizeof(RecordHeader), size);
  }
}

void records_compress(const Buffer *records, const Codec *codec, Buffer *out) {
  for (size_t at = 0; at < records->size; at += load_u32(records->data + at))
    compress_record(records->data + at, codec, out);
}

bool decisions_open(const Bank *bank, Decisions *decisions) {
  DecisionsHeader header;
  if (bank->type != BANK_DECISIONS || bank->version != DECISIONS_VERSION || !is_hlt1_report(bank) ||
      bank->size < sizeof header)
    return false;
  memcpy(&header, bank->payload, sizeof header);
  *decisions = (Decisions){.keys = header.keys,
                           .n_lines = (bank->size - sizeof header) / sizeof(uint32_t),
                           .reports = bank->payload + sizeof header};
  return true;
}

bool decisions_accepted(const Decisions *decisions, uint32_t report, uint32_t *line) {
  const uint32_t word = load_u32(decisions->reports + report * sizeof word);
  *line = (uint16_t)((word >> REPORT_ID_SHIFT) - 1);
  return word & REPORT_ACCEPTED;
}

bool decisions_incomplete(const Decisions *decisions, uint32_t report) {
  return load_u32(decisions->reports + report * sizeof(uint32_t)) & REPORT_INCOMPLETE;
}
