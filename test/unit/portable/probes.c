#include "test/unit/portable/probes.h"

#include "device/portable/bit_runs.h"
#include "device/portable/bits.h"
#include "device/portable/lists.h"
#include "device/portable/points.h"
#include "stream/kernel.h"

typedef struct {
  int n;
  const float *x, *y;
  const int32_t *integers;
  int32_t *results;
} Probe;

DEVICE Probe probe_of(const ProbeArgs *a, const Block *block) {
  const size_t first = (size_t)block->event * ROOM;
  const Probe probe = {a->sizes[block->event], a->x + first, a->y + first, a->integers + first,
                       a->results + first * RESULTS};
  return probe;
}

HOT vmask is_kept(vint value, vmask live) {
  return vand(live, vine(value & KEPT_BITS, visplat(0)));
}

/* Each use fills the next row of results. */
#define PUT(value) vistore((row += ROOM) - ROOM, value, live)
#define PUT_FLOAT(value) PUT(vbits(value))
#define PUT_MASK(mask) PUT(viselect(mask, visplat(1), visplat(2)))

DEVICE void arithmetic(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  FOR_LANES(i, p.n) {
    const vmask live = vfirst(p.n - i);
    const vfloat x = vload(p.x + i, live), y = vload(p.y + i, live);
    const vint k = viload(p.integers + i, live), m = vbits(y) >> 8;
    const vfloat divisor = vselect(veq(y, vsplat(0)), vsplat(3), y);
    int32_t *row = p.results + i;
    PUT_FLOAT(x * y + x), PUT_FLOAT(x - y), PUT_FLOAT(x / divisor), PUT_FLOAT(vfma(x, y, x));
    PUT_FLOAT(vsqrt(vabs(x))), PUT_FLOAT(vsquare(x)), PUT_FLOAT(vsplat(-0.0f));
    PUT_FLOAT(vmin(x, y)), PUT_FLOAT(vmax(x, y)), PUT_FLOAT(vclamp(x, -1, 2));
    PUT_FLOAT(vto_float(k)), PUT(vto_int(vclamp(x, -1e9f, 1e9f))), PUT_FLOAT(vfrom_bits(m & 0xFFF));
    PUT_FLOAT(vlog(x)), PUT_FLOAT(vexp(x)), PUT_FLOAT(vatan2(y, x));
    PUT(vcount_bits(k)), PUT(vimin(k, m)), PUT(vimax(k, m)), PUT(viota(i)),
        PUT((vint)((vuint)k >> 3));
    PUT_MASK(vlt(x, y)), PUT_MASK(vle(x, y)), PUT_MASK(vgt(x, y)), PUT_MASK(vge(x, y));
    const vint small = k & 3, other = m & 3;
    PUT_MASK(vilt(k, m)), PUT_MASK(vile(small, other)), PUT_MASK(vigt(small, other));
    PUT_MASK(vige(small, other)), PUT_MASK(vieq(small, other)), PUT_MASK(vine(small, other));
    PUT_MASK(vand(vlt(x, y), vilt(k, m))), PUT_MASK(vor(vlt(x, y), vilt(k, m)));
    PUT_FLOAT(vnorm2(x, y)), PUT_MASK(vnot(veq(x, y))), PUT_MASK(vall());
  }
}
NAMED_KERNEL(probe_arithmetic, arithmetic, ProbeArgs, 128, 0)

DEVICE void accesses(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  float *sorted = SCRATCH(block, float, p.n);
  FOR_ITEMS(i, p.n) sorted[i] = (float)(i - i % 3);
  block_sync();
  FOR_LANES(i, p.n) {
    const vmask live = vfirst(p.n - i);
    const vint k = viload(p.integers + i, live), anywhere = k & 1023;
    const vint mirror = p.n - 1 - viota(i);
    const vmask some = is_kept(k, live);
    const vfloat x = vload(p.x + i, some);
    int32_t *row = p.results + i;
    PUT_FLOAT(x), PUT(viload(p.integers + i, some));
    PUT(vload_u16((const uint16_t *)p.integers + i, some));
    PUT(vload_u16((const uint16_t *)p.integers + i + 1, live));
    PUT(vload_u8((const uint8_t *)p.integers + i, some));
    PUT(vload_u8((const uint8_t *)p.integers + i + 1, live));
    PUT(vload_raw((const uint8_t *)(p.integers + i) + 1, some));
    PUT_FLOAT(vgather(p.y, anywhere, some)), PUT(vigather(p.integers, anywhere, some));
    PUT(vlookup_raw((const uint8_t *)p.integers + 1, p.n % 17, k & 15));
    const vint listed = anywhere % p.n;
    PUT(vilookup(p.integers, p.n, listed, some)), PUT_FLOAT(vlookup(p.y, p.n, listed, some));
    PUT(vmerge_bits(1023, anywhere, vbits(x)));
    PUT(vlowest_bit((vuint)k)), PUT_FLOAT(vleast_square(x, 1 - x, x * 0.5f, -x));
    PUT(vload_raw_u16((const uint8_t *)p.integers + 2 * i + 1, p.n - 3 - i));
    vfloat four[4];
    vgather4(p.y, anywhere, four);
    for (int part = 0; part < 4; part++) PUT_FLOAT(four[part]);
    PUT(vlower_bound(sorted, p.n, vto_float(anywhere - 2)));
    row += ROOM - i;
    vstore((float *)(row += ROOM) + i, x, some), vistore((row += ROOM) + i, k, some);
    vstore_u16((uint16_t *)(row += ROOM) + i, k, some);
    vstore_u16((uint16_t *)(row += ROOM) + i, k, live);
    vstore_u8((uint8_t *)(row += ROOM) + i, k, some);
    vscatter((float *)(row += ROOM), mirror, x, some), viscatter(row += ROOM, mirror, k, some);
    vatomic_add((uint32_t *)(row + ROOM) + i, k, some);
  }
}
NAMED_KERNEL(probe_accesses, accesses, ProbeArgs, 64, 2)

typedef struct {
  vmask any;
  vint count, sum, min_int, index;
  vfloat min;
} Partial;

HOT Partial no_items(void) {
  const Partial none = {vnot(vall()),       visplat(0),         visplat(0),
                        visplat(INT32_MAX), visplat(INT32_MAX), vsplat(1e30f)};
  return none;
}

HOT void add_items(Partial *partial, Probe p, int i) {
  const vmask live = vfirst(p.n - i);
  const vint k = viload(p.integers + i, live);
  const vfloat x = vto_float(k >> 27); /* with many ties */
  const vmask lower = vand(live, vlt(x, partial->min));
  partial->any = vor(partial->any, vieq(k & 0xFF, visplat(1)));
  partial->count += viselect(is_kept(k, live), visplat(1), visplat(0));
  partial->sum += k >> 12;
  partial->min_int = viselect(live, vimin(partial->min_int, k), partial->min_int);
  partial->min = vselect(lower, x, partial->min);
  partial->index = viselect(lower, viota(i), partial->index);
}

/* The last thread and the last lane write, to show that the result reaches more than the first. */
DEVICE void reductions(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  Partial all = no_items();
  FOR_LANES(i, p.n) add_items(&all, p, i);
  const int32_t of_block[REDUCTIONS] = {block_any(all.any),
                                        block_sum(all.count),
                                        block_sum(all.sum),
                                        block_min_int(all.min_int),
                                        (int32_t)float_bits(block_min(all.min)),
                                        block_arg_min(all.min, all.index)};
  if (thread_index() == block_threads() - 1) memcpy(p.results, of_block, sizeof of_block);
  FOR_WARPS(item, WARP_ITEMS) {
    Partial tail = no_items();
    int count = 0;
    FOR_CANDIDATES(c, max_int(p.n - 23 * item, 0), p.n) {
      add_items(&tail, p, c);
      count += warp_count(is_kept(viload(p.integers + c, vfirst(p.n - c)), vall()));
    }
    const int32_t of_warp[REDUCTIONS] = {warp_any(tail.any),
                                         count,
                                         warp_sum(tail.sum),
                                         warp_min_int(tail.min_int),
                                         (int32_t)float_bits(warp_min(tail.min)),
                                         warp_arg_min(tail.min, tail.index)};
    if (warp_lane() == warp_threads() - 1)
      memcpy(p.results + (1 + item) * REDUCTIONS, of_warp, sizeof of_warp);
  }
}
NAMED_KERNEL(probe_reductions, reductions, ProbeArgs, 256, 0)

/* Rows 0 to 2 by the block, row 3 by a warp; each list's length is at the end of its row. */
DEVICE void appends(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  int count = 0;
  FOR_LANES_TOGETHER(i, p.n) {
    const vint k = viload(p.integers + i, vfirst(p.n - i));
    const Append at = block_append(is_kept(k, vall()), &count);
    viappend(p.results, k, at);
    vappend((float *)(p.results + ROOM), vload(p.x + i, vfirst(p.n - i)), at);
    vappend_u16((uint16_t *)(p.results + 2 * ROOM), viota(i), at);
  }
  if (thread_index() == block_threads() - 1) p.results[ROOM - 1] = count;
  FOR_WARPS(item, 1) {
    count = 0;
    FOR_CANDIDATES(c, 0, p.n) {
      const vint k = viload(p.integers + c, vfirst(p.n - c));
      viappend(p.results + 3 * ROOM, k, warp_append(is_kept(k, vall()), &count));
    }
    if (warp_lane() == 0) p.results[4 * ROOM - 1] = count;
  }
}
NAMED_KERNEL(probe_appends, appends, ProbeArgs, 192, 0)

/* Items are written and read in reverse, so that the primitive's own syncs are needed. */
DEVICE void scan(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  uint32_t *counts = SCRATCH(block, uint32_t, p.n), *results = (uint32_t *)p.results;
  FOR_ITEMS(i, p.n) counts[p.n - 1 - i] = (uint32_t)p.integers[p.n - 1 - i] >> 12;
  const uint32_t total = block_scan(counts, results, p.n);
  block_scan(counts, counts, p.n);
  FOR_ITEMS(i, p.n) results[ROOM + p.n - 1 - i] = counts[p.n - 1 - i];
  if (thread_index() == block_threads() - 1) results[p.n] = total;
}
NAMED_KERNEL(probe_scan, scan, ProbeArgs, 1024, 4)

DEVICE void sort(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  uint64_t *keys = SCRATCH(block, uint64_t, p.n);
  FOR_ITEMS(i, p.n) keys[i] = (uint64_t)sortable_bits((float)(p.integers[i] >> 24)) << 32 | i;
  block_sort(block, keys, p.n);
  FOR_ITEMS(i, p.n) p.results[p.n - 1 - i] = (int32_t)(keys[p.n - 1 - i] & 0xFFFF);
}
NAMED_KERNEL(probe_sort, sort, ProbeArgs, 256, 8)

/* Row r is a copy from r bytes into the input to r % 7 bytes into the row. */
DEVICE void copy(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  for (int r = 0; r < RESULTS; r++)
    block_copy((uint8_t *)(p.results + r * ROOM) + r % 7, (const uint8_t *)p.integers + r,
               (size_t)p.n);
}
NAMED_KERNEL(probe_copy, copy, ProbeArgs, 32, 0)

DEVICE void atomics(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  enum {
    ADDED,
    BITS,
    GREATEST,
    LISTED,
    LIST_SUM,
    LEAST,
    COMMON_BITS,
    LEAST_OF_KIND,
    TOTALS = LEAST_OF_KIND + 4
  };
  uint32_t *totals = SCRATCH(block, uint32_t, TOTALS);
  int32_t *list = SCRATCH(block, int32_t, p.n + LANES);
  FOR_ITEMS(i, TOTALS) totals[i] = i < LEAST ? 0 : UINT32_MAX;
  block_sync();
  SharedCount listed = new_count(totals + LISTED);
  FOR_LANES(i, p.n) {
    const vint k = viload(p.integers + i, vfirst(p.n - i));
    viappend_padded(list, k, count_append(is_kept(k, vall()), &listed));
    vscatter_min(totals + LEAST_OF_KIND, k & 3, k, is_kept(k, vall()));
  }
  block_sync();
  const int n_listed = count_read(&listed);
  FOR_ITEMS(i, n_listed) atomic_add(totals + LIST_SUM, (uint32_t)list[i]);
  FOR_ITEMS(i, p.n) {
    const uint32_t k = (uint32_t)p.integers[i];
    atomic_add(totals + ADDED, k), atomic_or(totals + BITS, 1u << k % 32);
    atomic_and(totals + COMMON_BITS, ~(1u << k % 32));
    atomic_max(totals + GREATEST, k), atomic_min(totals + LEAST, k);
  }
  block_sync();
  FOR_ITEMS(i, TOTALS) p.results[i] = i == LISTED ? n_listed : (int32_t)totals[i];
}
NAMED_KERNEL(probe_atomics, atomics, ProbeArgs, 128, 1)

/* Sorts points by the low bits of their tags, and reads them back backwards. */
DEVICE void bins(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  int32_t *keys = SCRATCH(block, int32_t, p.n), *ranks = SCRATCH(block, int32_t, p.n);
  uint32_t *starts = SCRATCH(block, uint32_t, PROBE_BINS + 1);
  TaggedPoint *points = SCRATCH(block, TaggedPoint, p.n + 1);
  FOR_ITEMS(i, p.n) keys[i] = p.integers[i] & (2 * PROBE_BINS - 1);
  block_rank_in_bins(block, keys, p.n, 1, starts, PROBE_BINS, ranks);
  FOR_LANES(i, p.n) {
    const vmask valid = vfirst(p.n - i);
    const vint place = vigather((const int32_t *)starts, viload(keys + i, valid) >> 1, valid) +
                       viload(ranks + i, valid);
    const TaggedPoints some = {vto_float(viota(i)), vto_float(viota(i + 1)),
                               vto_float(viota(i + 2)), viload(p.integers + i, valid)};
    vscatter_points(points, point_indices(viselect(valid, place, visplat(p.n))), some);
  }
  block_sync();
  FOR_LANES(i, p.n) {
    const vmask valid = vfirst(p.n - i);
    const PointIndices at = point_indices(vimax(p.n - 1 - viota(i), visplat(0)));
    const TaggedPoints some = vgather_points(points, at, valid);
    vistore(p.results + i, some.tag, valid);
    vistore(p.results + ROOM + i, vto_int(some.x + 2 * some.y + 4 * some.z), valid);
  }
}
NAMED_KERNEL(probe_bins, bins, ProbeArgs, 128, 47)

/* Reverses the input three times, through a buffer that lasts and one that is released. */
DEVICE void scratch(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  int32_t *lasting = SCRATCH(block, int32_t, p.n);
  FOR_ITEMS(i, p.n) lasting[i] = p.integers[i];
  for (int round = 0; round < 3; round++) {
    const size_t mark = scratch_mark(block);
    int32_t *brief = SCRATCH(block, int32_t, p.n);
    FOR_ITEMS(i, p.n) brief[i] = lasting[i];
    block_sync();
    FOR_ITEMS(i, p.n) lasting[i] = brief[p.n - 1 - i];
    scratch_release(block, mark);
  }
  FOR_ITEMS(i, p.n) p.results[i] = lasting[i];
}
NAMED_KERNEL(probe_scratch, scratch, ProbeArgs, 128, 3)

DEVICE void flat(const ProbeArgs *a, Block *block) {
  FOR_ITEMS(i, block->rows) a->results[block->first_row + i] += (int32_t)block->first_row + i + 1;
}
NAMED_KERNEL(probe_flat, flat, ProbeArgs, 64, 0)

/* Wrong on purpose, for the tests of `simt` itself. */
DEVICE void divergent(UNUSED const ProbeArgs *a, UNUSED Block *block) {
  if (thread_index() != 1) block_sync();
}
NAMED_KERNEL(probe_divergent, divergent, ProbeArgs, 64, 0)

/* A ballot keeps the threads in step, but only a sync would make the neighbour's store visible. */
DEVICE void racy(const ProbeArgs *a, Block *block) {
  const Probe p = probe_of(a, block);
  p.results[thread_index()] = 1;
  p.results[ROOM + thread_index()] = warp_any(vall()) ? p.results[thread_index() ^ 1] : 0;
}
NAMED_KERNEL(probe_racy, racy, ProbeArgs, 64, 0)

/* Many words, since ThreadSanitizer can miss two stores to one word in the very same instant. */
DEVICE void rival_blocks(const ProbeArgs *a, Block *block) {
  FOR_ITEMS(i, ROOM) a->results[i] = (int32_t)block->event;
}
NAMED_KERNEL(probe_rival_blocks, rival_blocks, ProbeArgs, 64, 0)
