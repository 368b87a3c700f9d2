/* Muon banks to hits.
 *
 * Digits set bits in a word for each sector, within which every X strip crosses every Y strip. So
 * crossing needs no sort and no search, and hits come out in the order of the sectors, whatever the
 * order of the banks. A strip that crosses nothing is a hit by itself. */
#include "device/model/muon.h"
#include "device/muon/banks.h"

#define ALGORITHM muon_decode
#define HELP "Decodes the muon stations, and crosses their strips into pads."
#define SIGNATURE                                                                \
  MUON_READOUT_SIGNATURE                                                         \
  HISTOGRAM(by_source, MUON_MAX_BANKS, 0, MUON_MAX_BANKS, "digits of each bank") \
  OUTPUT(MuonHits, hits, "the hits, by station")                                 \
  PROPERTY(int, max_hits, 30000, 1, 65535, "", "an event with more is flagged")
#include "stream/declare.h"

enum { X_STRIP_BITS = (1 << MUON_FIRST_Y_BIT) - 1, USUAL_BANK_SIZE = 128 };

HOT MuonReadout readout_of(const Args *a) {
  const MuonReadout readout = {a->geometry, a->masks, a->banks, a->noisy_digits};
  return readout;
}

HOT vint hits_in_sector(vint word) {
  const vint n_x = vcount_bits(word & X_STRIP_BITS), n_y = vcount_bits(word & ~X_STRIP_BITS);
  return viselect(vieq(n_x * n_y, visplat(0)), n_x + n_y, n_x * n_y);
}

DEVICE void count_hits(const Args *a, Block *block) {
  const MuonGeometry *muon = a->geometry;
  prefetch_banks(a->banks, block->event, USUAL_BANK_SIZE);
  prefetch_table(block, muon->channel_bit,
                 muon->bank_first[muon->n_banks] * sizeof *muon->channel_bit);
  const int32_t *words =
      (const int32_t *)read_muon_banks(readout_of(a), false, &a->by_source, block).words;
  int counts[MUON_STATIONS], total = 0;
  UNROLL for (int station = 0; station < MUON_STATIONS; station++) {
    const int first = (int)muon->first_sector[station];
    const int n_sectors = (int)muon->first_sector[station + 1] - first;
    vint sum = visplat(0);
    FOR_LANES(s, n_sectors) sum += hits_in_sector(viload(words + first + s, vfirst(n_sectors - s)));
    total += counts[station] = block_sum(sum);
  }
  if (total > a->max_hits)
    flag_event(block, FLAG_OVERSIZED);
  else if (thread_index() == 0)
    memcpy(COUNTS(a->hits, block->event), counts, sizeof counts);
}
KERNEL(count_hits, 64, 7)

HOT void note_hit(const MuonGeometry *muon, MuonHits hits, int row, uint32_t tile, uint8_t time,
                  bool uncrossed) {
  prefetch(&muon->tiles[tile].x); /* they are too many to stay in the cache */
  prefetch(&muon->tiles[tile].id);
  hits.tile[row] = tile;
  hits.time[row] = time;
  hits.uncrossed[row] = uncrossed;
}

/* Leaves each hit's place in MuonGeometry.tiles in its `tile`. A crossing takes the time of its X
 * strip. */
HOT void cross_strips(const MuonGeometry *muon, FiredChannels fired, int number, MuonHits hits,
                      int row) {
  const MuonSector sector = muon->sectors[number];
  const uint8_t *times = fired.times + number * MUON_SECTOR_BITS;
  const uint32_t x_strips = fired.words[number] & X_STRIP_BITS;
  const uint32_t y_strips = fired.words[number] >> MUON_FIRST_Y_BIT;
  for (uint32_t y_left = y_strips; y_left; y_left &= y_left - 1) {
    const int j = lowest_bit(y_left);
    for (uint32_t x_left = x_strips; x_left; x_left &= x_left - 1) {
      const int i = lowest_bit(x_left);
      note_hit(muon, hits, row++, sector.first_pad + i + j * sector.pad_stride, times[i], false);
    }
  }
  if (x_strips && y_strips) return;
  for (uint32_t left = fired.words[number]; left; left &= left - 1) {
    const int bit = lowest_bit(left), j = bit - MUON_FIRST_Y_BIT;
    const uint32_t tile = j < 0 ? sector.first_x + bit : sector.first_y + j * sector.y_stride;
    note_hit(muon, hits, row++, tile, times[bit], true);
  }
}

HOT void place_hits(const MuonGeometry *muon, MuonHits hits) {
  FOR_ITEMS(row, hits.rows) {
    const MuonTile tile = muon->tiles[hits.tile[row]];
    hits.x[row] = tile.x;
    hits.y[row] = tile.y;
    hits.z[row] = tile.z;
    hits.dx[row] = tile.dx;
    hits.dy[row] = tile.dy;
    hits.tile[row] = tile.id;
  }
}

DEVICE void write_hits(const Args *a, Block *block) {
  const MuonHits hits = OF_EVENT(MuonHits, a->hits, block->event);
  if (hits.rows == 0) return;
  const int n_sectors = (int)a->geometry->first_sector[MUON_STATIONS];
  prefetch_table(block, a->geometry->sectors, n_sectors * sizeof(MuonSector));
  int32_t *busy = SCRATCH(block, int32_t, hits.rows + LANES);
  int32_t *busy_words = SCRATCH(block, int32_t, hits.rows + LANES);
  const FiredChannels fired = read_muon_banks(readout_of(a), true, NULL, block);
  int n_busy = 0;
  FOR_LANES_TOGETHER(s, n_sectors) {
    const vint word = viload((const int32_t *)fired.words + s, vfirst(n_sectors - s));
    const Append at = block_append(vine(word, visplat(0)), &n_busy);
    viappend_padded(busy, viota(s), at);
    viappend_padded(busy_words, word, at);
  }
  block_sync();

  int32_t *first_row = busy_words;
  FOR_LANES(b, n_busy) {
    const vmask valid = vfirst(n_busy - b);
    vistore(first_row + b, hits_in_sector(viload(busy_words + b, valid)), valid);
  }
  block_scan((uint32_t *)first_row, (uint32_t *)first_row, n_busy);
  FOR_ITEMS(b, n_busy) cross_strips(a->geometry, fired, busy[b], hits, first_row[b]);
  block_sync();
  place_hits(a->geometry, hits);
}
KERNEL(write_hits, 128, 13)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_hits, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, write_hits, a);
}
