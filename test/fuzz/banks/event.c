#include "test/fuzz/banks/event.h"

#include "host/io/record.h"
#include "host/sim/simulation.h"

static size_t times(uint8_t code) {
  return code < MULTIPLY ? 1 : 2 + MULTIPLY_STEP * (size_t)(code - MULTIPLY);
}

void banks_from_input(BankList *list, const uint8_t *data, size_t size, size_t max_bytes) {
  enum { WORD = 4 };
  list->n_banks = 0;
  size_t used = 0;
  for (BankHead head; size >= sizeof head; data += head.size, size -= head.size) {
    memcpy(&head, data, sizeof head);
    data += sizeof head;
    size -= sizeof head;
    if (head.size > size) head.size = (uint16_t)size;
    const size_t rest = head.size > WORD ? head.size - WORD : 0;
    const size_t whole = head.size + rest * (times(head.repeats) - 1);
    if (whole > BANK_MAX_PAYLOAD || used + sizeof head + whole > max_bytes) continue;
    uint8_t *payload = memcpy(list->payloads + used, data, head.size);
    for (size_t at = head.size; at < whole; at += rest) memcpy(payload + at, data + WORD, rest);
    for (size_t copy = 0; copy < times(head.copies); copy++, used += sizeof head + whole) {
      if (list->n_banks == MAX_INPUT_BANKS || used + sizeof head + whole > max_bytes) break;
      list->banks[list->n_banks++] =
          (Bank){payload, (uint16_t)whole, (uint16_t)(head.source + copy), head.type, head.version};
    }
  }
}

void input_add_bank(Buffer *input, const Bank *bank) {
  const BankHead head = {bank->type, bank->version, bank->source, .size = bank->size};
  buffer_append(input, &head, sizeof head);
  buffer_append(input, bank->payload, bank->size);
}

static bool keep_body(const Buffer *record, UNUSED uint32_t n_events, void *body,
                      UNUSED Error *error) {
  buffer_append(body, record->data + sizeof(RecordHeader), record->size - sizeof(RecordHeader));
  return true;
}

void simulate_banks(bool run3_cabling, BankVersions versions, Buffer *body) {
  const SimulationSettings settings = {.process = "b2kstmumu",
                                       .seed = 1,
                                       .pileup = 0.1,
                                       .geometry = {.run3_cabling = run3_cabling},
                                       .versions = versions};
  Error error;
  Simulation *simulation = simulation_open(&settings, &error);
  REQUIRE(simulation && simulation_run(simulation, 1, 1, keep_body, body, &error));
  simulation_close(simulation);
}

void input_add_detectors(Buffer *input, const Buffer *body) {
  size_t offset = 0;
  for (Bank bank; bank_next(body->data, body->size, &offset, &bank);)
    if (bank_role(bank.type, bank.source) < RAW_KINDS && bank.type != BANK_VELO_PIXELS)
      input_add_bank(input, &bank);
}
