/* A report's source ID has its stage (1 for HLT1, 2 for HLT2) and its piece:
 *
 *                 bits 11-15         stage   piece   HLT1     HLT2
 *   Run 3         31, at first 0     8-10    0-7     0xF900   0xFA00
 *   Run 2         anything else      13-15   0-12    0x2000   0x4000
 *
 * Stage 0 is that of writers that name none. LHCb's decoders take it for HLT1. */
#include "host/io/reports.h"

enum { HLT1_STAGE = 1, STAGE_MASK = 7 };
enum { RUN3_STAGE_SHIFT = 8, RUN2_STAGE_SHIFT = 13 };
enum { BANK_VERTEX_REPORTS = 55, BANK_TRACK_REPORTS = 71 }; /* which Rossi does not write */

static unsigned stage_shift(const Bank *bank) {
  const unsigned subsystem = bank->source >> SUBSYSTEM_SHIFT;
  return subsystem == 0 || subsystem == HLT1_SOURCE >> SUBSYSTEM_SHIFT ? RUN3_STAGE_SHIFT
                                                                       : RUN2_STAGE_SHIFT;
}

bool is_hlt1_report(const Bank *bank) {
  switch (bank->type) {
  case BANK_DECISIONS:
  case BANK_ROUTING_BITS:
  case BANK_SELECTIONS:
  case BANK_VERTEX_REPORTS:
  case BANK_LUMINOSITY:
  case BANK_TRACK_REPORTS: return (bank->source >> stage_shift(bank) & STAGE_MASK) <= HLT1_STAGE;
  default: return false;
  }
}

uint32_t report_piece(const Bank *bank) { return bank->source & ((1U << stage_shift(bank)) - 1); }

void drop_hlt1_reports(Buffer *out, size_t start) {
  size_t kept = start, next = start;
  for (Bank bank; bank_next(out->data, out->size, &next, &bank); start = next) {
    if (is_hlt1_report(&bank)) continue;
    if (kept != start) memmove(out->data + kept, out->data + start, next - start);
    kept += next - start;
  }
  out->size = kept;
}
