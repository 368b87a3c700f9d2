/* The SciFi's response and banks. Light is spread over the channels that the path through the mat
 * covers, with the fluctuations of a few photo-electrons. The front end compares each channel with
 * three thresholds and sends the centre of each narrow cluster, or two words for a wide one.
 *
 * A channel here is (bank row * 24 + link) * 128 + the channel in the SiPM. */
#include "device/model/scifi_geometry.h"
#include "host/conditions/blob.h"
#include "host/sim/readout/ruler.h"
#include "host/sim/readout/subdetector.h"

#define THICKNESS 1.3        /* mm: six layers of fibres */
#define BLUR 0.245           /* mm: the fibres' radius, and light that crosses between them */
#define PHOTO_ELECTRONS 15.0 /* from a fast particle at right angles */
#define DIM_CHANCE 0.017     /* of too little light: the particle slips between fibres */
#define MAX_SLOPE 20.0
#define HALF_WIDTH 3200.0    /* mm */
#define LAYER_DEPTH 15.0     /* mm: how far a fibre can be from the layer's z */
#define MISALIGNMENT 3.0     /* mm: and how far aside from where the layer's slope puts it */
#define MID_LINE_BAND 20.0   /* mm: stereo mats reach across y = 0 */
#define NOISE_CLUSTERS 480.0 /* in an event: dark counts and spill-over, flat over the channels */
#define NOISE_TRIPLE_CHANCE 0.22 /* of three channels, not two */
#define NOISE_WIDE_CHANCE 0.055
#define NOISE_WIDE_EXTRA 6.0 /* channels: the mean of an exponential */

/* In photo-electrons. A cluster needs a high channel, or a seed and a neighbour. */
#define FAINTEST 0.5 /* less than this is no photon at all */
#define NEIGHBOUR_THRESHOLD 1.5
#define SEED_THRESHOLD 2.5
#define HIGH_THRESHOLD 4.5

enum { MAT_SIPMS = 4, MODULE_MATS = 4, NOT_CABLED = UINT16_MAX };
enum { FRAGMENT = 4, WIDEST_SINGLE_HIT = 8, INNER_LINK_WORDS = 31, OUTER_LINK_WORDS = 10 };
enum { SIPMS = SCIFI_MAT_SLOTS * MAT_SIPMS, HALF_SLOTS = 2 * SCIFI_QUARTER_SLOTS };

enum { HALF_KINDS = 4 }; /* bottom and top halves of even and odd layers, whose mats line up */

/* All that a crossing needs, in one place: transport leaves little of it in the cache. */
typedef struct {
  SciFiMat shape;
  float du_dx;
  uint16_t links[MAT_SIPMS]; /* bank row * 24 + link, or NOT_CABLED */
} Mat;

typedef struct {
  const SciFiGeometry *geometry;
  Mat mats[SCIFI_MAT_SLOTS];
  Ruler rulers[HALF_KINDS]; /* of the mats' x0 */
  uint8_t version;
} SciFiLayout;

static void measure_mat(SciFiLayout *layout, unsigned slot) {
  const SciFiMat *mat = &layout->geometry->mats[slot];
  memset(layout->mats[slot].links, 0xFF, sizeof layout->mats[slot].links);
  if (mat->height == 0) return;
  layout->mats[slot].shape = *mat;
  layout->mats[slot].du_dx = 1 / mat->dx_du;
  Ruler *ruler = &layout->rulers[slot / HALF_SLOTS % HALF_KINDS];
  ruler_set_range(ruler, HALF_WIDTH);
  ruler_mark(ruler, slot % HALF_SLOTS, mat->x0, mat->x0 + MAT_SIPMS * mat->sipm_pitch * mat->dx_du);
}

static bool prepare_scifi(void *memory, const void *table, BankVersions versions, double *plane_z,
                          Error *error) {
  SciFiLayout *layout = memory;
  const SciFiGeometry *scifi = layout->geometry = table;
  for (unsigned layer = 0; layer < SCIFI_LAYERS; layer++) plane_z[layer] = scifi->layer_z[layer];
  for (unsigned slot = 0; slot < SCIFI_MAT_SLOTS; slot++) measure_mat(layout, slot);
  for (unsigned row = 0; row < scifi->n_banks; row++) {
    for (unsigned link = 0; link < SCIFI_BANK_LINKS; link++) {
      const uint32_t id = scifi->link_channel[row][link];
      if (id == SCIFI_NO_LINK) continue;
      layout->mats[scifi_mat_slot(id)].links[id / SCIFI_SIPM_CHANNELS % MAT_SIPMS] =
          (uint16_t)(row * SCIFI_BANK_LINKS + link);
    }
  }
  const uint8_t oldest = scifi->has_link_map ? 7 : 4, newest = scifi->has_link_map ? 8 : 6;
  return choose_version("SciFi", versions.scifi, newest, oldest, newest, &layout->version, error);
}

/* Light in a mat: its middle and spread across the fibres, and its photo-electrons. */
typedef struct {
  uint32_t particle;
  double u, amount;
  Spread spread;
} Flash;

/* A row of 64 channels, two of which make a SiPM. */
typedef struct {
  uint32_t first_channel;
  double u, pitch; /* its low edge, and the width of a channel */
} Die;

static void light_die(Die die, const Flash *flash, Buffer *deposits, Random *random) {
  const double per_mm = 1 / die.pitch, middle = (flash->u - die.u) * per_mm;
  const double reach = flash->spread.outer * per_mm;
  const int first = max_int((int)(middle - reach), 0);
  const int end = min_int((int)(middle + reach + 1), SCIFI_DIE_CHANNELS);
  if (end <= first) return;
  Deposit *next = buffer_extend(deposits, (size_t)(end - first) * sizeof *next);
  double below = share_up_to(flash->spread, (first - middle) * die.pitch);
  for (int channel = first; channel < end; channel++) {
    const double share = share_up_to(flash->spread, (channel + 1 - middle) * die.pitch) - below;
    const double mean = flash->amount * fabs(share), seen = mean + sqrt(mean) * quick_noise(random);
    *next = (Deposit){die.first_channel + channel, flash->particle, (float)seen};
    next += seen > FAINTEST;
    below += share;
  }
  deposits->size = (size_t)((uint8_t *)next - deposits->data);
}

static double die_edge(const SciFiMat *mat, unsigned die) {
  const unsigned sipm = die / 2;
  return sipm * (double)mat->sipm_pitch +
         die % 2 * (2.0 * SCIFI_DIE_CHANNELS * mat->half_pitch + mat->die_gap);
}

static void light_mat(const Mat *mat, const Flash *flash, Buffer *deposits, Random *random) {
  const double low = flash->u - flash->spread.outer, high = flash->u + flash->spread.outer;
  unsigned die = (unsigned)sim_max(2 * low / mat->shape.sipm_pitch, 0);
  for (; die < 2 * MAT_SIPMS && die_edge(&mat->shape, die) < high; die++) {
    if (mat->links[die / 2] == NOT_CABLED) continue;
    const Die lit = {(2 * mat->links[die / 2] + die % 2) * SCIFI_DIE_CHANNELS,
                     die_edge(&mat->shape, die), 2.0 * mat->shape.half_pitch};
    light_die(lit, flash, deposits, random);
  }
}

static bool cross_mat(const SciFiLayout *layout, uint32_t slot, double z, const Crossing *crossing,
                      Buffer *deposits, Random *random) {
  const SciFiMat *mat = &layout->mats[slot].shape;
  const double du_dx = layout->mats[slot].du_dx, slope = crossing->tx - mat->dx_dy * crossing->ty;
  const double u_at_plane = (crossing->x - mat->dx_dy * crossing->y - mat->x0) * du_dx;
  const double dz = (mat->z0 + mat->dz_du * u_at_plane + mat->dz_dy * crossing->y - z) *
                    (1 + mat->dz_dy * crossing->ty);
  double u = u_at_plane + slope * dz * du_dx;
  const double along = crossing->y + crossing->ty * dz - mat->y_mirror - u * mat->dy_du;
  const double width = MAT_SIPMS * mat->sipm_pitch;
  if (!(u >= 0 && u < width && along * (mat->height - along) > 0)) return false;
  if (random_chance(random, DIM_CHANCE)) return true;

  if (layout->geometry->has_x_shifts)
    u -= du_dx *
         layout->geometry
             ->x_shift[slot * SCIFI_MAT_CHANNELS + (int)(u / width * (SCIFI_MAT_CHANNELS - 1))];
  const double path = sqrt(1 + sim_square(crossing->tx) + sim_square(crossing->ty));
  const Flash flash = {crossing->particle, u,
                       PHOTO_ELECTRONS * sim_min(path, MAX_SLOPE) * ionisation(crossing, random),
                       spread_of(THICKNESS / 2 * sim_min(fabs(slope), MAX_SLOPE), BLUR)};
  light_mat(&layout->mats[slot], &flash, deposits, random);
  return true;
}

static unsigned cross_scifi(const void *memory, Readout *readout, const Plane *plane,
                            const Crossing *crossing, Random *random) {
  const SciFiLayout *layout = memory;
  const double margin = MISALIGNMENT + LAYER_DEPTH * fabs(crossing->tx);
  const double x0 = crossing->x - layout->geometry->layer_dx_dy[plane->number] * crossing->y;
  unsigned crossed = 0;
  for (uint32_t top = 0; top < 2; top++) {
    if ((top ? crossing->y : -crossing->y) < -MID_LINE_BAND) continue;
    const uint32_t half = 2 * plane->number + top;
    for (uint64_t near = ruler_near(&layout->rulers[half % HALF_KINDS], x0, margin); near;)
      crossed += cross_mat(layout, half * HALF_SLOTS + take_lowest(&near), plane->z, crossing,
                           &readout->deposits[PLANE_SCIFI], random);
  }
  return crossed;
}

static void add_noise(const SciFiLayout *layout, Buffer *deposits, Random *random) {
  const double real_share = 2.0 / 3; /* of the SiPM slots */
  for (uint32_t n = random_poisson(random, NOISE_CLUSTERS / real_share); n > 0; n--) {
    const uint32_t sipm = random_below(random, SIPMS);
    const uint32_t link = layout->mats[sipm / MAT_SIPMS].links[sipm % MAT_SIPMS];
    if (link == NOT_CABLED) continue;
    const uint32_t first = random_below(random, SCIFI_SIPM_CHANNELS);
    uint32_t width = random_chance(random, NOISE_TRIPLE_CHANCE) ? 3 : 2;
    if (random_chance(random, NOISE_WIDE_CHANCE))
      width = WIDEST_SINGLE_HIT + 1 + (uint32_t)(NOISE_WIDE_EXTRA * random_exponential(random));
    for (uint32_t c = first; c < first + width && c < SCIFI_SIPM_CHANNELS; c++)
      add_deposit(deposits, link * SCIFI_SIPM_CHANNELS + c, NO_PARTICLE, SEED_THRESHOLD);
  }
}

/* The words of one link. Positions are in half channels from the centre of channel 0. */
typedef struct {
  Readout *readout;
  uint32_t link, first_id, words_left;
} LinkWriter;

static bool put_word(LinkWriter *writer, uint32_t position, bool wide) {
  if (writer->words_left == 0) return false;
  writer->words_left--;
  put_u16(&writer->readout->payload, (uint16_t)(writer->link << 9 | position << 1 | wide));
  return true;
}

static void name_position(const LinkWriter *writer, Signals signals, uint32_t position) {
  name_hit(writer->readout, signals, SCIFI_LHCBID_TAG + writer->first_id + position / 2);
}

static uint32_t position_of(const Signal *signal) {
  return 2 * (signal->channel % SCIFI_SIPM_CHANNELS);
}

static uint32_t middle_of(Signals run) {
  return (position_of(run.next) + position_of(run.end - 1)) / 2;
}

static void write_narrow(LinkWriter *writer, Signals run) {
  uint32_t weights = 0, moment = 0;
  for (const Signal *signal = run.next; signal < run.end; signal++) {
    const uint32_t weight =
        signal->amount >= HIGH_THRESHOLD ? 6 : (signal->amount >= SEED_THRESHOLD ? 2 : 1);
    weights += weight;
    moment += weight * position_of(signal);
  }
  if (weights <= 2) return; /* a lone seed, or two neighbours */
  const uint32_t position = rounded_ratio(moment, weights);
  if (put_word(writer, position, false)) name_position(writer, run, position);
}

/* Version 4 has a word for each fragment of 4 channels. The others have two words: the centres of
 * the first and last fragments in version 5, and the second and last channels after that. */
static void write_wide(LinkWriter *writer, Signals run, uint8_t version) {
  const ptrdiff_t width = run.end - run.next;
  if (version > 4) {
    const Signals last_fragment = {run.next + (width - 1) / FRAGMENT * FRAGMENT, run.end};
    const uint32_t opening = position_of(run.next + 1) + (version != 7);
    const uint32_t closing = version == 5 ? middle_of(last_fragment) : position_of(run.end - 1);
    if (!put_word(writer, opening, true)) return;
    const bool closed = put_word(writer, closing, true);
    if (!closed || width <= WIDEST_SINGLE_HIT) {
      name_position(writer, run, closed ? middle_of(run) : opening);
      return;
    }
  }
  while (run.next < run.end) {
    const Signals fragment = take_run(&run, FRAGMENT);
    if (version > 4 || put_word(writer, middle_of(fragment), true))
      name_position(writer, fragment, middle_of(fragment));
  }
}

static void write_link(const SciFiLayout *layout, Readout *readout, Signals signals, uint32_t row) {
  const uint32_t link = signals.next->channel / SCIFI_SIPM_CHANNELS % SCIFI_BANK_LINKS;
  const uint32_t first_id = layout->geometry->link_channel[row][link];
  const bool inner = scifi_mat_slot(first_id) % SCIFI_QUARTER_SLOTS < MODULE_MATS;
  LinkWriter writer = {readout, link, first_id, inner ? INNER_LINK_WORDS : OUTER_LINK_WORDS};
  while (signals.next < signals.end) {
    const Signals run = take_run(&signals, SCIFI_SIPM_CHANNELS);
    if (run.end - run.next <= FRAGMENT)
      write_narrow(&writer, run);
    else
      write_wide(&writer, run, layout->version);
  }
}

static void finish_scifi(const void *memory, Readout *readout, Random *random, Buffer *out) {
  const SciFiLayout *layout = memory;
  add_noise(layout, &readout->deposits[PLANE_SCIFI], random);
  Signals signals = collect_signals(readout, PLANE_SCIFI, NEIGHBOUR_THRESHOLD);
  for (uint32_t row = 0; row < layout->geometry->n_banks; row++) {
    put_u32(&readout->payload, 0); /* the header */
    Signals bank = take_below(&signals, (row + 1) * SCIFI_BANK_LINKS * SCIFI_SIPM_CHANNELS);
    while (bank.next < bank.end)
      write_link(layout, readout, take_group(&bank, SCIFI_SIPM_CHANNELS), row);
    if (readout->payload.size % 4) put_u16(&readout->payload, 0);
    flush_bank(readout, BANK_SCIFI, layout->version, layout->geometry->source_of_row[row], out);
  }
}

static void list_scifi(const void *memory, Buffer *list) {
  const SciFiGeometry *scifi = ((const SciFiLayout *)memory)->geometry;
  for (uint32_t link = 0; link < scifi->n_banks * SCIFI_BANK_LINKS; link++) {
    const uint32_t row = link / SCIFI_BANK_LINKS;
    const uint32_t id = scifi->link_channel[row][link % SCIFI_BANK_LINKS];
    if (id == SCIFI_NO_LINK) continue;
    add_channels(list, (Targets){SCIFI_LHCBID_TAG + id, SCIFI_SIPM_CHANNELS,
                                 link * SCIFI_SIPM_CHANNELS, (uint16_t)scifi->source_of_row[row]});
  }
}

const Subdetector SCIFI_READOUT = {"SciFiGeometry", sizeof(SciFiLayout), SCIFI_LAYERS,
                                   prepare_scifi,   cross_scifi,         finish_scifi,
                                   list_scifi};
