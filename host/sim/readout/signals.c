/* What the detectors' readouts share: from deposits to signals, hits and banks. */
#include "host/sim/readout/damage.h"

bool choose_version(const char *detector, uint8_t asked, uint8_t fallback, uint8_t lowest,
                    uint8_t highest, uint8_t *version, Error *error) {
  *version = asked ? asked : fallback;
  if (*version >= lowest && *version <= highest) return true;
  if (lowest == highest)
    return FAIL(error, "%s banks of version %d cannot be written: this geometry takes version %d",
                detector, *version, lowest);
  return FAIL(error,
              "%s banks of version %d cannot be written: this geometry takes versions %d to %d",
              detector, *version, lowest, highest);
}

void deposits_grow(Deposits *deposits, size_t extra) {
  deposits->capacity = 2 * (deposits->count + extra);
  Buffer *const columns[] = {&deposits->channels, &deposits->particles, &deposits->amounts};
  for (size_t i = 0; i < COUNT_OF(columns); i++)
    buffer_extend(columns[i], deposits->capacity * sizeof(uint32_t) - columns[i]->size);
  deposits->channel = (uint32_t *)deposits->channels.data;
  deposits->particle = (uint32_t *)deposits->particles.data;
  deposits->amount = (float *)deposits->amounts.data;
}

void deposits_free(Deposits *deposits) {
  buffer_free(&deposits->channels);
  buffer_free(&deposits->particles);
  buffer_free(&deposits->amounts);
}

Trials trials_begin(Readout *readout, PlaneKind kind, Response *response, const void *layout,
                    Random *random) {
  const Passages passages = {.crossings = (const Crossing *)readout->crossings[kind].data,
                             .key = (uint32_t)random_bits(random)};
  return (Trials){readout, kind, response, layout, passages};
}

void trials_flush(Trials *trials) {
  Passages *passages = &trials->passages;
  Readout *readout = trials->readout;
  trials->response(trials->layout, passages, &readout->deposits[trials->kind]);
  Touch *touches = buffer_extend(&readout->touches, passages->n_crossed * sizeof *touches);
  for (int i = 0; i < passages->n_crossed; i++) {
    const Crossing *crossing = &passages->crossings[passages->crossing[passages->crossed[i]]];
    touches[i] = (Touch){crossing->particle, (uint16_t)trials->kind, (uint16_t)crossing->plane};
  }
  passages->count = passages->n_crossed = 0;
}

Signals collect_signals(Readout *readout, PlaneKind kind, float threshold) {
  add_faulty_deposits(readout, kind);
  const Deposits *deposits = &readout->deposits[kind];
  uint32_t *ranks = buffer_resize(&readout->ranks[kind], deposits->count * sizeof *ranks);
  const uint32_t count =
      readout->kernels->rank_channels(deposits->channel, deposits->count, ranks, &readout->scratch);
  const uint32_t first = (uint32_t)(readout->hit_of_signal.size / sizeof(uint32_t));
  readout->first_signal[kind] = first;
  memset(buffer_extend(&readout->hit_of_signal, count * sizeof(uint32_t)), 0,
         count * sizeof(uint32_t));

  Signal *signals = buffer_resize(&readout->signals, (count + SIGNAL_PADDING) * sizeof *signals);
  memset(signals, 0, count * sizeof *signals);
  for (size_t i = 0; i < deposits->count; i++) {
    signals[ranks[i]].channel = deposits->channel[i];
    signals[ranks[i]].amount += deposits->amount[i];
  }
  for (uint32_t i = 0; readout->active.size > 0 && i < count; i++)
    if (is_dead(readout, kind, signals[i].channel)) signals[i].amount = -INFINITY;
  Signal *end = signals;
  for (uint32_t i = 0; i < count; i++) {
    const Signal signal = {signals[i].channel, signals[i].amount, first + i};
    *end = signal;
    end += signal.amount >= threshold;
  }
  for (int i = 0; i < SIGNAL_PADDING; i++) end[i] = (Signal){.channel = UINT32_MAX};
  return (Signals){signals, end};
}

Signals take_below(Signals *signals, uint32_t end_channel) {
  const Signal *first = signals->next;
  while (signals->next < signals->end && signals->next->channel < end_channel) signals->next++;
  return (Signals){first, signals->next};
}

/* A narrow hit's last signal is given several times, which is quicker than a loop's end. */
void name_hit(Readout *readout, Signals signals, uint32_t lhcbid) {
  enum { NARROW = 4 };
  const uint32_t hit = count_hits(readout);
  const int last = (int)(signals.end - signals.next) - 1;
  for (int i = 0; i < NARROW; i++) give_to_hit(readout, &signals.next[min_int(i, last)], hit);
  for (int i = NARROW; i <= last; i++) give_to_hit(readout, &signals.next[i], hit);
  add_hit(readout, lhcbid);
}

void flush_bank(Readout *readout, uint8_t type, uint8_t version, uint32_t source, Buffer *out) {
  Bank bank = {.source = (uint16_t)source, .type = type, .version = version};
  if (damage_bank(readout, &bank)) {
    bank.payload = readout->payload.data;
    bank.size = (uint16_t)readout->payload.size;
    bank_append(out, &bank);
  }
  readout->payload.size = 0;
  readout->first_hit_of_bank = count_hits(readout);
}
