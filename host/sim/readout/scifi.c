/* The SciFi's mats and banks. lanes/scifi.h has the response. The front end compares each channel
 * with three thresholds and sends the centre of each narrow cluster, or two words for a wide one.
 */
#include "host/conditions/blob.h"
#include "host/sim/readout/subdetector.h"

#define HALF_WIDTH 3200.0    /* mm */
#define LAYER_DEPTH 15.0f    /* mm: how far a fibre can be from the layer's z */
#define MISALIGNMENT 3.0f    /* mm: and how far aside from where the layer's slope puts it */
#define MID_LINE_BAND 20.0f  /* mm: stereo mats reach across y = 0 */
#define NOISE_CLUSTERS 480.0 /* in an event: dark counts and spill-over, flat over the channels */
#define NOISE_TRIPLE_CHANCE 0.22 /* of three channels, not two */
#define NOISE_WIDE_CHANCE 0.055
#define NOISE_WIDE_EXTRA 6.0 /* channels: the mean of an exponential */

/* In photo-electrons. A cluster needs a high channel, or a seed and a neighbour. */
#define NEIGHBOUR_THRESHOLD 1.5f
#define SEED_THRESHOLD 2.5f
#define HIGH_THRESHOLD 4.5f

enum { MODULE_MATS = 4 };
enum { FRAGMENT = 4, WIDEST_SINGLE_HIT = 8, INNER_LINK_WORDS = 31, OUTER_LINK_WORDS = 10 };
enum { SIPMS = SCIFI_MAT_SLOTS * MAT_SIPMS, HALF_SLOTS = 2 * SCIFI_QUARTER_SLOTS };

static void measure_mat(SciFiLayout *layout, unsigned slot) {
  const SciFiMat *mat = &layout->geometry->mats[slot];
  layout->mats[slot] = (Mat){.links = {NOT_CABLED, NOT_CABLED, NOT_CABLED, NOT_CABLED}};
  if (mat->height == 0) return;
  layout->mats[slot] = (Mat){
      .x0 = mat->x0,
      .du_dx = 1 / mat->dx_du,
      .dx_dy = mat->dx_dy,
      .z0 = mat->z0 - layout->geometry->layer_z[slot / HALF_SLOTS / 2],
      .dz_du = mat->dz_du,
      .dz_dy = mat->dz_dy,
      .y_mirror = mat->y_mirror,
      .dy_du = mat->dy_du,
      .height = mat->height,
      .sipm_pitch = mat->sipm_pitch,
      .pitch = 2 * mat->half_pitch,
      .second_die_u = 2 * SCIFI_DIE_CHANNELS * mat->half_pitch + mat->die_gap,
      .links = {NOT_CABLED, NOT_CABLED, NOT_CABLED, NOT_CABLED},
  };
  Ruler *ruler = &layout->mats_by_x0[slot / HALF_SLOTS % HALF_KINDS];
  ruler_set_range(ruler, HALF_WIDTH);
  ruler_mark(ruler, slot % HALF_SLOTS, mat->x0, mat->x0 + MAT_SIPMS * mat->sipm_pitch * mat->dx_du);
}

static bool prepare_scifi(void *memory, const void *table, BankVersions versions, double *plane_z,
                          Error *error) {
  SciFiLayout *layout = memory;
  const SciFiGeometry *scifi = layout->geometry = table;
  for (unsigned layer = 0; layer < SCIFI_LAYERS; layer++) plane_z[layer] = scifi->layer_z[layer];
  for (unsigned slot = 0; slot < SCIFI_MAT_SLOTS; slot++) measure_mat(layout, slot);
  for (unsigned row = 0; row < scifi->n_banks; row++) {
    for (unsigned link = 0; link < SCIFI_BANK_LINKS; link++) {
      const uint32_t id = scifi->link_channel[row][link];
      if (id == SCIFI_NO_LINK) continue;
      layout->mats[scifi_mat_slot(id)].links[id / SCIFI_SIPM_CHANNELS % MAT_SIPMS] =
          (uint16_t)(row * SCIFI_BANK_LINKS + link);
    }
  }
  const uint8_t oldest = scifi->has_link_map ? 7 : 4, newest = scifi->has_link_map ? 8 : 6;
  return choose_version("SciFi", versions.scifi, newest, oldest, newest, &layout->version, error);
}

HOT void try_half(const SciFiLayout *layout, Trials *trials, const Crossing *at, bool top) {
  const float margin = MISALIGNMENT + LAYER_DEPTH * fabsf(at->tx);
  const float x0 = at->x - layout->geometry->layer_dx_dy[at->plane] * at->y;
  const uint32_t half = 2 * at->plane + top;
  try_elements(trials, at, half * HALF_SLOTS,
               ruler_near(&layout->mats_by_x0[half % HALF_KINDS], x0, margin));
}

static void cross_scifi(const void *layout, Readout *readout, const Crossing *crossings,
                        size_t count, Random *random) {
  Trials trials = trials_begin(readout, PLANE_SCIFI, readout->kernels->scifi, layout, random);
  for (const Crossing *at = crossings; at < crossings + count; at++) {
    try_half(layout, &trials, at, at->y > 0);
    if (fabsf(at->y) < MID_LINE_BAND) try_half(layout, &trials, at, !(at->y > 0));
  }
  trials_flush(&trials);
}

static void add_noise(const SciFiLayout *layout, Deposits *deposits, Random *random) {
  const double real_share = 2.0 / 3; /* of the SiPM slots */
  for (uint32_t n = random_poisson(random, NOISE_CLUSTERS / real_share); n > 0; n--) {
    const uint32_t sipm = random_below(random, SIPMS);
    const uint32_t link = layout->mats[sipm / MAT_SIPMS].links[sipm % MAT_SIPMS];
    if (link == NOT_CABLED) continue;
    const uint32_t first = random_below(random, SCIFI_SIPM_CHANNELS);
    uint32_t width = random_chance(random, NOISE_TRIPLE_CHANCE) ? 3 : 2;
    if (random_chance(random, NOISE_WIDE_CHANCE))
      width = WIDEST_SINGLE_HIT + 1 + (uint32_t)(NOISE_WIDE_EXTRA * random_exponential(random));
    for (uint32_t c = first; c < first + width && c < SCIFI_SIPM_CHANNELS; c++)
      add_deposit(deposits, link * SCIFI_SIPM_CHANNELS + c, NO_PARTICLE, SEED_THRESHOLD);
  }
}

/* The words of one link. Positions are in half channels from the centre of channel 0. */
typedef struct {
  Readout *readout;
  uint32_t link, first_id, words_left;
} LinkWriter;

static bool put_word(LinkWriter *writer, uint32_t position, bool wide) {
  if (writer->words_left == 0) return false;
  writer->words_left--;
  put_u16(&writer->readout->payload, (uint16_t)(writer->link << 9 | position << 1 | wide));
  return true;
}

static void name_position(const LinkWriter *writer, Signals signals, uint32_t position) {
  name_hit(writer->readout, signals, SCIFI_LHCBID_TAG + writer->first_id + position / 2);
}

static uint32_t position_of(const Signal *signal) {
  return 2 * (signal->channel % SCIFI_SIPM_CHANNELS);
}

static uint32_t middle_of(Signals run) {
  return (position_of(run.next) + position_of(run.end - 1)) / 2;
}

static void write_narrow(LinkWriter *writer, Signals run) {
  uint32_t weights = 0, moment = 0;
  for (int i = 0; i < FRAGMENT; i++) {
    const float amount = run.next[i].amount;
    const uint32_t weight = (1 + (amount >= SEED_THRESHOLD) + 4 * (amount >= HIGH_THRESHOLD)) *
                            (i < run.end - run.next);
    weights += weight;
    moment += weight * position_of(&run.next[i]);
  }
  if (weights <= 2) return; /* a lone seed, or two neighbours */
  const uint32_t position = rounded_ratio(moment, weights);
  if (put_word(writer, position, false)) name_position(writer, run, position);
}

/* Version 4 has a word for each fragment of 4 channels. The others have two words: the centres of
 * the first and last fragments in version 5, and the second and last channels after that. */
static void write_wide(LinkWriter *writer, Signals run, uint8_t version) {
  const ptrdiff_t width = run.end - run.next;
  if (version > 4) {
    const Signals last_fragment = {run.next + (width - 1) / FRAGMENT * FRAGMENT, run.end};
    const uint32_t opening = position_of(run.next + 1) + (version != 7);
    const uint32_t closing = version == 5 ? middle_of(last_fragment) : position_of(run.end - 1);
    if (!put_word(writer, opening, true)) return;
    const bool closed = put_word(writer, closing, true);
    if (!closed || width <= WIDEST_SINGLE_HIT) {
      name_position(writer, run, closed ? middle_of(run) : opening);
      return;
    }
  }
  while (run.next < run.end) {
    const Signals fragment = take_run(&run, FRAGMENT);
    if (version > 4 || put_word(writer, middle_of(fragment), true))
      name_position(writer, fragment, middle_of(fragment));
  }
}

static void write_bank(const SciFiLayout *layout, Readout *readout, Signals *signals,
                       uint32_t row) {
  const uint32_t first_link = row * SCIFI_BANK_LINKS;
  uint8_t words_sent[SCIFI_BANK_LINKS] = {0};
  while (signals->next->channel < (first_link + SCIFI_BANK_LINKS) * SCIFI_SIPM_CHANNELS) {
    const uint32_t channel = signals->next->channel;
    const uint32_t link = channel / SCIFI_SIPM_CHANNELS - first_link;
    const uint32_t first_id = layout->geometry->link_channel[row][link];
    const bool inner = scifi_mat_slot(first_id) % SCIFI_QUARTER_SLOTS < MODULE_MATS;
    const uint32_t max_words = inner ? INNER_LINK_WORDS : OUTER_LINK_WORDS;
    LinkWriter writer = {readout, link, first_id, max_words - words_sent[link]};
    const Signals run = take_run(signals, SCIFI_SIPM_CHANNELS - channel % SCIFI_SIPM_CHANNELS);
    if (run.end - run.next <= FRAGMENT)
      write_narrow(&writer, run);
    else
      write_wide(&writer, run, layout->version);
    words_sent[link] = (uint8_t)(max_words - writer.words_left);
  }
}

static void finish_scifi(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const SciFiLayout *layout = memory;
  add_noise(layout, &readout->deposits[PLANE_SCIFI], random);
  Signals signals = collect_signals(readout, PLANE_SCIFI, NEIGHBOUR_THRESHOLD);
  for (uint32_t row = 0; row < layout->geometry->n_banks; row++) {
    put_u32(&readout->payload, 0); /* the header */
    write_bank(layout, readout, &signals, row);
    if (readout->payload.size % 4) put_u16(&readout->payload, 0);
    flush_bank(readout, BANK_SCIFI, layout->version, layout->geometry->source_of_row[row], out);
  }
}

static void list_scifi(const void *memory, Buffer *list) {
  const SciFiGeometry *scifi = ((const SciFiLayout *)memory)->geometry;
  for (uint32_t link = 0; link < scifi->n_banks * SCIFI_BANK_LINKS; link++) {
    const uint32_t row = link / SCIFI_BANK_LINKS;
    const uint32_t id = scifi->link_channel[row][link % SCIFI_BANK_LINKS];
    if (id == SCIFI_NO_LINK) continue;
    add_channels(list, (Targets){SCIFI_LHCBID_TAG + id, SCIFI_SIPM_CHANNELS,
                                 link * SCIFI_SIPM_CHANNELS, (uint16_t)scifi->source_of_row[row]});
  }
}

const Subdetector SCIFI_READOUT = {"SciFiGeometry", sizeof(SciFiLayout), SCIFI_LAYERS,
                                   prepare_scifi,   cross_scifi,         finish_scifi,
                                   list_scifi};
