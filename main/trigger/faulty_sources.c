#include "main/trigger/faulty_sources.h"

#include "host/io/sources.h"
#include "main/alarms/evidence.h"
#include "main/cli/json.h"

#include <stdio.h>
#include <string.h>

size_t faulty_count(const FaultySources *list) { return list->entries.size / sizeof(FaultySource); }

const FaultySource *faulty_at(const FaultySources *list, size_t index) {
  return (const FaultySource *)list->entries.data + index;
}

static uint32_t key_of(const FaultySource *entry) {
  return (uint32_t)entry->kind << 24 | (uint32_t)entry->source << 8 | entry->cause;
}

static void add(FaultySources *list, FaultySource entry) {
  size_t place = 0;
  for (size_t end = faulty_count(list); place < end;) {
    const size_t middle = (place + end) / 2;
    if (key_of(faulty_at(list, middle)) < key_of(&entry))
      place = middle + 1;
    else
      end = middle;
  }
  const size_t later = faulty_count(list) - place;
  const bool is_new = !later || key_of(faulty_at(list, place)) != key_of(&entry);
  if (is_new) buffer_extend(&list->entries, sizeof entry);
  FaultySource *sum = (FaultySource *)list->entries.data + place;
  if (is_new) {
    memmove(sum + 1, sum, later * sizeof *sum);
  } else {
    entry.events += sum->events;
    entry.physics_crossings += sum->physics_crossings;
  }
  *sum = entry;
}

void faulty_add_all(FaultySources *list, const FaultySources *other) {
  for (size_t i = 0; i < faulty_count(other); i++) add(list, *faulty_at(other, i));
}

static bool is_masked_source(const Sequence *sequence, RawKind kind, uint16_t source) {
  for (size_t i = 0; i < sequence->n_masked; i++)
    if (sequence->masked[i].kind == kind &&
        sources_overlap(kind, sequence->masked[i].source, source))
      return true;
  return false;
}

static bool add_error_bank(FaultySources *list, const Sequence *sequence, const RawBank *bank) {
  const uint32_t possible = error_bank_kinds(bank->type, bank->source);
  const uint32_t read = possible & sequence_banks(sequence);
  for (RawKind kind = 0; kind < RAW_KINDS; kind++)
    if (possible >> kind & 1 && is_masked_source(sequence, kind, bank->source)) return false;
  if (!read) return false;
  const int kind = possible == ALL_RAW_KINDS ? RAW_KINDS : __builtin_ctz(read);
  add(list, (FaultySource){kind, FAULT_ERROR_BANK, bank->source, 1, 0});
  return true;
}

static void add_decoded(FaultySources *list, const BankIndex *index, RawKind kind, uint32_t event,
                        const BankFaults *faults, bool is_physics) {
  for (FaultCause cause = 0; cause < FAULT_CAUSES; cause++)
    for (int word = 0; word < FAULT_WORDS; word++)
      for (uint32_t bits = faults->banks[kind][cause][word]; bits; bits &= bits - 1) {
        const RawBank bank = bank_index_name(index, kind, event, 32 * word + __builtin_ctz(bits));
        if (!bank_is_error(bank.type))
          add(list, (FaultySource){kind, cause, bank.source, 1, is_physics});
      }
}

bool faulty_add_event(FaultySources *list, const Sequence *sequence, const BankIndex *index,
                      const Results *results, uint32_t event) {
  const uint32_t indexed = results->first + event;
  bool degraded = results->flags[event] & FLAG_BAD_BANK;
  for (RawKind kind = 0; degraded && kind < RAW_KINDS; kind++)
    add_decoded(list, index, kind, indexed, &results->faults[event],
                is_physics_crossing(&results->odin[event]));
  for (uint32_t b = index->errors.first[indexed]; b < index->errors.first[indexed + 1]; b++)
    degraded |= add_error_bank(list, sequence, &index->errors.banks[b]);
  return degraded;
}

SourceName faulty_source_name(const FaultySource *entry) {
  SourceName name;
  snprintf(name.text, sizeof name.text, "%s:%u",
           entry->kind < RAW_KINDS ? raw_kind_name(entry->kind) : "unknown", entry->source);
  return name;
}

const char *faulty_cause_name(const FaultySource *entry) {
  static const char *const names[] = {[FAULT_IMPOSSIBLE_BANK] = "impossible_bank",
                                      [FAULT_IMPOSSIBLE_WORD] = "impossible_word",
                                      [FAULT_NOISY] = "noisy",
                                      [FAULT_ERROR_BANK] = "error_bank"};
  return names[entry->cause];
}

json_t *faulty_json(const FaultySources *list) {
  json_t *sources = json_object();
  for (size_t i = 0; i < faulty_count(list); i++) {
    const FaultySource *entry = faulty_at(list, i);
    const SourceName name = faulty_source_name(entry);
    if (!json_object_get(sources, name.text))
      json_object_set_new(sources, name.text, json_object());
    json_set_count(json_object_get(sources, name.text), faulty_cause_name(entry), entry->events);
  }
  return sources;
}
