/* The muon system's response and banks. A particle fires the pad it crosses and sometimes the next,
 * and a pad fires the X and Y strips that it belongs to. Most hits come from no particle that
 * transport follows, but from the soft debris of showers: bursts of nearby pads, in proportion to
 * the energy in the calorimeter.
 *
 * A channel here is an index of MuonGeometry.channel_tile, and a deposit's amount is its time. */
#include "device/model/muon_geometry.h"
#include "host/conditions/blob.h"
#include "host/sim/readout/subdetector.h"

#define EFFICIENCY 0.99
#define CROSS_TALK 0.6 /* mm: a pad also sees a particle this far beyond its edge, on average */
#define TICK_NS (25.0 / 16)
#define PROMPT_TICKS 6.5 /* the time of a particle as fast as light */
#define JITTER_TICKS 1.6
#define DEBRIS_DELAY_TICKS 10.0 /* the mean of an exponential */
#define DEBRIS_FLAT_SHARE 0.2   /* from earlier crossings, at any time */
#define DEBRIS_SPREAD 55.0      /* mm */
#define DEBRIS_EXTRA_PADS 2.2   /* times the square of an exponential: a few bursts are large */
#define LONE_STRIP_CHANCE 0.4   /* that debris fires one strip only, where X and Y are read apart */

enum { SIDE_A = 13, SIDE_C = 14, TICKS = 16 };
enum { SEARCH_COLUMNS = 5, SEARCH_ROWS = 1 }; /* real chambers are off the regular grid */
enum { BANK_BLOCKS = 4, MAX_LINK_TIMES = 12, MAP_NIBBLES = MUON_LINK_CHANNELS / 4 };

/* For each TeV in the ECal. Tuned, with the generator's punch-through, to LHCb's simulation. */
static const double BURSTS[MUON_STATIONS][MUON_REGIONS] = {
    {8.0, 5.6, 2.3, 1.5}, {4.8, 1.0, 1.6, 3.2}, {3.6, 1.7, 0.4, 0.8}, {2.2, 1.6, 1.2, 0.9}};

typedef struct {
  const MuonGeometry *geometry;
  uint16_t channel_of_tile[MUON_MAX_TILES];
  double pad_width[MUON_ZONES], pad_height[MUON_ZONES]; /* means */
} MuonLayout;

typedef struct {
  uint32_t zone, quarter, column, row;
} Pad;

static bool prepare_muon(void *memory, const void *table, BankVersions versions, double *plane_z,
                         Error *error) {
  MuonLayout *layout = memory;
  const MuonGeometry *muon = layout->geometry = table;
  for (unsigned s = 0; s < MUON_STATIONS; s++) plane_z[s] = muon->station_z[s];
  memset(layout->channel_of_tile, 0xFF, sizeof layout->channel_of_tile);
  for (uint32_t channel = 0; channel < muon->bank_first[muon->n_banks]; channel++) {
    const uint32_t id = muon->channel_tile[channel];
    if (id == 0) continue;
    const MuonGrid *grid = &muon->grids[muon_tile_kind(muon, id)][muon_zone(id)];
    layout
        ->channel_of_tile[muon_tile_index(grid, muon_quarter(id), muon_column(id), muon_row(id))] =
        (uint16_t)channel;
  }
  for (unsigned zone = 0; zone < MUON_ZONES; zone++) {
    const MuonGrid *pads = &muon->grids[MUON_PADS][zone];
    const uint32_t column = 2 * pads->columns - 1, row = 2 * pads->rows - 1;
    const MuonTile *corner = &muon->tiles[muon_tile_index(pads, 0, column, row)];
    layout->pad_width[zone] = sim_max(corner->x / (column + 0.5), corner->dx);
    layout->pad_height[zone] = sim_max(corner->y / (row + 0.5), corner->dy);
  }
  uint8_t version = (uint8_t)muon->bank_version;
  return choose_version("muon", versions.muon, version, version, version, &version, error);
}

/* Fires the tile of this kind that covers a pad, if the pad exists and the time is in the gate. */
static void fire_tile(const MuonLayout *layout, Deposits *deposits, unsigned kind, Pad pad,
                      double ticks) {
  const MuonGrid *pads = &layout->geometry->grids[MUON_PADS][pad.zone];
  const MuonGrid *grid = &layout->geometry->grids[kind][pad.zone];
  if (!muon_tile_exists(pads, pad.column, pad.row)) return;
  const uint32_t column = (uint32_t)((pad.column + 0.5) * grid->columns / pads->columns);
  const uint32_t row = (uint32_t)((pad.row + 0.5) * grid->rows / pads->rows);
  const uint32_t tile = muon_tile_index(grid, pad.quarter, column, row);
  if (layout->channel_of_tile[tile] != NOT_CABLED && ticks >= 0 && ticks < TICKS)
    add_deposit(deposits, layout->channel_of_tile[tile], NO_PARTICLE, floor(ticks));
}

static void fire_pad(const MuonLayout *layout, Deposits *deposits, Pad pad, double ticks) {
  if (muon_reads_pads(layout->geometry, pad.zone)) {
    fire_tile(layout, deposits, MUON_PADS, pad, ticks);
  } else {
    fire_tile(layout, deposits, MUON_X_STRIPS, pad, ticks);
    fire_tile(layout, deposits, MUON_Y_STRIPS, pad, ticks);
  }
}

/* The pads of one row that a crossing is tried against. */
typedef struct {
  Pad first;
  int count;
  const MuonTile *tiles;
} PadRow;

enum { MAX_PAD_ROWS = MUON_REGIONS * (2 * SEARCH_ROWS + 1) };

/* Lists the zone's rows near the crossing, and asks for their tiles, which are far apart in memory.
 */
static PadRow *list_rows(const MuonLayout *layout, uint32_t zone, const Crossing *at,
                         PadRow *rows) {
  const MuonGrid *pads = &layout->geometry->grids[MUON_PADS][zone];
  const uint32_t quarter = at->x > 0 ? (at->y > 0 ? 0 : 1) : (at->y > 0 ? 3 : 2);
  const int column = (int)sim_min(fabsf(at->x) / layout->pad_width[zone], INT16_MAX);
  const int row = (int)sim_min(fabsf(at->y) / layout->pad_height[zone], INT16_MAX);
  const int end = min_int(column + SEARCH_COLUMNS + 1, 2 * (int)pads->columns);
  const int last_row = min_int(row + SEARCH_ROWS, 2 * (int)pads->rows - 1);
  for (int j = max_int(row - SEARCH_ROWS, 0); j <= last_row; j++) {
    const int first =
        max_int(column - SEARCH_COLUMNS, j < (int)pads->rows ? (int)pads->columns : 0);
    if (first >= end) continue;
    const MuonTile *tiles = &layout->geometry->tiles[muon_tile_index(pads, quarter, first, j)];
    prefetch_table(tiles, (size_t)(end - first) * sizeof *tiles);
    *rows++ = (PadRow){{zone, quarter, first, j}, end - first, tiles};
  }
  return rows;
}

/* Each pad is tried at its own z. */
static void cross_row(const MuonLayout *layout, const PadRow *row, const Crossing *at, float reach,
                      double ticks, Deposits *deposits) {
  Pad pad = row->first;
  for (const MuonTile *tile = row->tiles; tile < row->tiles + row->count; tile++, pad.column++) {
    const float dz = tile->z - layout->geometry->station_z[at->plane];
    const float beside = max_float(fabsf(at->x + at->tx * dz - tile->x) - tile->dx,
                                   fabsf(at->y + at->ty * dz - tile->y) - tile->dy);
    if (beside <= reach) fire_pad(layout, deposits, pad, ticks);
  }
}

static void cross_muon(const void *layout, Readout *readout, const Crossing *crossings,
                       size_t count, Random *random) {
  for (const Crossing *at = crossings; at < crossings + count; at++) {
    PadRow rows[MAX_PAD_ROWS], *end = rows;
    for (uint32_t region = 0; region < MUON_REGIONS; region++)
      end = list_rows(layout, at->plane * MUON_REGIONS + region, at, end);
    const float reach = (float)(CROSS_TALK * random_exponential(random));
    const double ticks =
        PROMPT_TICKS + at->delay_ns / TICK_NS + JITTER_TICKS * random_gaussian(random);
    if (!random_chance(random, EFFICIENCY)) continue;
    for (const PadRow *row = rows; row < end; row++)
      cross_row(layout, row, at, reach, ticks, &readout->deposits[PLANE_MUON]);
  }
}

/* A pad of the zone, with a chance that falls as 1 / distance^2 from the beam. */
static Pad burst_centre(const MuonGrid *pads, uint32_t zone, Random *random) {
  for (;;) {
    const double x = 2 * random_uniform(random), y = 2 * random_uniform(random);
    if ((x < 1 && y < 1) || !random_chance(random, 1 / (x * x + y * y))) continue;
    return (Pad){zone, random_below(random, MUON_QUARTERS), (uint32_t)(x * pads->columns),
                 (uint32_t)(y * pads->rows)};
  }
}

/* In R1 and R2 of M2 and M3, the X strips are wires and the Y strips are cathode pads. */
static bool reads_wires_and_cathodes(const MuonGeometry *muon, uint32_t zone) {
  return zone / MUON_REGIONS < 2 && zone % MUON_REGIONS < 2 && !muon_reads_pads(muon, zone);
}

static void add_burst(const MuonLayout *layout, uint32_t zone, Deposits *deposits, Random *random) {
  const MuonGrid *pads = &layout->geometry->grids[MUON_PADS][zone];
  const Pad centre = burst_centre(pads, zone, random);
  const bool flat = random_chance(random, DEBRIS_FLAT_SHARE);
  const double start = flat ? TICKS * random_uniform(random)
                            : PROMPT_TICKS + DEBRIS_DELAY_TICKS * random_exponential(random);
  for (int n = (int)(DEBRIS_EXTRA_PADS * sim_square(random_exponential(random))); n >= 0; n--) {
    const double column = DEBRIS_SPREAD / layout->pad_width[zone] * random_gaussian(random);
    const double row = DEBRIS_SPREAD / layout->pad_height[zone] * random_gaussian(random);
    const double ticks = start + JITTER_TICKS * random_gaussian(random);
    Pad pad = centre;
    pad.column = (uint32_t)sim_min(fabs(centre.column + 0.5 + column), INT16_MAX);
    pad.row = (uint32_t)sim_min(fabs(centre.row + 0.5 + row), INT16_MAX);

    if (reads_wires_and_cathodes(layout->geometry, zone) &&
        random_chance(random, LONE_STRIP_CHANCE))
      fire_tile(layout, deposits, MUON_X_STRIPS + random_below(random, 2), pad, ticks);
    else
      fire_pad(layout, deposits, pad, ticks);
  }
}

/* A channel keeps the time of its first deposit, which takes the place of their sum. */
static Signals collect_digits(Readout *readout) {
  const Signals digits = collect_signals(readout, PLANE_MUON, 0);
  const Deposits *deposits = &readout->deposits[PLANE_MUON];
  const uint32_t *ranks = (const uint32_t *)readout->ranks[PLANE_MUON].data;
  float *earliest = buffer_resize(&readout->scratch, deposits->count * sizeof *earliest);
  for (size_t i = 0; i < deposits->count; i++) earliest[i] = TICKS;
  for (size_t i = 0; i < deposits->count; i++)
    earliest[ranks[i]] = min_float(earliest[ranks[i]], deposits->amount[i]);
  for (Signal *digit = (Signal *)readout->signals.data; digit < digits.end; digit++)
    digit->amount = earliest[digit->number - readout->first_signal[PLANE_MUON]];
  return digits;
}

static uint32_t time_of(const Signal *digit) { return (uint32_t)digit->amount; }

/* Version 2: an empty list of pads, then four blocks of addresses with times. */
static void encode_addresses(Buffer *payload, Signals digits, uint32_t first, uint32_t end) {
  put_u32(payload, 0);
  for (uint32_t block = 1; block <= BANK_BLOCKS; block++) {
    const Signals own = take_below(&digits, first + (end - first) * block / BANK_BLOCKS);
    put_u16(payload, (uint16_t)(own.end - own.next));
    for (const Signal *digit = own.next; digit < own.end; digit++)
      put_u16(payload, (uint16_t)((digit->channel - first) | time_of(digit) << 12));
  }
  if (payload->size % 4) put_u16(payload, 0);
}

/* In nibbles: the record's length, a map of the channels with the highest first, and their times.
 */
static void encode_link(Buffer *payload, Signals digits, uint32_t first) {
  uint8_t nibbles[1 + MAP_NIBBLES + MAX_LINK_TIMES + 1] = {0};
  unsigned used = digits.next < digits.end ? 1 + MAP_NIBBLES : 1;
  for (const Signal *digit = digits.next; digit < digits.end; digit++) {
    const uint32_t channel = digit->channel - first;
    nibbles[MAP_NIBBLES - channel / 4] |= (uint8_t)(1 << channel % 4);
    if (digit - digits.next < MAX_LINK_TIMES) nibbles[used++] = (uint8_t)time_of(digit);
  }
  nibbles[0] = (uint8_t)((used + 1) / 2 - 1);
  for (unsigned i = 0; i < used; i += 2)
    put_u8(payload, (uint8_t)(nibbles[i] << 4 | nibbles[i + 1]));
}

/* Version 3: no flags, then a record for each active link. */
static void encode_links(Buffer *payload, Signals digits, uint32_t first, uint32_t end) {
  put_u8(payload, 0);
  for (uint32_t link = first; link < end; link += MUON_LINK_CHANNELS)
    encode_link(payload, take_below(&digits, link + MUON_LINK_CHANNELS), link);
}

static uint32_t source_id(const MuonGeometry *muon, uint32_t bank) {
  if (muon->bank_version == 2) return bank;
  const bool side_a = muon_quarter(muon->channel_tile[muon->bank_first[bank]]) < 2;
  return (uint32_t)(side_a ? SIDE_A : SIDE_C) << SUBSYSTEM_SHIFT | bank;
}

static void finish_muon(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const MuonLayout *layout = memory;
  const MuonGeometry *muon = layout->geometry;
  const double tev = readout->shower_energy / 1e6;
  for (uint32_t zone = 0; zone < MUON_ZONES; zone++) {
    const double mean = tev * BURSTS[zone / MUON_REGIONS][zone % MUON_REGIONS];
    for (uint32_t n = random_poisson(random, mean); n > 0; n--)
      add_burst(layout, zone, &readout->deposits[PLANE_MUON], random);
  }
  Signals digits = collect_digits(readout);
  for (uint32_t bank = 0; bank < muon->n_banks; bank++) {
    const uint32_t first = muon->bank_first[bank], end = muon->bank_first[bank + 1];
    if (first == end) continue;
    (muon->bank_version == 2 ? encode_addresses : encode_links)(
        &readout->payload, take_below(&digits, end), first, end);
    flush_bank(readout, BANK_MUON, (uint8_t)muon->bank_version, source_id(muon, bank), out);
  }
}

static void list_muon(const void *memory, Buffer *list) {
  const MuonGeometry *muon = ((const MuonLayout *)memory)->geometry;
  for (uint32_t bank = 0; bank < muon->n_banks; bank++)
    for (uint32_t c = muon->bank_first[bank]; c < muon->bank_first[bank + 1]; c++)
      if (muon->channel_tile[c])
        add_channels(list, (Targets){muon->channel_tile[c], 1, c, (uint16_t)source_id(muon, bank)});
}

const Subdetector MUON_READOUT = {"MuonGeometry", sizeof(MuonLayout), MUON_STATIONS, prepare_muon,
                                  cross_muon,     finish_muon,        list_muon};
