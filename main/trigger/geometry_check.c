#include "main/trigger/geometry_check.h"

#include "host/io/index.h"
#include "main/trigger/tally.h"

/* Of one kind in one event, spread evenly. */
enum { PROBED_BANKS = 32 };

void geometry_check_note(GeometryCheck *check, uint32_t position, uint32_t flags) {
  if (check->n_events == CHECKED_EVENTS) return;
  check->positions[check->n_events] = position;
  check->impossible[check->n_events++] = flags / FLAG_BAD_BANK_KIND;
}

static void count_impossible(const Results *results, void *count) {
  for (uint32_t e = 0; e < results->n_events; e++)
    *(uint32_t *)count += (results->flags[e] & FLAG_BAD_BANK) != 0;
}

typedef struct {
  uint32_t probed, impossible;
} Probe;

/* Makes an event of each of some banks of the one indexed event, and sees how many are flagged. */
static bool probe_kind(const BankIndex *index, RawKind kind, Stream *stream, StreamCounts *counts,
                       Probe *probe, Error *error) {
  const RawBanks *all = &index->raw[kind];
  const uint32_t n_banks = all->first[1], n_probed = (uint32_t)min_int((int)n_banks, PROBED_BANKS);
  Odin odin[PROBED_BANKS];
  RawBank banks[PROBED_BANKS];
  uint32_t first[PROBED_BANKS + 1] = {0};
  const uint32_t zeros[PROBED_BANKS + 1] = {0};
  for (uint32_t i = 0; i < n_probed; i++) {
    odin[i] = index->odin[0];
    banks[i] = all->banks[(size_t)i * n_banks / n_probed];
    first[i + 1] = i + 1;
  }
  Events events = {.n_events = n_probed, .odin = odin, .flags = zeros};
  for (RawKind k = 0; k < RAW_KINDS; k++)
    events.raw[k] = (RawBanks){all->bytes, banks, k == kind ? first : zeros};
  *probe = (Probe){.probed = n_probed};
  return !n_probed ||
         stream_run_events(stream, &events, count_impossible, &probe->impossible, counts, error);
}

static bool are_too_many(Probe probe, bool unlikely_geometry) {
  return 2 * probe.impossible > probe.probed ||
         (unlikely_geometry && probe.impossible > 1 && 10 * probe.impossible > probe.probed);
}

bool geometry_check_probe(GeometryCheck *check, Batch *batch, Stream *stream,
                          const Sequence *sequence, bool unlikely_geometry, Error *error) {
  uint32_t kinds = check->n_events ? check->impossible[0] : 0;
  if (!kinds) return true;
  BankIndex index = {0};
  Tally ignored = tally_create(sequence);
  bool ok = true;
  for (uint32_t e = 0; ok && e < check->n_events; e++) {
    kinds &= check->impossible[e];
    batch_index(batch, check->positions[e], 1, kinds, &index);
    for (RawKind kind = 0; ok && kind < RAW_KINDS; kind++) {
      Probe probe;
      ok = probe_kind(&index, kind, stream, &ignored.stream, &probe, error);
      if (!are_too_many(probe, unlikely_geometry)) kinds &= ~(1u << kind);
    }
    check->impossible[e] = kinds;
  }
  tally_free(&ignored);
  bank_index_free(&index);
  return ok;
}

bool geometry_check_add(GeometryCheck *input, const GeometryCheck *job, const char *folder,
                        Error *error) {
  for (uint32_t e = 0; e < job->n_events && input->n_events < CHECKED_EVENTS; e++)
    input->impossible[input->n_events++] = job->impossible[e];
  uint32_t kinds = UINT32_MAX;
  for (uint32_t e = 0; e < CHECKED_EVENTS; e++) kinds &= input->impossible[e];
  if (!kinds) return true;
  return FAIL(error,
              "the geometry is wrong: in each of the first %d events, many %s banks are impossible "
              "for %s. Give the blobs of the detector that made them as --geometry DIR",
              CHECKED_EVENTS, raw_kind_name((RawKind)__builtin_ctz(kinds)),
              folder ? folder : "the built-in detector");
}
