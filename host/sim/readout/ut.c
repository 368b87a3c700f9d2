/* The UT's sectors and banks. lanes/ut.h has the response, which is digitised in 5 bits. Version 3
 * sends clusters of up to 4 strips, version 4 each strip. */
#include "host/conditions/blob.h"
#include "host/sim/readout/subdetector.h"

#define THRESHOLD_ADC 5.5f
#define NOISY_STRIPS 66.0 /* in an event, just above the threshold */
#define HALF_SIZE 900.0   /* mm */
#define MISALIGNMENT 1.0f /* mm: how far a strip can be from where the layer's slope puts it */
#define LAYER_DEPTH 10.0f /* mm: how far a sensor can be from the layer's z */

enum { SIDE_A = 5, SIDE_C = 6, SIDE_BIT = 20 };
enum { MAX_ADC = 31, HIGH_CLUSTER_ADC = 16, CLUSTER_STRIPS = 4, LONGEST_RUN = 128 };
enum { LINE_BYTES = 32, MAX_LANE_HITS = 254, BOARD_CHANNELS = UT_BOARD_LANES * UT_STRIPS };
enum { CHIP_STRIPS = UT_STRIPS / UT_SECTOR_CHIPS };

/* Staves have 14, 18 or 22 sectors, which line up in all staves of one kind. `first` points to the
 * stave's entry in stave_first. */
static unsigned stave_kind(const uint32_t *first) {
  return (first[1] - first[0]) / 4 % STAVE_KINDS;
}

static void measure_stave(UtLayout *layout, unsigned layer, unsigned stave) {
  const uint32_t *first = &layout->geometry->stave_first[layer][stave];
  Ruler *across = &layout->staves_by_x0[layer], *along = &layout->sectors_by_y[stave_kind(first)];
  ruler_set_range(across, HALF_SIZE);
  ruler_set_range(along, HALF_SIZE);
  for (uint32_t s = first[0]; s < first[1]; s++) {
    const UtSector *sector = &layout->geometry->sectors[s];
    layout->sectors[s] = (Sector){.x0 = sector->x0,
                                  .per_dx = 1 / sector->dx,
                                  .dx_dy = sector->dx_dy,
                                  .z0 = sector->z0 - layout->geometry->layer_z[layer],
                                  .dz = sector->dz,
                                  .y0 = sector->y0,
                                  .dy = sector->dy,
                                  .per_height = 1 / sector->height,
                                  .per_pitch = 1 / sector->pitch,
                                  .reversed = layout->version == 4 && sector->reversed};
    ruler_mark(across, stave, sector->x0, sector->x0 + UT_STRIPS * sector->dx);
    ruler_mark(along, s - first[0], sector->y0, sector->y0 + sector->height);
    const float far_y0 = sector->y0 + UT_STRIPS * sector->dy;
    ruler_mark(along, s - first[0], far_y0, far_y0 + sector->height);
  }
}

static uint16_t sector_in(const UtGeometry *ut, uint32_t slot) {
  return ut->lane_sector[slot / UT_BOARD_LANES][slot % UT_BOARD_LANES];
}

/* A sector's lanes share out its chips in order. */
static void cable_chips(UtLayout *layout) {
  uint16_t slots[UT_SECTORS][UT_SECTOR_CHIPS];
  uint8_t n_slots[UT_SECTORS] = {0};
  memset(slots, 0xFF, sizeof slots);
  for (uint32_t slot = 0; slot < UT_MAX_BOARDS * UT_BOARD_LANES; slot++) {
    const uint16_t sector = sector_in(layout->geometry, slot);
    if (sector != UT_NO_SECTOR) slots[sector][n_slots[sector]++] = (uint16_t)slot;
  }
  for (unsigned s = 0; s < UT_SECTORS; s++) {
    layout->sectors[s].slot = slots[s][0];
    layout->sectors[s].cabled = n_slots[s] > 0;
    for (unsigned chip = 0; chip < UT_SECTOR_CHIPS; chip++)
      layout->slot_of_chip[s][chip] = slots[s][chip * n_slots[s] / UT_SECTOR_CHIPS];
  }
}

static bool prepare_ut(void *memory, const void *table, BankVersions versions, double *plane_z,
                       Error *error) {
  UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry = table;
  if (!choose_version("UT", versions.ut, ut->bank_version <= 3 ? 3 : 4, 3, 4, &layout->version,
                      error))
    return false;
  for (unsigned layer = 0; layer < UT_LAYERS; layer++) {
    plane_z[layer] = ut->layer_z[layer];
    for (unsigned stave = 0; stave < UT_MAX_STAVES; stave++) measure_stave(layout, layer, stave);
  }
  cable_chips(layout);
  layout->run3_source_ids = versions.run3_source_ids;
  return true;
}

static void cross_ut(const void *memory, Readout *readout, const Crossing *crossings, size_t count,
                     Random *random) {
  const UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry;
  Trials trials = trials_begin(readout, PLANE_UT, readout->kernels->ut, layout, random);
  for (const Crossing *at = crossings; at < crossings + count; at++) {
    const float x0 = at->x - ut->layer_dx_dy[at->plane] * at->y;
    const float margin = MISALIGNMENT + LAYER_DEPTH * (fabsf(at->tx) + fabsf(at->ty));
    for (uint64_t staves = ruler_near(&layout->staves_by_x0[at->plane], x0, margin); staves;) {
      const uint32_t *first = &ut->stave_first[at->plane][take_lowest(&staves)];
      try_elements(&trials, at, *first,
                   ruler_near(&layout->sectors_by_y[stave_kind(first)], at->y, margin));
    }
  }
  trials_flush(&trials);
}

static void add_noise(const UtLayout *layout, Deposits *deposits, Random *random) {
  for (uint32_t n = random_poisson(random, NOISY_STRIPS); n > 0; n--) {
    const uint32_t channel = random_below(random, UT_SECTORS * UT_STRIPS);
    const uint32_t slot = layout->sectors[channel / UT_STRIPS].slot;
    const double adc = THRESHOLD_ADC + UT_NOISE_ADC * random_uniform(random);
    if (slot != NOT_CABLED)
      add_deposit(deposits, slot * UT_STRIPS + channel % UT_STRIPS, NO_PARTICLE, adc);
  }
}

static void send_to_lanes(const UtLayout *layout, Deposits *deposits) {
  for (size_t i = 0; i < deposits->count; i++) {
    const uint32_t sector = sector_in(layout->geometry, deposits->channel[i] / UT_STRIPS);
    const uint32_t strip = deposits->channel[i] % UT_STRIPS;
    deposits->channel[i] = layout->slot_of_chip[sector][strip / CHIP_STRIPS] * UT_STRIPS + strip;
  }
}

static uint32_t adc_of(const Signal *strip) {
  return (uint32_t)(int)min_float(strip->amount + 0.5f, MAX_ADC);
}

static uint32_t total_adc(Signals run) {
  uint32_t total = 0;
  for (const Signal *strip = run.next; strip < run.end; strip++) total += adc_of(strip);
  return total;
}

/* The weighted mean of the board's channels, rounded to 1/parts of a strip. Names the hit. */
static uint32_t locate_cluster(const UtLayout *layout, Readout *readout, Signals run,
                               uint32_t parts) {
  uint32_t moment = 0;
  for (const Signal *strip = run.next; strip < run.end; strip++)
    moment += adc_of(strip) * (strip->channel % BOARD_CHANNELS);
  const uint32_t total = total_adc(run), slot = run.next->channel / UT_STRIPS;
  const uint32_t mean = rounded_ratio(parts * moment, total);
  const UtGeometry *ut = layout->geometry;
  const UtSector *sector = &ut->sectors[sector_in(ut, slot)];
  name_hit(readout, run, UT_LHCBID_TAG + sector->channel_id + mean / parts % UT_STRIPS);
  return mean;
}

/* A count, a word for each cluster, and then each cluster's charges. */
static void encode_clusters(const UtLayout *layout, Readout *readout, Signals board) {
  enum { FRONT_END_FLAGS = 128, LAST_STRIP = 0x80 };
  Buffer *payload = &readout->payload, *charges = &readout->scratch;
  charges->size = 0;
  put_u16(payload, 0);
  put_u16(payload, FRONT_END_FLAGS);
  uint16_t count = 0;
  for (; board.next < board.end; count++) {
    const int left_in_lane = UT_STRIPS - (int)(board.next->channel % UT_STRIPS);
    const Signals run = take_run(&board, min_int(left_in_lane, CLUSTER_STRIPS));
    const uint32_t large = run.end - run.next >= 3, high = total_adc(run) >= HIGH_CLUSTER_ADC;
    put_u16(payload,
            (uint16_t)(locate_cluster(layout, readout, run, 4) | large << 14 | high << 15));
    put_u8(charges, 0); /* the sum of the strips beside it */
    for (const Signal *strip = run.next; strip < run.end; strip++)
      put_u8(charges, (uint8_t)(adc_of(strip) | (strip + 1 == run.end ? LAST_STRIP : 0)));
  }
  memcpy(payload->data, &count, sizeof count);
  if (count % 2) put_u16(payload, 0);
  buffer_append(payload, charges->data, charges->size);
}

static void need_lines(Buffer *payload, size_t lines) {
  while (payload->size < lines * LINE_BYTES) put_u64(payload, 0);
}

/* Lines of 32 bytes, in which each lane has room for two strips. The first has the counts. */
static void encode_strips(const UtLayout *layout, Readout *readout, Signals board) {
  static const uint8_t COUNT_BYTE[UT_BOARD_LANES] = {4, 5, 6, 7, 0, 1};
  Buffer *payload = &readout->payload;
  need_lines(payload, 1);
  while (board.next < board.end) {
    Signals lane = take_group(&board, UT_STRIPS);
    const size_t number = lane.next->channel / UT_STRIPS % UT_BOARD_LANES;
    const size_t count = (size_t)min_int((int)(lane.end - lane.next), MAX_LANE_HITS);
    lane.end = lane.next + count;
    need_lines(payload, (count + 1) / 2);
    payload->data[COUNT_BYTE[number]] = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
      const uint16_t hit =
          (uint16_t)(adc_of(&lane.next[i]) | lane.next[i].channel % UT_STRIPS << 5);
      const size_t line_end = (i / 2 + 1) * LINE_BYTES;
      memcpy(payload->data + line_end - 4 * (number + 1) + i % 2 * sizeof hit, &hit, sizeof hit);
    }
    while (lane.next < lane.end) locate_cluster(layout, readout, take_run(&lane, LONGEST_RUN), 1);
  }
}

static uint32_t source_id(const UtLayout *layout, uint32_t board) {
  if (!layout->run3_source_ids) return board;
  const uint16_t sector = layout->geometry->lane_sector[board][0];
  const bool side_a =
      sector != UT_NO_SECTOR && layout->geometry->sectors[sector].channel_id >> SIDE_BIT & 1;
  return (uint32_t)(side_a ? SIDE_A : SIDE_C) << SUBSYSTEM_SHIFT | board % 2 << 10 |
         (board / 2 + 1);
}

static void finish_ut(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const UtLayout *layout = memory;
  add_noise(layout, &readout->deposits[PLANE_UT], random);
  send_to_lanes(layout, &readout->deposits[PLANE_UT]);
  Signals strips = collect_signals(readout, PLANE_UT, THRESHOLD_ADC);
  for (uint32_t board = 0; board < UT_MAX_BOARDS; board++) {
    if (!layout->geometry->board_exists[board]) continue;
    const Signals own = take_below(&strips, (board + 1) * BOARD_CHANNELS);
    (layout->version == 3 ? encode_clusters : encode_strips)(layout, readout, own);
    flush_bank(readout, BANK_UT, layout->version, source_id(layout, board), out);
  }
}

static void list_ut(const void *memory, Buffer *list) {
  const UtLayout *layout = memory;
  const UtGeometry *ut = layout->geometry;
  for (uint32_t slot = 0; slot < UT_MAX_BOARDS * UT_BOARD_LANES; slot++) {
    const uint16_t sector = sector_in(ut, slot);
    for (uint32_t strip = 0; sector != UT_NO_SECTOR && strip < UT_STRIPS; strip += CHIP_STRIPS) {
      if (layout->slot_of_chip[sector][strip / CHIP_STRIPS] != slot) continue;
      add_channels(list, (Targets){UT_LHCBID_TAG + ut->sectors[sector].channel_id + strip,
                                   CHIP_STRIPS, slot * UT_STRIPS + strip,
                                   (uint16_t)source_id(layout, slot / UT_BOARD_LANES)});
    }
  }
}

const Subdetector UT_READOUT = {"UtGeometry", sizeof(UtLayout), UT_LAYERS, prepare_ut,
                                cross_ut,     finish_ut,        list_ut};
