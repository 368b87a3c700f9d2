/* Exact clusters from one sensor's super-pixels: the largest sets of fired pixels that are
 * connected through sides or corners.
 *
 * A super-pixel is 2 columns by 4 rows, so its fired pixels form one connected piece, or two with
 * an empty row between them. The super-pixels are sorted by column and row, which puts the
 * neighbours of each just before it, and pieces that touch are joined by union-find. The words'
 * "isolated" bit is not trusted, and an address may repeat. */
#pragma once

#include "device/velo/banks.h"

/* A word: the hit map in bits 0-7 (4 rows of the left column, then of the right), the super-pixel's
 * row in bits 8-13 and column in bits 14-22, and in version 4 the sensor of the pair in bit 23. */
enum { PIXEL_MAP = 0xFF, PIXEL_FIELDS = 0x7FFFFF };
enum { SUPER_COLUMNS = 2, SUPER_ROWS = 4, PIECES_PER_WORD = 2 };

HOT int super_row(uint32_t word) { return (int)(word >> 8 & 63); }
HOT int super_column(uint32_t word) { return (int)(word >> 14 & 511); }
HOT uint32_t left_rows(uint32_t word) { return word & 15; }
HOT uint32_t right_rows(uint32_t word) { return word >> SUPER_ROWS & 15; }
HOT uint32_t fired_rows(uint32_t word) { return left_rows(word) | right_rows(word); }

/* Connected pixels. Once clustering is done, the sums are over a whole cluster. */
typedef struct {
  uint32_t word;  /* with only this piece's pixels in the hit map */
  int32_t parent; /* an earlier piece of the same cluster, or itself */
  int32_t n_pixels, column_sum, row_sum;
} Piece;

/* Copies words in order of a field, keeping the order of equal ones. `places` has an entry for each
 * value of the field. */
DEVICE void sort_by_field(const uint32_t *from, uint32_t *to, int count, int shift, int values,
                          uint32_t *places) {
  for (int v = 0; v < values; v++) places[v] = 0;
  for (int w = 0; w < count; w++) places[from[w] >> shift & (values - 1)]++;
  for (int v = 1; v < values; v++) places[v] += places[v - 1];
  for (int w = count - 1; w >= 0; w--) to[--places[from[w] >> shift & (values - 1)]] = from[w];
}

/* Sorts the words of `sensor` by address, merging equal ones. Returns how many there are. A word
 * with an impossible column is left out, and sets `*impossible`. It works in the room of the
 * sensor's pieces. */
DEVICE int sort_super_pixels(VeloBank bank, int sensor, uint32_t *sorted, Piece *pieces,
                             bool *impossible) {
  enum { FEW_WORDS = 128 }; /* which are sorted by insertion, whose time grows as the square */
  int count = 0;
  for (int w = 0; w < bank.n_words; w++) {
    const uint32_t raw = load_u32(bank.words + 4 * w), word = raw & PIXEL_FIELDS;
    const bool off_sensor = super_column(word) >= VELO_COLUMNS / SUPER_COLUMNS;
    *impossible |= off_sensor;
    if (off_sensor || sensor_of_word(bank, raw, PIXEL_SENSOR_BIT) != sensor || !(word & PIXEL_MAP))
      continue;
    int place = count++;
    if (place < FEW_WORDS)
      for (; place > 0 && sorted[place - 1] > word; place--) sorted[place] = sorted[place - 1];
    sorted[place] = word;
  }
  if (count > FEW_WORDS) { /* then the room, ten words for each, holds a copy and 512 places */
    uint32_t *by_row = (uint32_t *)pieces;
    sort_by_field(sorted, by_row, count, 8, 64, by_row + count);
    sort_by_field(by_row, sorted, count, 14, 512, by_row + count);
  }
  int distinct = 0;
  for (int w = 0; w < count; w++) {
    if (distinct > 0 && (sorted[w] ^ sorted[distinct - 1]) <= PIXEL_MAP)
      sorted[distinct - 1] |= sorted[w];
    else
      sorted[distinct++] = sorted[w];
  }
  return distinct;
}

/* For 4 bits: how many are set, and the sum of their positions. Each is a table of 16 nibbles. */
HOT int rows_count(uint32_t rows) { return (int)(0x4332322132212110 >> 4 * rows & 15); }
HOT int rows_sum(uint32_t rows) { return (int)(0x6655443333221100 >> 4 * rows & 15); }

HOT Piece lone_piece(uint32_t word, int index) {
  const int n_right = rows_count(right_rows(word)), n = rows_count(left_rows(word)) + n_right;
  const int row_offsets = rows_sum(left_rows(word)) + rows_sum(right_rows(word));
  const Piece piece = {word, index, n, n * SUPER_COLUMNS * super_column(word) + n_right,
                       n * SUPER_ROWS * super_row(word) + row_offsets};
  return piece;
}

/* `earlier` is in the same column of super-pixels as `word`, or in the one before. */
HOT bool pieces_touch(uint32_t word, uint32_t earlier) {
  const int step = super_row(earlier) - super_row(word);
  if (step < -1 || step > 1) return false;
  const bool same_column = super_column(word) == super_column(earlier);
  const uint32_t own = (same_column ? fired_rows(word) : left_rows(word)) << SUPER_ROWS;
  const uint32_t other = same_column ? fired_rows(earlier) : right_rows(earlier);
  return (own << 1 | own | own >> 1) & other << SUPER_ROWS * (step + 1);
}

HOT int root_piece(Piece *pieces, int p) {
  while (pieces[p].parent != p) p = pieces[p].parent = pieces[pieces[p].parent].parent;
  return p;
}

HOT void join_pieces(Piece *pieces, int a, int b) {
  const int root_a = root_piece(pieces, a), root_b = root_piece(pieces, b);
  if (root_a == root_b) return;
  Piece *kept = &pieces[min_int(root_a, root_b)], *joined = &pieces[max_int(root_a, root_b)];
  joined->parent = kept->parent;
  kept->n_pixels += joined->n_pixels;
  kept->column_sum += joined->column_sum;
  kept->row_sum += joined->row_sum;
}

HOT void add_piece(Piece *pieces, int index, uint32_t word) {
  pieces[index] = lone_piece(word, index);
  const int reach = super_column(word) - 1;
  for (int p = index - 1; p >= 0 && super_column(pieces[p].word) >= reach; p--)
    if (pieces_touch(word, pieces[p].word)) join_pieces(pieces, index, p);
}

/* Leaves the clusters at the start of `pieces`, which needs room for PIECES_PER_WORD for each word,
 * and returns their number. */
DEVICE int cluster_super_pixels(const uint32_t *sorted, int count, Piece *pieces) {
  int n_pieces = 0, n_clusters = 0;
  for (int w = 0; w < count; w++) {
    const uint32_t rows = fired_rows(sorted[w]);
    const uint32_t upper_rows = rows & (rows + (rows & -rows)); /* past the lowest run of ones */
    const uint32_t upper = upper_rows << SUPER_ROWS | upper_rows;
    add_piece(pieces, n_pieces++, sorted[w] & ~upper);
    if (upper) add_piece(pieces, n_pieces++, sorted[w] & (upper | ~(uint32_t)PIXEL_MAP));
  }
  for (int p = 0; p < n_pieces; p++)
    if (pieces[p].parent == p) pieces[n_clusters++] = pieces[p];
  return n_clusters;
}
