/* The fast road search: a Hough transform in one parameter, done 32 bins to a word.
 *
 * An item (a hit, or part of a track) leaves one parameter free, and as that runs over its range
 * the road's x moves linearly in every layer, at a rate that is the same for all items. So each
 * layer's free hits are drawn once on a strip of bits, stretched by one over that rate. An item
 * then only slides the strips against each other, and a bin where enough of them have a bit is a
 * peak:
 *
 *     pivot layer    ......1...........1.....1.......   one bit for each hit
 *     layer 1        ..111.............111..111......   each hit as wide as its window
 *     layer 2        ...........11111.11111..........
 *     layer 3        .....111.........111........111.
 *     3 votes        ..................1.............
 *
 * plain_peak() is the same for one bin, hit by hit. The finders then weigh each peak (road.h). */
#pragma once

#include "device/portable/bit_runs.h"
#include "device/portable/lists.h"
#include "device/scifi/hit_index.h"

/* A stretch is the part of an item's range that is searched in one go. */
enum { STRETCH_BINS = 32 * RUN_WORDS };
enum { MAX_STRIPS = SCIFI_LAYERS + 2, ALL_STRIP_WORDS = 5700 };

/* Empty bins: at each end of a half's hits, for their widths. */
enum { EDGE_BINS = 64, MAX_HIT_BINS = 31 };

/* What the rounding of a stretch's start and of the pivot's hit adds to a window, on either side.
 */
#define ROUNDING_BINS 0.4f

/* In mm, to either side of a hit. It grows from x = 0 outwards, where tracks are slower. */
typedef struct {
  float inner, outer, outer_from;
} Window;

typedef struct {
  int layer;
  float bins_per_mm[2]; /* for each half: the same, or opposite */
  Window window;        /* unless it is thin */

  /* From lay_out_strips(). */
  int centre[2];  /* the bit of x = 0 */
  int half_words; /* to either side of it */
  int widening;   /* the bins that widen_strips() has added to each hit, all below it */
} Strip;

/* The first one or two strips are pivots: a peak lies on a hit of one. The others vote. */
typedef struct {
  int n_pivots, n_strips;
  int n_thin;        /* the first so many are drawn with one bit a hit, and widened if they vote */
  int max_stretches; /* of one item, which follow each other */
} Roles;

/* It lies in a GPU's shared memory. */
typedef struct {
  uint32_t bits[ALL_STRIP_WORDS + LANES];
  Strip strips[MAX_STRIPS];
  int capacity;     /* of stretches, with two to spare */
  int32_t *starts;  /* for each strip in turn, each stretch's first bit */
  int32_t *items;   /* for each stretch: its item << 16 */
  int32_t *rules;   /* likewise: see stretch_rules() */
  int32_t *queue;   /* of peaks: the item << 16 | the bit in the first pivot's strip */
  uint32_t queued;  /* for the queue's SharedCount */
  uint32_t n_peaks; /* in the event so far */
} Search;

enum { QUEUE_FULL = 1024 }; /* each thread may then still add a vector */

HOT int stretch_capacity(int n_stretches) { return (n_stretches / LANES + 3) * LANES; }

/* The memory that a search needs. */
HOT int search_words(int n_stretches, int n_strips) {
  return stretch_capacity(n_stretches) * (n_strips + 2) + QUEUE_FULL +
         (block_threads() + 1) * LANES;
}

/* One thread calls it. Between searches, `words` may hold something else. */
DEVICE void open_search(Search *search, int32_t *words, int n_stretches, int n_strips) {
  const ptrdiff_t capacity = search->capacity = stretch_capacity(n_stretches);
  search->queued = search->n_peaks = 0;
  search->items = words;
  search->rules = words + capacity;
  search->starts = words + 2 * capacity;
  search->queue = search->starts + n_strips * capacity;
}

/* Strips */

/* Empty words around each half of a strip, for an item whose range misses the layer. */
HOT int gap_words(Roles roles) { return roles.max_stretches * RUN_WORDS + 2; }

/* The first strip's bits must be few enough for the queue, which numbers them in 16. */
HOT float wanted_bins_per_mm(const Strip *strips, int k) {
  return clamp_float(fabsf(strips[k].bins_per_mm[0]), 0, k == 0 ? 4 : 100);
}

/* Gives each strip its words, with wider bins if they would not fit. */
DEVICE void lay_out_strips(Strip *strips, Roles roles) {
  const int n_strips = roles.n_strips, gap = gap_words(roles);
  const int overhead = gap + 2 * n_strips * (gap + 2 * (EDGE_BINS / 32 + 1));
  float words = 0;
  for (int k = 0; k < n_strips; k++)
    words += 4 * HALF_WIDTH_MM / 32 * wanted_bins_per_mm(strips, k);
  const float shrink = min_float((float)(ALL_STRIP_WORDS - overhead - 1) / words, 1);
  int used = gap;
  for (int k = 0; k < n_strips; k++) {
    Strip *strip = &strips[k];
    const float size = wanted_bins_per_mm(strips, k) * shrink;
    strip->half_words = (int)(size * (HALF_WIDTH_MM / 32)) + EDGE_BINS / 32 + 1;
    strip->widening = 0;
    for (int half = 0; half < 2; half++) {
      strip->bins_per_mm[half] = strip->bins_per_mm[half] < 0 ? -size : size;
      strip->centre[half] = 32 * (used + strip->half_words);
      used += 2 * strip->half_words + gap;
    }
  }
}

/* The bins of a hit, counted from the strip's centre. */
typedef struct {
  vint first, count;
} HitBins;

HOT HitBins bins_of_hit(const Strip *strip, int half, bool is_thin, vfloat hit_x) {
  const float bias = 32768, scale = strip->bins_per_mm[half]; /* to round downwards */
  const vfloat x = vclamp(hit_x, -HALF_WIDTH_MM, HALF_WIDTH_MM);
  if (is_thin) {
    const HitBins bins = {vto_int(vfma(x, vsplat(scale), vsplat(bias))) - (int)bias, visplat(1)};
    return bins;
  }
  const Window w = strip->window;
  const vfloat mm = vfma(vmin(vabs(x), vsplat(w.outer_from)),
                         vsplat((w.outer - w.inner) / w.outer_from), vsplat(w.inner));
  const vfloat reach = vclamp(vfma(mm, vsplat(fabsf(scale)), vsplat(ROUNDING_BINS)), 0.5f,
                              MAX_HIT_BINS / 2.0f - 0.5f);
  const vfloat middle = vfma(x, vsplat(scale), vsplat(bias + 0.5f));
  const vint first = vto_int(middle - reach);
  const HitBins bins = {first - (int)bias, vto_int(middle + reach) - first};
  return bins;
}

/* Neighbouring hits share words, and a CPU would wait for each store. So the halves take turns. */
HOT void draw_strip(Search *search, const HitIndex *index, int k, bool is_thin) {
  const Strip strip = search->strips[k];
  const float *x = index->free_x;
  const int *first = index->free_first + zone_of(strip.layer, 0),
            *end = index->free_end + zone_of(strip.layer, 0);
  const int starts[2] = {first[0], first[1]}, counts[2] = {end[0] - first[0], end[1] - first[1]};
  FOR_CANDIDATES(i, 0, max_int(counts[0], counts[1])) {
    UNROLL for (int half = 0; half < 2; half++) {
      const vmask live = vfirst(counts[half] - i);
      if (!vany(live)) continue;
      const HitBins bins = bins_of_hit(&strip, half, is_thin, vload(x + starts[half] + i, live));
      const vint ones = viselect(live, (1 << bins.count) - 1, visplat(0));
      if (is_thin)
        vset_bit(search->bits, bins.first + strip.centre[half], (vuint)ones);
      else
        vset_bits(search->bits, bins.first + strip.centre[half], (vuint)ones);
    }
  }
}

/* Draws the free hits, once the finder has described the strips. It begins and ends with a
 * block_sync(). */
DEVICE void draw_strips(Search *search, const HitIndex *index, Roles roles) {
  block_sync();
  if (thread_index() == 0) lay_out_strips(search->strips, roles);
  block_sync();
  const Strip *last = &search->strips[roles.n_strips - 1];
  const int n_words = last->centre[1] / 32 + last->half_words + gap_words(roles);
  FOR_LANES(w, n_words) vistore((int32_t *)search->bits + w, visplat(0), vall());
  block_sync();
  FOR_WARPS(k, roles.n_strips) {
    if (k < roles.n_thin)
      draw_strip(search, index, k, true);
    else
      draw_strip(search, index, k, false);
  }
  block_sync();
}

/* Gives each hit of a strip `bins` more, which must not exceed those that it has. One warp calls
 * it. */
HOT void widen_strip(Search *search, Strip *strip, int bins) {
  const int first = strip->centre[0] / 32 - strip->half_words,
            end = strip->centre[1] / 32 + strip->half_words;
  int32_t *words = (int32_t *)search->bits;
  FOR_CANDIDATES(w, first, end) {
    const vmask live = vfirst(end - w);
    const vuint own = (vuint)viload_padded(words + w, live),
                next = (vuint)viload_padded(words + w + 1, live);
    warp_sync();
    vistore(words + w, (vint)(own | own >> bins | next << (32 - bins)), live);
  }
  warp_sync();
  if (warp_lane() == 0) strip->widening += bins;
  warp_sync();
}

/* Widens a thin strip's hits to about `half_width` mm. One warp calls it. */
DEVICE void widen_to(Search *search, Strip *strip, float half_width) {
  const float reach = fmaf(half_width, fabsf(strip->bins_per_mm[0]), ROUNDING_BINS);
  const int wanted = (int)clamp_float(2 * reach - 0.5f, 0, MAX_HIT_BINS);
  while (strip->widening < wanted)
    widen_strip(search, strip, min_int(wanted - strip->widening, 1 + strip->widening));
}

/* Stretches */

/* The `length` bins from a stretch's start are searched, for at least `votes` (1 to 16). The first
 * `lenient` have two votes for nothing. */
enum { LENGTH_MASK = 0xFFF, LENIENT_SHIFT = 12, LENIENT_MASK = 0x1FF, VOTES_SHIFT = 28 };
HOT vint stretch_rules(vint length, vint lenient, vint votes) {
  return length | lenient << (int)LENIENT_SHIFT | (vint)((vuint)(16 - votes) << (int)VOTES_SHIFT);
}

HOT vfloat of_half(vint half, float lower, float upper) {
  return vselect(vieq(half, visplat(0)), vsplat(lower), vsplat(upper));
}

/* Appends stretches, each of which has `road` at the start of its bin number `anchor`. All threads
 * call it together. */
HOT void add_stretches(const Search *search, const HitIndex *index, Roles roles, vint item,
                       vint half, Segment road, float anchor, vint rules, vmask wanted,
                       int *count) {
  const Append at = block_append(wanted, count);
  viappend_padded(search->items, (vint)((vuint)item << 16), at);
  viappend_padded(search->rules, rules, at);
  const float bias = 32768;
  vfloat rounding = vsplat(bias - anchor); /* the others share the pivot's, and are then rounded */
  UNROLL for (int k = 0; k < roles.n_strips; k++) {
    const Strip *strip = &search->strips[k];
    const vfloat scale = of_half(half, strip->bins_per_mm[0], strip->bins_per_mm[1]);
    const float reach = (float)(32 * strip->half_words), middle = 0.5f * (float)strip->widening;
    const vfloat exact =
        vclamp(vfma(segment_fibre(road, index->layers[strip->layer]), scale, rounding - middle),
               bias - reach - (float)(roles.max_stretches * STRETCH_BINS), bias + reach);
    const vint start = vto_int(exact);
    if (k == 0) rounding += vto_float(start) - exact + 0.5f;
    const vint centre =
        (-half & (strip->centre[1] - strip->centre[0])) + (strip->centre[0] - (int)bias);
    viappend_padded(search->starts + (ptrdiff_t)k * search->capacity, start + centre, at);
  }
}

/* Moves on to the next stretch of each item whose range has one, and returns their number. */
HOT int advance_stretches(const Search *search, Roles roles, int n_stretches) {
  int count = 0;
  FOR_LANES_TOGETHER(i, n_stretches) {
    const vmask live = vfirst(n_stretches - i);
    const vint item = viload(search->items + i, live), rules = viload(search->rules + i, live);
    /* All are read before the append's sync, after which others write here. */
    vint starts[MAX_STRIPS] = {visplat(0)};
    UNROLL for (int k = 0; k < roles.n_strips; k++) starts[k] =
        viload(search->starts + (ptrdiff_t)k * search->capacity + i, live);
    const Append at = block_append(vigt(rules & (int)LENGTH_MASK, visplat(STRETCH_BINS)), &count);
    viappend_padded(search->items, item, at);
    viappend_padded(search->rules, rules - (int)STRETCH_BINS, at);
    UNROLL for (int k = 0; k < roles.n_strips; k++) viappend_padded(
        search->starts + (ptrdiff_t)k * search->capacity, starts[k] + (int)STRETCH_BINS, at);
  }
  return count;
}

/* Peaks */

/* The bit of the first pivot's strip that lies between its halves. */
HOT int upper_half_from(const Search *search) {
  return (search->strips[0].centre[0] + search->strips[0].centre[1]) / 2;
}

/* What vote() does, for one bin of one stretch. */
DEVICE bool plain_peak(const Search *search, const HitIndex *index, Roles roles, int stretch,
                       int bin) {
  const int half = search->starts[stretch] + bin >= upper_half_from(search),
            rules = search->rules[stretch];
  bool has_hit[MAX_STRIPS] = {false};
  int votes = bin < (rules >> LENIENT_SHIFT & LENIENT_MASK) ? 2 : 0;
  for (int k = 0; k < roles.n_strips; k++) {
    const Strip *strip = &search->strips[k];
    const int zone = zone_of(strip->layer, half);
    const int own = search->starts[k * search->capacity + stretch] + bin - strip->centre[half];
    for (int h = index->free_first[zone]; h < index->free_end[zone]; h++) {
      const HitBins bins = bins_of_hit(strip, half, k < roles.n_thin, vsplat(index->free_x[h]));
      const int past_first = own - LANE(bins.first, 0);
      has_hit[k] |= past_first >= -strip->widening && past_first < LANE(bins.count, 0);
    }
    votes += k >= roles.n_pivots && has_hit[k];
  }
  const bool on_pivot = has_hit[0] || (roles.n_pivots == 2 && has_hit[1]);
  return bin < (rules & LENGTH_MASK) && on_pivot &&
         votes >= 16 - (int)((uint32_t)rules >> VOTES_SHIFT);
}

/* A binary counter for each bit of a word, with no more digits than the voters need. It starts so
 * that enough votes carry into `enough`. */
typedef struct {
  int n_digits;
  vuint digits[4], enough;
} Votes;

HOT vuint spread_bit(vint x, int bit) { return (vuint)((vint)((vuint)x << (31 - bit)) >> 31); }

HOT Votes no_votes(int most, vint rules) {
  Votes votes;
  votes.n_digits = most <= 4 ? 2 : most <= 8 ? 3 : 4;
  votes.enough = (vuint)visplat(0);
  UNROLL for (int d = 0; d < 4; d++) votes.digits[d] = spread_bit(rules, VOTES_SHIFT + d);
  return votes;
}

HOT void add_twos(Votes *votes, vuint carry) {
  UNROLL for (int d = 1; d < votes->n_digits; d++) {
    const vuint before = votes->digits[d];
    votes->digits[d] ^= carry;
    carry &= before;
  }
  votes->enough |= carry;
}

HOT void add_votes(Votes *votes, vuint one, vuint other) {
  const vuint either = one ^ other;
  add_twos(votes, (one & other) | (votes->digits[0] & either));
  votes->digits[0] ^= either;
}

/* The bits of each word of a stretch that are among its first `bins`. */
HOT vuint first_bins(vint bins, int word) { return vlow_bits(bins - vfirst_bit_of_word(word)); }

/* The peaks in the words from `word` on, which count through all stretches. The voters are an even
 * number, and no stretch needs more votes than they and its leniency can give. */
HOT vuint vote(const Search *search, Roles roles, const int32_t *starts, ptrdiff_t capacity,
               int word) {
  const vint rules = vload_of_runs(starts - capacity, word);
  Votes votes = no_votes(roles.n_pivots == 2 ? roles.n_strips : roles.n_strips - 1, rules);
  vuint pivots = vload_runs(search->bits, starts, word);
  if (roles.n_pivots == 2) {
    add_twos(&votes, first_bins(rules >> (int)LENIENT_SHIFT & (int)LENIENT_MASK, word));
    pivots |= vload_runs(search->bits, starts + capacity, word);
  }
  UNROLL for (int k = roles.n_pivots; k < roles.n_strips; k += 2)
      add_votes(&votes, vload_runs(search->bits, starts + k * capacity, word),
                vload_runs(search->bits, starts + (k + 1) * capacity, word));
  return votes.enough & pivots & first_bins(rules & (int)LENGTH_MASK, word);
}

/* A thread's way through the stretches. Peaks wait in the block's queue until it is full or the
 * search ends, so that they are weighed in full vectors and by all threads. */
typedef struct {
  SharedCount queued;
  int word, n_words;
  vuint pending; /* peaks in the words from `word` on that are not yet queued */
} Peaks;

/* One serves all the searches of an event. */
HOT Peaks new_peaks(Search *search) {
  const Peaks peaks = {new_count(&search->queued), 0, 0, (vuint)visplat(0)};
  return peaks;
}

/* All threads call it together, once the stretches are added. */
HOT void begin_votes(const Search *search, Roles roles, int n_stretches, Peaks *peaks) {
  FOR_ITEMS(k, roles.n_strips + 2)
    search->items[k * search->capacity + n_stretches] = 0; /* an empty one follows */
  block_sync();
  peaks->word = (thread_index() - block_threads()) * LANES;
  peaks->n_words = n_stretches * RUN_WORDS;
}

/* Votes until the stretches end or the queue is full, and returns whether it is. It ends with a
 * block_sync(). */
HOT bool fill_queue(const Search *search, Roles roles, Peaks *peaks) {
  const int32_t *starts = search->starts;
  int32_t *queue = search->queue;
  const ptrdiff_t capacity = search->capacity;
  const int step = block_threads() * LANES;
  Peaks own = *peaks; /* a copy, which the stores to the queue cannot alias */
  for (int before = 0; before < QUEUE_FULL;) {
    if (!vany(vine((vint)own.pending, visplat(0)))) {
      if (!LOOP_TEST(own.word + step < own.n_words)) break;
      own.word += step;
      own.pending = vote(search, roles, starts, capacity, own.word);
    }
    const vint bit =
        vload_of_runs(starts, own.word) + vfirst_bit_of_word(own.word) + vlowest_bit(own.pending);
    const Append at = count_append(vine((vint)own.pending, visplat(0)), &own.queued);
    viappend_padded(queue, vload_of_runs(starts - 2 * capacity, own.word) | bit, at);
    own.pending &= own.pending - 1;
    before = at.first;
  }
  *peaks = own;
  block_sync();
  const bool full = count_read(&own.queued) >= QUEUE_FULL;
  block_sync();
  return full;
}

/* Empties the queue, and returns how many peaks there are to weigh. Sync when they are weighed. */
HOT int take_peaks(Search *search, Peaks *peaks) {
  const int n = count_read(&peaks->queued);
  count_restart(&peaks->queued, n);
  if (thread_index() == 0) search->n_peaks += (uint32_t)n;
  return n;
}

/* The limit on work is counted in peaks, whose number is the same on every back end. An event with
 * too many is flagged, and gets no seeds. */
DEVICE bool within_work_limit(const Search *search, const Block *block, int max_peaks,
                              const SciFiSeeds *seeds) {
  if (search->n_peaks <= (uint32_t)max_peaks) return true;
  flag_event(block, FLAG_OVERSIZED);
  if (thread_index() == 0) *COUNTS(*seeds, block->event) = 0;
  return false;
}

typedef struct {
  vint item, half;
  vfloat x; /* in the first pivot's layer, to half a bin */
} Peak;

HOT float pivot_bin_mm(const Search *search) { return 1 / fabsf(search->strips[0].bins_per_mm[0]); }

HOT Peak read_peak(const Search *search, int place, vmask live) {
  const Strip *pivot = &search->strips[0];
  const vint entry = viload(search->queue + place, live), bit = entry & 0xFFFF;
  const vmask is_lower = vilt(bit, visplat(upper_half_from(search)));
  const vint centre = viselect(is_lower, visplat(pivot->centre[0]), visplat(pivot->centre[1]));
  const Peak peak = {(vint)((vuint)entry >> 16), viselect(is_lower, visplat(0), visplat(1)),
                     (vto_float(bit - centre) + 0.5f) * vselect(is_lower,
                                                                vsplat(1 / pivot->bins_per_mm[0]),
                                                                vsplat(1 / pivot->bins_per_mm[1]))};
  return peak;
}

/* Of two pivots' hits near a peak, the one that it lies on. */
typedef struct {
  vmask is_first;
  vint row;
  vfloat residual;
} PivotHit;

HOT PivotHit choose_pivot(const Search *search, const NearHits near[2]) {
  vfloat first, second;
  const vint first_row = nearest_hit(&near[0], &first), second_row = nearest_hit(&near[1], &second);
  const vmask is_first = vle(vabs(first), vmax(vabs(second), vsplat(0.51f * pivot_bin_mm(search))));
  const PivotHit hit = {is_first, viselect(is_first, first_row, second_row),
                        vselect(is_first, first, second)};
  return hit;
}
