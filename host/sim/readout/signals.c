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

/* A narrow peak, and the 1/E^2 tail of the hardest collision: close to Landau's curve for a tenth
 * of the work. A slow particle loses more, as 1/beta^2. */
double ionisation(const Crossing *crossing, Random *random) {
  const double peak_start = 0.72, peak_width = 0.3, tail_scale = 0.07, rarest = 0.004;
  const double max_slowness = 10;
  const double peak = peak_start + peak_width * random_uniform(random);
  const double tail = tail_scale / (rarest + random_uniform(random));
  const double slowness = sim_min(1 + sim_square(crossing->mass / crossing->p), max_slowness);
  return sim_square(crossing->charge) * slowness * (peak + tail);
}

/* A radix sort: it is stable, so sums come out the same everywhere. */
static void sort_by_channel(Buffer *deposits, Buffer *scratch) {
  enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };
  const size_t count = deposits->size / sizeof(Deposit);
  uint32_t used_bits = 0;
  for (size_t i = 0; i < count; i++) used_bits |= ((const Deposit *)deposits->data)[i].channel;
  for (unsigned shift = 0; shift < 32 && used_bits >> shift; shift += DIGIT_BITS) {
    const Deposit *from = (const Deposit *)deposits->data;
    Deposit *to = buffer_resize(scratch, deposits->size);
    uint32_t start[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) start[(from[i].channel >> shift) % DIGITS + 1]++;
    for (unsigned digit = 0; digit < DIGITS; digit++) start[digit + 1] += start[digit];
    for (size_t i = 0; i < count; i++) to[start[(from[i].channel >> shift) % DIGITS]++] = from[i];
    const Buffer sorted = *scratch;
    *scratch = *deposits;
    *deposits = sorted;
  }
}

Signals collect_signals(Readout *readout, PlaneKind kind, double threshold) {
  Buffer *list = &readout->deposits[kind];
  add_faulty_deposits(readout, kind);
  sort_by_channel(list, &readout->scratch);
  const size_t count = list->size / sizeof(Deposit);
  const Deposit *deposits = (const Deposit *)list->data;
  Signal *const first = (Signal *)buffer_reserve(&readout->signals, count * sizeof(Signal));
  Signal *end = first;
  for (size_t i = 0; i < count;) {
    Signal signal = {.channel = deposits[i].channel, .first = &deposits[i]};
    while (i < count && deposits[i].channel == signal.channel)
      signal.amount += deposits[i++].amount;
    signal.end = &deposits[i];
    if (signal.amount >= threshold && !is_dead(readout, kind, signal.channel)) *end++ = signal;
  }
  return (Signals){first, end};
}

Signals take_below(Signals *signals, uint32_t end_channel) {
  const Signal *first = signals->next;
  while (signals->next < signals->end && signals->next->channel < end_channel) signals->next++;
  return (Signals){first, signals->next};
}

Signals take_run(Signals *signals, unsigned max_length) {
  const Signal *first = signals->next;
  for (unsigned length = 0; length < max_length && signals->next < signals->end &&
                            signals->next->channel == first->channel + length;
       length++)
    signals->next++;
  return (Signals){first, signals->next};
}

static void add_link(Readout *readout, HitLink link) {
  const HitLink *links = (const HitLink *)readout->links.data;
  const size_t count = readout->links.size / sizeof link;
  bool is_repeat = false;
  for (size_t i = readout->first_link_of_bank; i < count; i++)
    is_repeat |= memcmp(&links[i], &link, sizeof link) == 0;
  if (!is_repeat) *(HitLink *)buffer_extend(&readout->links, sizeof link) = link;
}

void name_hit(Readout *readout, Signals signals, uint32_t lhcbid) {
  uint32_t previous = NO_PARTICLE;
  for (const Signal *signal = signals.next; signal < signals.end; signal++) {
    for (const Deposit *deposit = signal->first; deposit < signal->end; deposit++) {
      if (deposit->particle == previous || deposit->particle == NO_PARTICLE) continue;
      previous = deposit->particle;
      add_link(readout, (HitLink){deposit->particle, lhcbid});
    }
  }
}

void flush_bank(Readout *readout, uint8_t type, uint8_t version, uint32_t source, Buffer *out) {
  Bank bank = {.source = (uint16_t)source, .type = type, .version = version};
  if (damage_bank(readout, &bank)) {
    bank.payload = readout->payload.data;
    bank.size = (uint16_t)readout->payload.size;
    bank_append(out, &bank);
  }
  readout->payload.size = 0;
  readout->first_link_of_bank = readout->links.size / sizeof(HitLink);
}
