/* SciFi banks of versions 4 to 8. The model reads one word after another. */
#include "device/model/scifi.h"

#include "device/model/scifi_geometry.h"
#include "test/fuzz/banks/decoder.h"

enum { DEFAULTS, V5_AS_V4, V8_AS_V7, FEW_HITS, ANY_NOISE, LOW_LIMIT = 20, MAX_WORDS = 743 };

typedef struct {
  int link, channel, half, wide;
} Word;

static Word word_at(const Bank *bank, int i) {
  const int bits = (int)load_u16(bank->payload + 4 + 2 * (size_t)i);
  return (Word){bits >> 9, bits >> 2 & 127, bits >> 1 & 1, bits & 1};
}

/* Less the padding; or -1 if the bank is impossible. */
static int count_words(const SciFiGeometry *scifi, const Bank *bank) {
  const uint32_t row = scifi_bank_row(scifi, bank->source);
  if (bank->version < 4 || bank->version > 8 || (bank->version >= 7) != scifi->has_link_map ||
      bank->size < 4 || row == SCIFI_NO_BANK)
    return -1;
  int count = (bank->size - 4) / 2;
  if (count && load_u16(bank->payload + 2 + 2 * (size_t)count) == 0) count--;
  return count;
}

/* The longest subsequence that is connected and in order of link; of several, the last. */
static int keep_sound_words(const Bank *bank, int count, const uint32_t *links, Word *kept) {
  int length[MAX_WORDS], longest = 0;
  for (int i = 0; i < count; i++) {
    const int link = word_at(bank, i).link;
    length[i] = link < SCIFI_BANK_LINKS && links[link] != SCIFI_NO_LINK;
    for (int j = 0; j < i && length[i]; j++)
      if (word_at(bank, j).link <= link) length[i] = max_int(length[i], length[j] + 1);
    longest = max_int(longest, length[i]);
  }
  for (int i = count - 1, left = longest; left > 0; i--)
    if (length[i] == left && (left == longest || word_at(bank, i).link <= kept[left].link))
      kept[--left] = word_at(bank, i);
  return longest;
}

typedef struct {
  Decoding *decoding;
  const uint32_t *links;
  int last_place;
} Reading;

static void add_centre(Reading *reading, int link, int half_channels) {
  const int centre = min_int(half_channels, 255), place = 256 * link + centre;
  reading->decoding->disordered |= place < reading->last_place;
  reading->last_place = place;
  add_hit(&reading->decoding->hits, SCIFI_LHCBID_TAG + reading->links[link] + centre / 2);
}

static void add_cluster(Reading *reading, Word first, int width) {
  const int piece = width <= 8 ? width : 4;
  for (int done = 0; done < width; done += piece)
    add_centre(reading, first.link,
               2 * (first.channel - 1 + done) + min_int(width - done, piece) - 1);
}

static void model_words(Reading reading, const Word *words, int count, int version) {
  for (int i = 0; i < count; i++) {
    const Word word = words[i], next = i + 1 < count ? words[i + 1] : (Word){.link = -1};
    const int step = next.channel - word.channel;
    if (!word.wide || version == 4 || next.link != word.link ||
        (version == 5 && (step <= 0 || !next.wide))) {
      add_centre(&reading, word.link, 2 * word.channel + word.half);
    } else if (version == 5) {
      add_cluster(&reading, word, 2 * step + 3 + next.half - (step + 1) / 4 * 4);
      i++;
    } else if (step <= 0 || word.half == (version != 7)) { /* else it alone is dropped */
      if (step > 0 && next.wide && (version == 7 || !next.half))
        add_cluster(&reading, word, step + 2);
      i++;
    }
  }
}

static void model(Decoding *d) {
  const SciFiGeometry *scifi = d->geometry;
  const Bank *banks = d->list->banks, *end = banks + d->list->n_banks;
  uint32_t claims[SCIFI_MAX_BANKS + 1] = {0}, bytes = 0;
  for (const Bank *bank = banks; bank < end; bank++) {
    claims[scifi_bank_row(scifi, bank->source)] += bank->size > 0;
    bytes += bank->size;
  }
  static int counts[MAX_INPUT_BANKS];
  for (size_t b = 0; b < d->list->n_banks; b++) {
    const bool is_alone = claims[scifi_bank_row(scifi, banks[b].source)] == 1;
    counts[b] = banks[b].size == 0 ? 0 : is_alone ? count_words(scifi, &banks[b]) : -1;
  }
  const int limit = min_int(
      MAX_WORDS, model_noise_limit(counts, d->list->n_banks, d->setting == ANY_NOISE ? 0 : 80));
  for (const Bank *bank = banks; bank < end; bank++) {
    const uint32_t *links = scifi->link_channel[scifi_bank_row(scifi, bank->source)];
    const int count = counts[bank - banks];
    const bool as_previous = (bank->version == 5 && d->setting == V5_AS_V4) ||
                             (bank->version == 8 && d->setting == V8_AS_V7);
    Word words[MAX_WORDS];
    const int kept = count > limit ? 0 : keep_sound_words(bank, count, links, words);
    d->bad_bank |= kept != count || bank->size % 2;
    model_words((Reading){d, links, 0}, words, kept, bank->version - as_previous);
  }
  const uint32_t room = bytes / 2 + bytes / 8 + 1024;
  d->oversized = d->hits.count > (d->setting == FEW_HITS ? LOW_LIMIT : room);
}

static void read_rows(const Decoding *d, const void *table, uint32_t event, HitSet *found) {
  const SciFiHits hits = EVENT_ROWS(SciFiHits, table, event);
  for (int row = 0, group = 0; row < (int)hits.rows; row++) {
    while (row >= GROUP_START(hits, group + 1)) group++;
    REQUIRE((hits.lhcbid[row] - SCIFI_LHCBID_TAG - SCIFI_FIRST_CHANNEL) >> 15 == group);
    REQUIRE(fabsf(hits.x[row]) < 3200);
    if (row > GROUP_START(hits, group) && hits.x[row] < hits.x[row - 1])
      REQUIRE(d->disordered && hits.lhcbid[row] >> 7 == hits.lhcbid[row - 1] >> 7);
    add_hit(found, (uint32_t)hits.lhcbid[row]);
  }
}

const Decoder DECODER = {"scifi_decode",
                         "SciFiGeometry",
                         {BANK_SCIFI},
                         {NULL, "decode.v5_word_by_word=true", "decode.v8_marked_as_v7=true",
                          "decode.max_hits=20", "decode.noisy_words=0"},
                         model,
                         read_rows};

void fuzz_make_seeds(Seeds *seeds) {
  for (uint8_t version = 4; version <= 8; version++)
    seed_from_simulation(seeds, version >= 7, (BankVersions){.scifi = version});
  uint16_t widest[2 + MAX_WORDS] = {0};
  for (int i = 0; i < MAX_WORDS; i++) widest[2 + i] = i % 2 ? 127 << 2 | 1 : 1 << 2 | 3;
  seed_from_banks(seeds, false, &(Bank){(uint8_t *)widest, sizeof widest, 0, BANK_SCIFI, 6}, 1);
}
