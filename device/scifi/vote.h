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
#include "device/portable/pen.h"
#include "device/scifi/hit_index.h"

/* A stretch is the part of an item's range that is searched in one go. It has so many bins. */
enum { SHORT_STRETCH = 256, LONG_STRETCH = 512 };
enum { MAX_STRIPS = SCIFI_LAYERS + 2, ALL_STRIP_WORDS = 3200 };

/* Empty bins: at each end of a strip's hits, for their widths. */
enum { EDGE_BINS = 64, MAX_HIT_BINS = 31, MAX_WIDENING_STEPS = 3 };

/* What the rounding of a stretch's start and of the pivot's hit adds to a window, on either side.
 */
#define ROUNDING_BINS 0.4f

/* In mm, to either side of a hit. It grows from x = 0 outwards, where tracks are slower. */
typedef struct {
  float inner, outer, outer_from;
} Window;

typedef struct {
  int layer;
  float bins_per_mm; /* of either sign */
  Window window;     /* unless it is thin */

  /* From lay_out_strips(). */
  int centre;     /* the bit of x = 0 */
  int half_words; /* to either side of it */
  int widening;   /* the bins that widen_to() has added to each hit, all below it */
} Strip;

/* The first one or two strips are pivots: a peak lies on a hit of one. The others vote. Two pivots
 * vote too, each with a copy: those are the next two strips. */
typedef struct {
  int n_pivots, n_strips;
  int n_thin; /* the first so many are drawn with one bit a hit, and widened if they vote */
  int stretch_bins;
  int max_stretches; /* of one item, which follow each other */
} Roles;

HOT int stretch_words(Roles roles) { return roles.stretch_bins / 32; }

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
  uint32_t n_peaks; /* so far */
} Search;

enum { QUEUE_FULL = 512 }; /* each thread may then still add a peak of each word that it holds */

HOT int stretch_capacity(int n_stretches) { return (n_stretches / LANES + 3) * LANES; }

/* The memory that a search needs. */
HOT int search_words(int n_stretches, int n_strips) {
  return stretch_capacity(n_stretches) * (n_strips + 2) + QUEUE_FULL +
         (block_threads() + 1) * OWN_ROOM + LANES;
}

/* One thread calls it. */
DEVICE void open_search(Search *search, int32_t *words, int n_stretches, int n_strips) {
  const ptrdiff_t capacity = search->capacity = stretch_capacity(n_stretches);
  search->queued = search->n_peaks = 0;
  search->items = words;
  search->rules = words + capacity;
  search->starts = words + 2 * capacity;
  search->queue = search->starts + n_strips * capacity;
}

/* Strips */

/* Empty words around each strip, for an item whose range misses the layer. */
HOT int gap_words(Roles roles) { return roles.max_stretches * stretch_words(roles) + 8; }

/* The first strip's bits must be few enough for the queue, which numbers them in 16. */
HOT float wanted_bins_per_mm(const Strip *strips, int k) {
  return clamp_float(fabsf(strips[k].bins_per_mm), 0, k == 0 ? 4 : 100);
}

/* Gives each strip whole vectors of words, with wider bins if they would not fit. */
DEVICE void lay_out_strips(Strip *strips, Roles roles) {
  const int n_strips = roles.n_strips, gap = gap_words(roles), grain = MAX_LANES / 2;
  const int overhead = gap + n_strips * (gap + 2 * (EDGE_BINS / 32 + grain));
  float words = 0;
  for (int k = 0; k < n_strips; k++)
    words += 2 * HALF_WIDTH_MM / 32 * wanted_bins_per_mm(strips, k);
  const float shrink = min_float((float)(ALL_STRIP_WORDS - overhead - 1) / words, 1);
  int used = gap;
  for (int k = 0; k < n_strips; k++) {
    Strip *strip = &strips[k];
    const float size = wanted_bins_per_mm(strips, k) * shrink;
    strip->half_words =
        ((int)(size * (HALF_WIDTH_MM / 32)) + EDGE_BINS / 32 + grain) / grain * grain;
    strip->widening = 0;
    strip->bins_per_mm = strip->bins_per_mm < 0 ? -size : size;
    strip->centre = 32 * (used + strip->half_words);
    used += 2 * strip->half_words + gap;
  }
}

HOT int32_t *first_word(Search *search, const Strip *strip) {
  return (int32_t *)search->bits + (strip->centre / 32 - strip->half_words);
}

/* The bins of a hit, counted from the strip's centre. */
typedef struct {
  vint first, count;
} HitBins;

HOT HitBins bins_of_hit(const Strip *strip, bool is_thin, vfloat hit_x) {
  const float bias = 32768, scale = strip->bins_per_mm; /* to round downwards */
  const vfloat x = vclamp(hit_x, -HALF_WIDTH_MM, HALF_WIDTH_MM);
  if (is_thin) {
    const HitBins bins = {vto_int(vfma(x, vsplat(scale), vsplat(bias))) - (int)bias, visplat(1)};
    return bins;
  }
  const Window w = strip->window;
  const vfloat mm = vfma(vmin(vabs(x), vsplat(w.outer_from)),
                         vsplat((w.outer - w.inner) / w.outer_from), vsplat(w.inner));
  const vfloat reach = vclamp(vfma(mm, vsplat(fabsf(scale)), vsplat(ROUNDING_BINS)), 0.5f,
                              MAX_PATTERN_BITS / 2.0f - 0.5f);
  const vfloat middle = vfma(x, vsplat(scale), vsplat(bias + 0.5f));
  const vint first = vto_int(middle - reach);
  const HitBins bins = {first - (int)bias, vto_int(middle + reach) - first};
  return bins;
}

/* One warp's work. */
HOT void draw_strip(Pen *pen, Strip strip, HitMap *map, bool is_thin) {
  const ZoneHits hits = hits_of_layer(map, strip.layer);
  int n_free = 0;
  FOR_CANDIDATES(h, 0, hits.count) {
    const vmask is_free = are_free(hits, h);
    const HitBins bins = bins_of_hit(&strip, is_thin, vload_padded(hits.x + h, is_free));
    draw_bits(pen, bins.first + strip.centre, (1 << bins.count) - 1, is_free);
    n_free += warp_count(is_free);
  }
  if (warp_lane() == 0) map->n_free[strip.layer] = n_free;
}

/* The warp that has drawn the pivot calls it. */
HOT void copy_pivot(Search *search, int k) {
  const int32_t *from = first_word(search, &search->strips[k]);
  int32_t *to = first_word(search, &search->strips[k + 2]);
  const int n = 2 * search->strips[k].half_words;
  warp_sync();
  FOR_CANDIDATES(w, 0, n)
    vistore_padded(to + w, viload_padded(from + w, vfirst(n - w)), vfirst(n - w));
}

/* Draws the free hits, once the finder has described the strips. It begins and ends with a
 * block_sync(). */
DEVICE void draw_strips(Search *search, HitMap *map, Roles roles) {
  block_sync();
  if (thread_index() == 0) lay_out_strips(search->strips, roles);
  block_sync();
  const Strip *last = &search->strips[roles.n_strips - 1];
  const int n_words = last->centre / 32 + last->half_words + gap_words(roles);
  FOR_LANES(w, n_words) vistore((int32_t *)search->bits + w, visplat(0), vall());
  block_sync();
  const int n_copies = roles.n_pivots == 2 ? 2 : 0;
  Pen pen;
  lower_pen(&pen, search->bits, roles.n_thin == roles.n_strips);
  FOR_WARPS(drawn, roles.n_strips - n_copies) {
    const int k = drawn < roles.n_pivots ? drawn : drawn + n_copies;
    if (k < roles.n_thin)
      draw_strip(&pen, search->strips[k], map, true);
    else
      draw_strip(&pen, search->strips[k], map, false);
  }
  lift_pen(&pen);
  FOR_WARPS(k, n_copies) copy_pivot(search, k);
  block_sync();
}

/* Gives each hit of a strip more bins, in `n_steps` that may each double them. One warp calls it.
 */
HOT void widen_strip(Search *search, Strip *strip, int wanted, int n_steps) {
  int steps[MAX_WIDENING_STEPS], widening = strip->widening;
  UNROLL for (int s = 0; s < n_steps; s++) widening += steps[s] =
      min_int(wanted - widening, 1 + widening);
  int32_t *words = first_word(search, strip);
  const int n = 2 * strip->half_words;
  FOR_CANDIDATES(w, 0, n) {
    const vmask live = vfirst(n - w);
    vuint own = (vuint)viload_padded(words + w, live),
          next = (vuint)viload_padded(words + w + 1, live);
    UNROLL for (int s = 0; s < n_steps; s++) {
      own |= own >> steps[s] | next << (32 - steps[s]);
      next |= next >> steps[s];
    }
    warp_sync();
    vistore_padded(words + w, (vint)own, live);
  }
  warp_sync();
  if (warp_lane() == 0) strip->widening = widening;
  warp_sync();
}

/* Widens a thin strip's hits to about `half_width` mm. One warp calls it. */
DEVICE void widen_to(Search *search, Strip *strip, float half_width) {
  const float reach = fmaf(half_width, fabsf(strip->bins_per_mm), ROUNDING_BINS);
  const int wanted = (int)clamp_float(2 * reach - 0.5f, 0, MAX_HIT_BINS);
  while (strip->widening < wanted) {
    const int bins = 1 + strip->widening;
    if (wanted >= 4 * bins)
      widen_strip(search, strip, wanted, 3);
    else if (wanted >= 2 * bins)
      widen_strip(search, strip, wanted, 2);
    else
      widen_strip(search, strip, wanted, 1);
  }
}

/* Stretches */

/* The `length` bins from a stretch's start are searched, for at least `votes` (1 to 16). The first
 * `lenient` have two votes for nothing. */
enum { LENGTH_MASK = 0xFFF, LENIENT_SHIFT = 12, LENIENT_MASK = 0x1FF, VOTES_SHIFT = 28 };
HOT vint stretch_rules(vint length, vint lenient, vint votes) {
  return length | lenient << (int)LENIENT_SHIFT | (vint)((vuint)(16 - votes) << (int)VOTES_SHIFT);
}

/* Appends stretches, each of which has `road` at the start of its bin number `anchor`. All threads
 * call it together. */
HOT void add_stretches(const Search *search, const HitIndex *index, Roles roles, vint item,
                       Segment road, float anchor, vint rules, vmask wanted, int *count) {
  const Append at = block_append(wanted, count);
  viappend_padded(search->items, (vint)((vuint)item << 16), at);
  viappend_padded(search->rules, rules, at);
  const float bias = 32768;
  vfloat rounding = vsplat(bias - anchor); /* the others share the pivot's, and are then rounded */
  UNROLL for (int k = 0; k < roles.n_strips; k++) {
    const Strip *strip = &search->strips[k];
    const vfloat scale = vsplat(strip->bins_per_mm);
    const float reach = (float)(32 * strip->half_words), middle = 0.5f * (float)strip->widening;
    const vfloat exact =
        vclamp(vfma(segment_fibre(road, index->layers[strip->layer]), scale, rounding - middle),
               bias - reach - (float)(roles.max_stretches * roles.stretch_bins), bias + reach);
    const vint start = vto_int(exact);
    if (k == 0) rounding += vto_float(start) - exact + 0.5f;
    const int centre = strip->centre - (int)bias;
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
    const Append at =
        block_append(vigt(rules & (int)LENGTH_MASK, visplat(roles.stretch_bins)), &count);
    viappend_padded(search->items, item, at);
    viappend_padded(search->rules, rules - roles.stretch_bins, at);
    UNROLL for (int k = 0; k < roles.n_strips; k++) viappend_padded(
        search->starts + (ptrdiff_t)k * search->capacity, starts[k] + roles.stretch_bins, at);
  }
  return count;
}

/* Peaks */

/* What vote() does, for one bin of one stretch. */
DEVICE bool plain_peak(const Search *search, const HitMap *map, Roles roles, int stretch, int bin) {
  const int rules = search->rules[stretch];
  bool has_hit[MAX_STRIPS] = {false};
  int votes = bin < (rules >> LENIENT_SHIFT & LENIENT_MASK) ? 2 : 0;
  for (int k = 0; k < roles.n_strips; k++) {
    const Strip *strip = &search->strips[k];
    const int own = search->starts[k * search->capacity + stretch] + bin - strip->centre;
    const ZoneHits hits = hits_of_layer(map, strip->layer);
    for (int h = 0; h < hits.count; h++) {
      if (hits.owner[h] == TAKEN) continue;
      const HitBins bins = bins_of_hit(strip, k < roles.n_thin, vsplat(hits.x[h]));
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
HOT vuint first_bins(vint bins, int word, int size) {
  return vlow_bits(bins - vfirst_bit_of_word(word, size));
}

/* The peaks in the words from `word` on, which count through all stretches. The voters are an even
 * number, and no stretch needs more votes than they and its leniency can give. */
HOT vuint vote(const Search *search, Roles roles, const int32_t *starts, ptrdiff_t capacity,
               int word) {
  const int size = stretch_words(roles);
  const vint rules = vload_of_runs(starts - capacity, word, size);
  Votes votes = no_votes(roles.n_pivots == 2 ? roles.n_strips : roles.n_strips - 1, rules);
  if (roles.n_pivots == 2)
    add_twos(&votes, first_bins(rules >> (int)LENIENT_SHIFT & (int)LENIENT_MASK, word, size));
  UNROLL for (int k = roles.n_pivots; k < roles.n_strips; k += 2)
      add_votes(&votes, vload_runs(search->bits, starts + k * capacity, word, size),
                vload_runs(search->bits, starts + (k + 1) * capacity, word, size));
  vuint pivots = vload_runs(search->bits, starts, word, size);
  if (roles.n_pivots == 2) pivots |= vload_runs(search->bits, starts + capacity, word, size);
  return votes.enough & pivots & first_bins(rules & (int)LENGTH_MASK, word, size);
}

/* A thread's way through the stretches. Peaks wait in the block's queue until it is full or the
 * search ends, so that they are weighed in full vectors and by all threads. */
typedef struct {
  SharedCount queued;
  int word, n_words;
  int n_pending;            /* words with peaks that are not yet queued */
  int32_t bits[OWN_ROOM];   /* those peaks */
  int32_t firsts[OWN_ROOM]; /* the queue's entry for each word's first bit */
} Peaks;

HOT Peaks new_peaks(Search *search) {
  const Peaks peaks = {new_count(&search->queued), 0, 0, 0, {0}, {0}};
  return peaks;
}

/* All threads call it together, once the stretches are added. */
HOT void begin_votes(const Search *search, Roles roles, int n_stretches, Peaks *peaks) {
  FOR_ITEMS(k, roles.n_strips + 2)
    search->items[k * search->capacity + n_stretches] = 0; /* an empty one follows */
  block_sync();
  peaks->word = thread_index() * LANES;
  peaks->n_words = n_stretches * stretch_words(roles);
}

/* Adds the words that have a peak to a thread's `*n` pending ones. */
HOT void keep_pending(Peaks *peaks, int *n, vint bits, vint firsts) {
  const Append at = own_append(vine(bits, visplat(0)), n);
  viappend_padded(peaks->bits, bits, at);
  viappend_padded(peaks->firsts, firsts, at);
}

/* Votes until the thread has collected enough words, or has tried as many vectors. */
HOT void collect_words(const Search *search, Roles roles, Peaks *peaks) {
  const int32_t *starts = search->starts;
  const ptrdiff_t capacity = search->capacity;
  const int step = block_threads() * LANES, size = stretch_words(roles);
  int n = peaks->n_pending, word = peaks->word;
  const int end = min_int(peaks->n_words, word + OWN_ITEMS * step);
  for (; n < OWN_ITEMS && word < end; word += step) {
    const vint first = vload_of_runs(starts, word, size) + vfirst_bit_of_word(word, size);
    keep_pending(peaks, &n, (vint)vote(search, roles, starts, capacity, word),
                 vload_of_runs(starts - 2 * capacity, word, size) + first);
  }
  peaks->n_pending = n;
  peaks->word = word;
}

/* Queues the lowest peak of each pending word. Returns the queue's length before them. */
HOT int queue_lowest(const Search *search, Peaks *peaks) {
  const int n = peaks->n_pending, before = count_add(&peaks->queued, n);
  int32_t *queue = search->queue + before;
  int left = 0;
  for (int i = 0; i < min_int(n, OWN_ROOM); i += LANES) {
    const vmask live = vfirst(n - i);
    const vuint bits = (vuint)viload(peaks->bits + i, live);
    const vint firsts = viload(peaks->firsts + i, live);
    vistore_padded(queue + i, firsts + vlowest_bit(bits), live);
    keep_pending(peaks, &left, (vint)(bits & (bits - 1)), firsts);
  }
  peaks->n_pending = left;
  return before;
}

/* Votes until the stretches end or the queue is full, and returns whether it is. It ends with a
 * block_sync(). */
HOT bool fill_queue(const Search *search, Roles roles, Peaks *peaks) {
  while (LOOP_TEST(peaks->word < peaks->n_words || peaks->n_pending > 0)) {
    collect_words(search, roles, peaks);
    if (queue_lowest(search, peaks) >= QUEUE_FULL) break;
  }
  block_sync();
  const bool full = count_read(&peaks->queued) >= QUEUE_FULL;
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

typedef struct {
  vint item;
  vfloat x; /* in the first pivot's layer, to half a bin */
} Peak;

HOT float pivot_bin_mm(const Search *search) { return 1 / fabsf(search->strips[0].bins_per_mm); }

HOT Peak read_peak(const Search *search, int place, vmask live) {
  const Strip *pivot = &search->strips[0];
  const vint entry = viload(search->queue + place, live), bit = entry & 0xFFFF;
  const Peak peak = {(vint)((vuint)entry >> 16),
                     (vto_float(bit - pivot->centre) + 0.5f) * (1 / pivot->bins_per_mm)};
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
