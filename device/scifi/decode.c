/* Decodes SciFi banks of versions 4 to 8 into hits in order of x.
 *
 * The words of all banks are put in one list, so that every step fills its vectors. No sort is
 * needed: a running sum over the list gives each SiPM's number of hits, another over the SiPMs in
 * order of x gives each its rows, and its hits go there forwards or backwards.
 *
 * A stray word, a noisy bank or one with an impossible header is left out, and degrades the event.
 */
#include "device/model/channel_masks.h"
#include "device/model/scifi.h"
#include "device/portable/lookup.h"
#include "device/readout/sources.h"
#include "device/scifi/clusters.h"

#define ALGORITHM scifi_decode
#define HELP "Decodes the SciFi tracker's banks into hits."
#define SIGNATURE                                                                               \
  BANKS(RAW_SCIFI, raw)                                                                         \
  OUTPUT(SciFiHits, hits, "the hits")                                                           \
  CONDITION(SciFiGeometry, geometry)                                                            \
  CONDITION(ChannelMasks, masks)                                                                \
  HISTOGRAM(by_source, SCIFI_MAX_BANKS, 0, SCIFI_MAX_BANKS, "words of each row of the cabling") \
  PROPERTY(int, noisy_words, 80, 0, 65535, "", "a bank this far over its due is left out")      \
  PROPERTY(int, max_hits, 60000, 0, 65000, "", "an event with more is flagged and has no hits") \
  PROPERTY(bool, v5_word_by_word, false, 0, 1, "", "read version 5 as 4: a hit for every word") \
  PROPERTY(bool, v8_marked_as_v7, false, 0, 1, "", "read version 8 with the marks of version 7")
#include "stream/declare.h"

enum { HEADER_SIZE = 4, MAX_BANK_WORDS = 743 };
enum { FIRST_VERSION = 4, FIRST_LINK_MAP_VERSION = 7, LAST_VERSION = 8 };
enum { CABLING_ROWS = SCIFI_MAX_BANKS + 1, LINK_PLACE_BITS = 0xFFFF };

/* An event's banks, and where each one's words begin in the list. */
typedef struct {
  const RawBank *banks;
  int count;
  uint32_t *first_word; /* for each bank and one more */
  uint32_t *claims;     /* for each row of the cabling: 1 if one bank has it, with no stray word */
} Banks;

/* The list. `bits`, `tags` and `width` have an entry before the first and after the last. */
typedef struct {
  int count;
  uint16_t *bits;
  int32_t *tags;        /* what clusters.h expects in a word's upper half */
  int32_t *link;        /* its entry of SciFiGeometry.link_code */
  int32_t *width;       /* see width_of() */
  int32_t *hits_before; /* those of all earlier words; negated bitwise if this word has none */
  int32_t *fragmented;  /* the words with more than one hit */
  int n_fragmented;
} Words;

DEVICE Banks banks_of(const Args *a, const Block *block) {
  const uint32_t *first = a->raw.first + block->event;
  const Banks banks = {a->raw.banks + first[0], (int)(first[1] - first[0]), NULL, NULL};
  return banks;
}

DEVICE WideFormat wide_format(const Args *a, int version) {
  if (version == 4 || (version == 5 && a->v5_word_by_word)) return WIDE_AS_HITS;
  if (version == 5) return WIDE_AS_FRAGMENTS;
  return version == 7 || (version == 8 && a->v8_marked_as_v7) ? WIDE_AS_EDGES_V7 : WIDE_AS_EDGES;
}

/* The number of a bank's whole words, less the padding; or IMPOSSIBLE. */
HOT int bank_words(const Args *a, const Banks *banks, const RawBank *bank) {
  const uint32_t row = scifi_bank_row(a->geometry, bank->source);
  const bool needs_link_map = bank->version >= FIRST_LINK_MAP_VERSION;
  if (bank->version < FIRST_VERSION || bank->version > LAST_VERSION ||
      needs_link_map != (bool)a->geometry->has_link_map || bank->size < HEADER_SIZE ||
      row == SCIFI_NO_BANK || banks->claims[row] != 1)
    return IMPOSSIBLE;
  const int n = (bank->size - HEADER_SIZE) / 2;
  const int padding =
      (n > 0) & (load_u16(a->raw.bytes + bank->offset + (bank->size & ~1) - 2) == 0);
  return n - padding;
}

/* A bank of no length counts as absent. */
DEVICE void claim_rows(const Args *a, const Banks *banks) {
  FOR_ITEMS(row, CABLING_ROWS) banks->claims[row] = 0;
  block_sync();
  FOR_ITEMS(b, banks->count) {
    const RawBank *bank = &banks->banks[b];
    atomic_add(&banks->claims[scifi_bank_row(a->geometry, bank->source)], bank->size > 0);
  }
  block_sync();
}

/* Gives each sound bank its place in the list, and returns the list's length. */
DEVICE int count_words(const Args *a, const Block *block, const Banks *banks) {
  uint32_t *counts = banks->first_word;
  FOR_ITEMS(b, banks->count + 1) {
    const int n =
        b < banks->count && banks->banks[b].size > 0 ? bank_words(a, banks, &banks->banks[b]) : 0;
    if (n == IMPOSSIBLE)
      degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_BANK);
    else if (b < banks->count && banks->banks[b].size % 2)
      degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_WORD);
    if (n > 0)
      histogram_add_count(a->by_source, (int)scifi_bank_row(a->geometry, banks->banks[b].source),
                          n);
    counts[b] = (uint32_t)max_int(n, 0);
  }
  const int limit = min_int(noise_limit(counts, banks->count, a->noisy_words), MAX_BANK_WORDS);
  FOR_ITEMS(b, banks->count) {
    if ((int)counts[b] <= limit) continue;
    degrade_event(block, RAW_SCIFI, b, FAULT_NOISY);
    counts[b] = 0;
  }
  return (int)block_scan(banks->first_word, banks->first_word, banks->count + 1);
}

/* Whole vectors may be read and written past the last word. */
DEVICE Words words_allocate(Block *block, int count) {
  const int room = count + 2 + 2 * LANES;
  Words words;
  words.count = count;
  words.bits = SCRATCH(block, uint16_t, room) + 1;
  words.tags = SCRATCH(block, int32_t, room) + 1;
  words.link = SCRATCH(block, int32_t, room);
  words.width = SCRATCH(block, int32_t, room) + 1;
  words.hits_before = SCRATCH(block, int32_t, room);
  words.fragmented = SCRATCH(block, int32_t, room);
  words.n_fragmented = 0;
  return words;
}

HOT vint load_word(const Words *words, int i) {
  return vload_u16(words->bits + i, vall()) | viload(words->tags + i, vall());
}

/* Words of no bank stand at both ends. */
DEVICE void close_list(const Words *words) {
  if (thread_index() == 0) {
    words->tags[-1] = words->tags[words->count] = SCIFI_NO_BANK << ROW_SHIFT;
    words->bits[-1] = words->bits[words->count] = 0;
    words->width[-1] = LONE_HIT;
  }
  block_sync();
}

DEVICE void list_words(const Args *a, const Banks *banks, const Words *words) {
  FOR_WARPS(b, banks->count) {
    const RawBank *bank = &banks->banks[b];
    const uint8_t *bytes = a->raw.bytes + bank->offset + HEADER_SIZE;
    const int first = (int)banks->first_word[b], n = (int)banks->first_word[b + 1] - first;
    const int32_t tag = (int32_t)scifi_bank_row(a->geometry, bank->source) << ROW_SHIFT |
                        (int32_t)wide_format(a, bank->version) << FORMAT_SHIFT;
    FOR_CANDIDATES(i, 0, n) {
      const vmask written =
          LANES > 1 ? vall() : vfirst(n - i); /* the next bank overwrites the rest */
      vstore_u16(words->bits + first + i, vload_raw_u16(bytes + 2 * (size_t)i, n - i), written);
      vistore(words->tags + first + i, visplat(tag), written);
    }
  }
  close_list(words);
}

/* Sets `link` and `width`. If a bank has words out of order of link, or on one that is not
 * connected, this marks it in `claims` and returns false. */
DEVICE bool read_words(const SciFiGeometry *geometry, const Banks *banks, const Words *list) {
  const Words words = *list;
  vmask any_bad = vnot(vall());
  FOR_LANES(i, words.count) {
    const vmask live = vfirst(words.count - i);
    const vint word = load_word(&words, i), next = load_word(&words, i + 1);
    const vmask exists = vand(live, vilt(link_of(word), visplat(SCIFI_BANK_LINKS)));
    const vint link = vigather(geometry->link_code[0],
                               row_of(word) * (int)SCIFI_BANK_LINKS + link_of(word), exists);
    vistore(words.link + i, link, vall());
    vistore(words.width + i, width_of(word, next), vall());
    const vmask falls = vand(vieq(row_of(next), row_of(word)), vilt(link_of(next), link_of(word)));
    const vmask bad = vand(live, vor(falls, vieq(link, visplat(0))));
    if (!vany(bad)) continue;
    vscatter_min(banks->claims, row_of(word), visplat(0), bad);
    any_bad = vall();
  }
  return !block_any(any_bad);
}

/* Of one bank's words, keeps the longest subsequence that is connected and in order of link, and
 * gives the others a `link` of 0. `longest` has room for a number for each link. */
DEVICE void mark_stray_words(const Words *words, int first, int end, int32_t *longest) {
  int32_t *length = words->width; /* of the longest subsequence that ends with each word */
  for (int link = 0; link < SCIFI_BANK_LINKS; link++) longest[link] = 0;
  for (int i = first; i < end; i++) {
    const int own = words->bits[i] >> LINK_SHIFT;
    length[i] = words->link[i] ? longest[own] + 1 : IMPOSSIBLE;
    for (int link = own; link < SCIFI_BANK_LINKS; link++)
      longest[link] = max_int(longest[link], length[i]);
  }
  int left = longest[SCIFI_BANK_LINKS - 1], next_link = SCIFI_BANK_LINKS;
  for (int i = end - 1; i >= first; i--) {
    const int own = words->bits[i] >> LINK_SHIFT;
    if (length[i] == left && own <= next_link) {
      left--;
      next_link = own;
    } else {
      words->link[i] = 0;
    }
  }
}

/* After read_words() has failed. `room` holds a number for each link of each row. */
DEVICE void drop_stray_words(const Block *block, const Banks *banks, Words *words, int32_t *room) {
  FOR_ITEMS(b, banks->count) {
    const int first = (int)banks->first_word[b], end = (int)banks->first_word[b + 1];
    const ptrdiff_t row = words->tags[first] >> ROW_SHIFT & 0xFF;
    if (first == end || banks->claims[row]) continue;
    mark_stray_words(words, first, end, room + row * SCIFI_BANK_LINKS);
    degrade_event(block, RAW_SCIFI, b, FAULT_IMPOSSIBLE_WORD);
  }
  block_sync();
  int kept = 0;
  FOR_LANES_TOGETHER(i, words->count) {
    const vmask live = vfirst(words->count - i);
    const vint bits = vload_u16(words->bits + i, live), tags = viload(words->tags + i, live);
    const Append at = block_append(vine(viload(words->link + i, live), visplat(0)), &kept);
    vappend_u16(words->bits, bits, at);
    viappend(words->tags, tags, at);
  }
  words->count = kept;
  close_list(words);
}

/* A word is used up if an odd number of words in a row before it would each use their next. */
HOT vmask is_used_up(const Words *words, int i, vmask live) {
  vmask in_run = vand(live, uses_next_word(viload(words->width + i - 1, vall())));
  vmask odd = in_run;
  for (int back = 2; vany(in_run); back++) {
    in_run = vand(in_run, uses_next_word(viload(words->width + i - back, in_run)));
    odd = back % 2 ? vor(odd, in_run) : vand(odd, vnot(in_run));
  }
  return odd;
}

/* Sets `hits_before` and `fragmented`, and for each SiPM the hits in the list before its own
 * (bounds[place]) and with them (bounds[SCIFI_SIPM_PLACES + place]). Returns the number of hits. */
DEVICE uint32_t count_hits(Words *list, int32_t *bounds) {
  const Words words = *list;
  uint32_t total = 0;
  int n_fragmented = 0;
  FOR_LANES_TOGETHER(i, words.count) {
    const vmask live = vfirst(words.count - i);
    const int own =
        min_int(i, words.count - 1); /* a thread past the end must still read something */
    const vint word = load_word(&words, own),
               entry = viload(words.link + own, vall()) & LINK_PLACE_BITS;
    const vint place =
        viselect(vilt(entry, visplat(SCIFI_SIPM_PLACES)), entry, entry - SCIFI_SIPM_PLACES);
    const vmask counts = vand(live, vnot(is_used_up(&words, own, live)));
    const vint n_hits = viselect(counts, hits_of(viload(words.width + own, vall())), visplat(0));
    const vint before = (vint)block_sum_before((vuint)n_hits, &total);
    vistore(words.hits_before + i, viselect(vigt(n_hits, visplat(0)), before, ~before), live);
    viscatter(bounds, place, before, vand(live, vnot(same_link(word, load_word(&words, own - 1)))));
    viscatter(bounds + SCIFI_SIPM_PLACES, place, before + n_hits,
              vand(live, vnot(same_link(word, load_word(&words, own + 1)))));
    viappend_padded(words.fragmented, viota(i),
                    block_append(vigt(n_hits, visplat(1)), &n_fragmented));
  }
  list->n_fragmented = n_fragmented;
  block_sync();
  return total;
}

/* Turns the bounds into what a hit's place in the list is added to, or subtracted from, to give its
 * row. Sets each group's count. */
DEVICE void assign_rows(int32_t *bounds, uint32_t *counts) {
  uint32_t total = 0;
  for (int group = 0; group < SCIFI_HIT_GROUPS; group++) {
    int32_t *begins = bounds + (ptrdiff_t)group * SCIFI_HALF_LAYER_SIPMS,
            *ends = begins + SCIFI_SIPM_PLACES;
    const uint32_t group_start = total;
    FOR_LANES_TOGETHER(i, SCIFI_HALF_LAYER_SIPMS) {
      const vmask live = LANES > 1 ? vall() : vfirst(SCIFI_HALF_LAYER_SIPMS - i);
      const vint begin = viload(begins + i, live), end = viload(ends + i, live);
      const vint row = (vint)block_sum_before((vuint)(end - begin), &total);
      vistore(begins + i, row - begin, live);
      vistore(ends + i, row + end - 1, live);
    }
    if (thread_index() == 0) counts[group] = total - group_start;
  }
  block_sync();
}

/* Writes to its row a word's hit number k, as its channel id * 2 + its half bit. */
HOT void place_hit(int32_t *positions, const int32_t *bounds, vint word, vint link, vint width,
                   vint hits_before, int k, vmask live) {
  const vint entry = link & LINK_PLACE_BITS, in_list = viselect(live, hits_before, visplat(0)) + k;
  const vint row = vigather(bounds, entry, live) +
                   viselect(vilt(entry, visplat(SCIFI_SIPM_PLACES)), in_list, -in_list);
  const vint first_position = (link & ~LINK_PLACE_BITS) >> (SCIFI_LINK_CHANNEL_SHIFT - 1);
  viscatter(positions, row, first_position + hit_centre(word, width, k), live);
}

DEVICE void place_hits(const Words *list, const int32_t *bounds, int32_t *positions) {
  const Words words = *list;
  FOR_LANES(i, words.count) {
    const vint before = viload(words.hits_before + i, vall());
    place_hit(positions, bounds, load_word(&words, i), viload(words.link + i, vall()),
              viload(words.width + i, vall()), before, 0,
              vand(vfirst(words.count - i), vige(before, visplat(0))));
  }
  FOR_LANES(f, words.n_fragmented) {
    const vmask live = vfirst(words.n_fragmented - f);
    const vint i = viload(words.fragmented + f, live);
    const vint link = vigather(words.link, i, live), width = vigather(words.width, i, live);
    const vint before = vigather(words.hits_before, i, live);
    vint word;
    EACH_LANE(word, words.bits[LANE(i, lane)]);
    for (int k = 1; vany(vigt(hits_of(width), visplat(k))); k++)
      place_hit(positions, bounds, word, link, width, before, k, vigt(hits_of(width), visplat(k)));
  }
  block_sync();
}

/* Takes the positions of masked channels out of their groups. Returns the number that are left. */
DEVICE int drop_masked_hits(const ChannelMasks *masks, int32_t *positions, uint32_t *counts) {
  int kept = 0;
  for (int group = 0, first = 0; group < SCIFI_HIT_GROUPS; group++) {
    const int n = (int)counts[group], kept_before = kept;
    FOR_LANES_TOGETHER(i, n) {
      const vmask live = vfirst(n - i);
      const vint position = viload(positions + first + i, live);
      const vmask masked =
          is_masked(masks, MASKED_SCIFI, (position >> 1) + (int)SCIFI_LHCBID_TAG, live);
      viappend(positions, position, block_append(vand(live, vnot(masked)), &kept));
    }
    block_sync();
    if (thread_index() == 0) counts[group] = (uint32_t)(kept - kept_before);
    first += n;
  }
  return kept;
}

/* Turns the positions in `lhcbid` into ids and x. */
DEVICE void locate_hits(const SciFiGeometry *geometry, float *hit_x, int32_t *lhcbid, int n_hits) {
  FOR_LANES(i, n_hits) {
    const vmask live = vfirst(n_hits - i);
    const vint position = viload(lhcbid + i, live), channel_id = position >> 1;
    const vint channel = vimax(channel_id - SCIFI_FIRST_CHANNEL, visplat(0)), sipm = channel >> 7;
    vfloat steps[4];
    vgather4(geometry->x_steps[0], sipm & ~3, steps);
    const vfloat gap = vselect(vine(channel & SCIFI_DIE_CHANNELS, visplat(0)), steps[2], vsplat(0));
    const vfloat in_sipm = vfma(vto_float((position & 0xFF) + 1), steps[1], gap);
    vfloat x = steps[0] + vfma(vto_float(sipm & 3), steps[3], in_sipm);
    if (geometry->has_x_shifts) x += vgather(geometry->x_shift, channel, live);
    vstore(hit_x + i, x, live);
    vistore(lhcbid + i, channel_id + SCIFI_LHCBID_TAG, live);
  }
}

/* An event has slightly fewer hits than words. This leaves room for very many wide clusters. */
DEVICE void count_room(const Args *a, Block *block) {
  enum { SPARE_ROWS = 1024 };
  const Banks banks = banks_of(a, block);
  int bytes = 0;
  FOR_ITEMS(b, banks.count) bytes = min_int(bytes + banks.banks[b].size, 2 * a->max_hits);
  const int words = block_sum(viselect(vfirst(1), visplat(bytes), visplat(0))) / 2;
  if (thread_index() == 0) COUNTS(a->hits, block->event)
  [0] = (uint32_t)min_int(words + words / 4 + SPARE_ROWS, a->max_hits);
}
KERNEL(count_room, 64, 1)

DEVICE void decode(const Args *a, Block *block) {
  const SciFiHits hits = OF_EVENT(SciFiHits, a->hits, block->event);
  Banks banks = banks_of(a, block);
  banks.first_word = SCRATCH(block, uint32_t, banks.count + 1);
  banks.claims = SCRATCH(block, uint32_t, CABLING_ROWS);
  int32_t *bounds = SCRATCH(block, int32_t, 2 * SCIFI_SIPM_PLACES);
  claim_rows(a, &banks);
  Words words = words_allocate(block, count_words(a, block, &banks));
  list_words(a, &banks, &words);
  while (!read_words(a->geometry, &banks, &words)) drop_stray_words(block, &banks, &words, bounds);
  FOR_LANES(i, 2 * SCIFI_SIPM_PLACES) vistore(bounds + i, visplat(0), vall());
  block_sync();
  uint32_t n_hits = count_hits(&words, bounds);
  if (n_hits > hits.rows) {
    flag_event(block, FLAG_OVERSIZED);
    if (thread_index() == 0) hits.counts[0] = 0;
    return;
  }
  assign_rows(bounds, hits.counts);
  place_hits(&words, bounds, hits.lhcbid);
  if (has_masks(a->masks, MASKED_SCIFI))
    n_hits = (uint32_t)drop_masked_hits(a->masks, hits.lhcbid, hits.counts);
  locate_hits(a->geometry, hits.x, hits.lhcbid, (int)n_hits);
}
KERNEL(decode, 256, 47)

HOST void run(Step *step, Args *a) {
  begin_counts(step, &a->hits);
  LAUNCH(step, count_room, a);
  allocate_rows(step, &a->hits);
  LAUNCH(step, decode, a);
  compact_rows(step, &a->hits);
}
