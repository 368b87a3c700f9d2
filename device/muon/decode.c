/* Muon banks to hits.
 *
 * Digits set bits in a word for each sector, within which every X strip crosses every Y strip. So
 * crossing needs no sort and no search, and hits come out in the order of the sectors, whatever the
 * order of the banks. A strip that crosses nothing is a hit by itself. */
#include "device/model/muon.h"
#include "device/muon/banks.h"

#define ALGORITHM muon_decode
#define HELP "Decodes the muon stations, and crosses their strips into pads."
#define SIGNATURE                                \
  BANKS(RAW_MUON, banks)                         \
  CONDITION(MuonGeometry, geometry)              \
  OUTPUT(MuonHits, hits, "the hits, by station") \
  PROPERTY(int, max_hits, 30000, 1, 65535, "", "an event with more is flagged")
#include "stream/declare.h"

enum { X_STRIP_BITS = (1 << MUON_FIRST_Y_BIT) - 1 };

HOT vint hits_in_sector(vint word) {
  const vint n_x = vcount_bits(word & X_STRIP_BITS), n_y = vcount_bits(word & ~X_STRIP_BITS);
  return viselect(vieq(n_x * n_y, visplat(0)), n_x + n_y, n_x * n_y);
}

DEVICE void count_hits(const Args *a, Block *block) {
  const int32_t *words = (const int32_t *)read_muon_banks(a->geometry, a->banks, block).words;
  int counts[MUON_STATIONS], total = 0;
  UNROLL for (int station = 0; station < MUON_STATIONS; station++) {
    const int first = (int)a->geometry->first_sector[station];
    const int n_sectors = (int)a->geometry->first_sector[station + 1] - first;
    vint sum = visplat(0);
    FOR_LANES(s, n_sectors) sum += hits_in_sector(viload(words + first + s, vfirst(n_sectors - s)));
    total += counts[station] = block_sum(sum);
  }
  if (total > a->max_hits)
    flag_event(block, FLAG_OVERSIZED);
  else if (thread_index() == 0)
    memcpy(COUNTS(a->hits, block->event), counts, sizeof counts);
}
KERNEL(count_hits, 64, 6)

HOT void write_hit(MuonHits hits, int row, const MuonTile *tile, uint8_t time, bool uncrossed) {
  const MuonTile own = *tile;
  hits.x[row] = own.x;
  hits.y[row] = own.y;
  hits.z[row] = own.z;
  hits.dx[row] = own.dx;
  hits.dy[row] = own.dy;
  hits.tile[row] = own.id;
  hits.time[row] = time;
  hits.uncrossed[row] = uncrossed;
}

/* A crossing takes the time of its X strip. */
HOT void write_sector(const MuonGeometry *muon, FiredChannels fired, int number, MuonHits hits,
                      int row) {
  const MuonSector sector = muon->sectors[number];
  const uint8_t *times = fired.times + number * MUON_SECTOR_BITS;
  const uint32_t x_strips = fired.words[number] & X_STRIP_BITS;
  const uint32_t y_strips = fired.words[number] >> MUON_FIRST_Y_BIT;
  uint32_t x_left = x_strips, y_left = y_strips;
  do { /* one loop over all pairs, with no branch in it but its end */
    const int i = x_left ? lowest_bit(x_left) : 0, j = y_left ? lowest_bit(y_left) : 0;
    const uint32_t strip = x_strips ? sector.first_x + i : sector.first_y + j * sector.y_stride;
    const bool crossed = (x_strips != 0) & (y_strips != 0);
    const uint32_t tile = crossed ? sector.first_pad + i + j * sector.pad_stride : strip;
    write_hit(hits, row++, &muon->tiles[tile], times[x_strips ? i : MUON_FIRST_Y_BIT + j],
              !crossed);
    x_left &= x_left - 1;
    y_left &= y_left - (x_left == 0);
    x_left = x_left == 0 && y_left != 0 ? x_strips : x_left;
  } while (x_left | y_left);
}

DEVICE void write_hits(const Args *a, Block *block) {
  const MuonHits hits = OF_EVENT(MuonHits, a->hits, block->event);
  if (hits.rows == 0) return;
  const int n_sectors = (int)a->geometry->first_sector[MUON_STATIONS];
  int32_t *busy = SCRATCH(block, int32_t, hits.rows + LANES);
  int32_t *busy_words = SCRATCH(block, int32_t, hits.rows + LANES);
  const FiredChannels fired = read_muon_banks(a->geometry, a->banks, block);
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
  FOR_ITEMS(b, n_busy) write_sector(a->geometry, fired, busy[b], hits, first_row[b]);
}
KERNEL(write_hits, 128, 12)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_hits, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, write_hits, a);
}
