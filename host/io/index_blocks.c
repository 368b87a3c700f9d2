/* Indexes a packet by its blocks. Nearly every block has one type throughout, and then takes the
 * host a few steps for all its events. Only ODIN's, and those with errors or gaps, are walked. */
#include "host/io/batch_layout.h"
#include "host/io/index_storage.h"
#include "host/io/sources.h"

typedef struct {
  uint32_t event;
  RawBank bank;
} PlacedError;

typedef struct {
  const uint8_t *bytes;
  struct IndexStorage *storage;
  uint32_t n_events, wanted;
  Tally *tallies, of_all; /* the latter adds to every one */
} Survey;

static bool is_of_one_type(const uint8_t *bytes, const FragmentBlock *block, uint32_t n_events) {
  return memcmp(bytes + block->types, bytes + block->types + 1, n_events - 1) == 0;
}

static void add_type(FragmentBlock *block, uint8_t type) {
  block->own_types[type / 32] |= 1U << type % 32;
}

static void add_role(Tally *tally, unsigned role) {
  tally->n_unknown += role == ROLE_UNKNOWN;
  if (role < RAW_KINDS) tally->present |= 1U << role;
}

static void list_block(const Survey *survey, unsigned role, const FragmentBlock *block) {
  if (role < RAW_KINDS && survey->wanted >> role & 1)
    buffer_append(&survey->storage->blocks[role], block, sizeof *block);
}

static void walk_block(const Survey *survey, const FragmentBlock *block) {
  FragmentBlock of_kind[RAW_KINDS];
  uint32_t kinds = 0, offset = block->data;
  for (uint32_t e = 0; e < survey->n_events; e++) {
    const RawBank bank = block_bank(survey->bytes, block, e, offset);
    const unsigned role = bank_role(bank.type, bank.source);
    Tally *tally = &survey->tallies[e];
    offset += block_padded_size(survey->bytes, block, e);
    add_role(tally, role);
    if (role == ROLE_ODIN) tally->n_odin++, tally->odin = bank_at(survey->bytes, &bank);
    if (bank_is_error(bank.type)) {
      tally->n_errors++;
      buffer_append(&survey->storage->scattered_errors, &(PlacedError){e, bank},
                    sizeof(PlacedError));
    }
    if (role >= RAW_KINDS) continue;
    if (!(kinds >> role & 1)) of_kind[role] = *block;
    kinds |= 1U << role;
    add_type(&of_kind[role], bank.type);
  }
  for (unsigned kind = 0; kind < RAW_KINDS; kind++)
    if (kinds >> kind & 1) list_block(survey, kind, &of_kind[kind]);
}

static void survey_block(Survey *survey, FragmentBlock block) {
  const uint8_t type = survey->bytes[block.types];
  const unsigned role = bank_role(type, block.source);
  if (role == ROLE_ODIN || bank_is_error(type) ||
      !is_of_one_type(survey->bytes, &block, survey->n_events)) {
    walk_block(survey, &block);
    return;
  }
  add_role(&survey->of_all, role);
  add_type(&block, type);
  block.is_whole = true;
  list_block(survey, role, &block);
}

/* Sets a kind's blocks and its `first`, from the list in the storage. */
static void count_banks(BankIndex *index, RawKind kind) {
  const Buffer *list = &index->storage->blocks[kind];
  const RawBlocks own = index->blocks[kind] =
      (RawBlocks){(const FragmentBlock *)list->data, list->size / sizeof(FragmentBlock)};
  uint32_t *first = (uint32_t *)index->storage->first[kind].data, n_whole = 0;
  memset(first, 0, (index->n_events + 1) * sizeof *first);
  for (uint32_t b = 0; b < own.count; b++) {
    n_whole += own.blocks[b].is_whole;
    for (uint32_t e = 0; !own.blocks[b].is_whole && e < index->n_events; e++)
      first[e + 1] += block_has_bank(index->raw[kind].bytes, &own.blocks[b], e);
  }
  for (uint32_t e = 0; e < index->n_events; e++) first[e + 1] += first[e] + n_whole;
}

/* Puts them in order of event. It uses up the tallies' counts. */
static void list_errors(BankIndex *index, const Survey *survey) {
  struct IndexStorage *storage = index->storage;
  uint32_t *first = (uint32_t *)storage->first[ERRORS].data;
  for (uint32_t e = 0; e < index->n_events; e++)
    first[e + 1] = first[e] + survey->tallies[e].n_errors;
  const PlacedError *errors = (const PlacedError *)storage->scattered_errors.data;
  RawBank *banks = buffer_resize(&storage->banks[ERRORS], first[index->n_events] * sizeof *banks);
  for (uint32_t i = 0; i < first[index->n_events]; i++)
    banks[first[errors[i].event + 1] - survey->tallies[errors[i].event].n_errors--] =
        errors[i].bank;
  index->errors = (RawBanks){survey->bytes, banks, first};
}

void batch_index_blocks(Batch *batch, uint32_t first, uint32_t count, uint32_t wanted,
                        BankIndex *index) {
  if (!batch->packet || !count) {
    batch_index(batch, first, count, wanted, index);
    return;
  }
  begin_index(index, count);
  struct IndexStorage *storage = index->storage;
  Survey survey = {batch->bytes, storage, count, wanted,
                   .tallies = buffer_resize(&storage->tallies, count * sizeof(Tally))};
  memset(survey.tallies, 0, storage->tallies.size);
  storage->scattered_errors.size = 0;
  for (int kind = 0; kind < RAW_KINDS; kind++) storage->blocks[kind].size = 0;
  for (uint32_t b = 0; b < batch->packet->n_blocks; b++)
    survey_block(&survey, cut_fragments(batch, b, first, count));
  for (uint32_t e = 0; e < count; e++) {
    survey.tallies[e].present |= survey.of_all.present;
    survey.tallies[e].n_unknown += survey.of_all.n_unknown;
    keep_event(index, first + e, &survey.tallies[e]);
  }
  index->has_blocks = true;
  for (int kind = 0; kind < RAW_KINDS; kind++) {
    index->raw[kind].bytes = batch->bytes;
    count_banks(index, kind);
  }
  list_errors(index, &survey);
}

void drop_blocks(BankIndex *index, RawKind kind, uint16_t source) {
  Buffer *list = &index->storage->blocks[kind];
  FragmentBlock *blocks = (FragmentBlock *)list->data;
  size_t kept = 0;
  for (size_t b = 0; b < list->size / sizeof *blocks; b++)
    if (!sources_overlap(kind, blocks[b].source, source)) blocks[kept++] = blocks[b];
  list->size = kept * sizeof *blocks;
  count_banks(index, kind);
}

RawBank bank_index_name(const BankIndex *index, RawKind kind, uint32_t event, uint32_t number) {
  const RawBanks *raw = &index->raw[kind];
  if (number >= raw->first[event + 1] - raw->first[event]) return (RawBank){0};
  if (!index->has_blocks) return raw->banks[raw->first[event] + number];
  for (const FragmentBlock *block = index->blocks[kind].blocks;; block++)
    if ((block->is_whole || block_has_bank(raw->bytes, block, event)) && number-- == 0)
      return block_bank(raw->bytes, block, event, 0);
}
