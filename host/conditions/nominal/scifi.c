/* The nominal SciFi: three stations of x, u, v and x layers, each quarter of a layer a row of
 * modules of four mats, read out by five banks. */
#include "device/model/scifi_geometry.h"
#include "host/conditions/nominal/nominal.h"

#define MODULE_PITCH 530.0
#define MAT_PITCH 130.8
#define MAT_WIDTH 130.32
#define SIPM_PITCH 32.7
#define CHANNEL_PITCH 0.25
#define DIE_GAP 0.22
#define FIBRE_LENGTH 2424.0
#define MIRROR_OFFSET 1.5 /* from the mid-line */
#define LAYER_PITCH 70.0
#define BEAM_HOLE_CUT 115.0 /* taken off the innermost mat */
#define STEREO_HOLE_CUT 23.0

enum { QUARTER_BANKS = 5, BANKS = QUARTER_BANKS * SCIFI_QUARTERS, MODULE_MATS = 4 };
enum { MODULE_SIPMS = 16, MAT_FIGURES = 13, UNCONNECTED_LINK = 0x3800 };
enum { SIDE_A_SOURCE = 7 << 11, SIDE_C_SOURCE = 8 << 11 };

static const double STATION_Z[3] = {7826, 8508, 9193};
static const double STEREO_SIGN[4] = {0, 1, -1, 0};

/* Quarters are numbered through the whole detector. */
static unsigned modules_in(unsigned quarter) { return quarter < 8 * 4 ? 5 : 6; }

/* The busiest module has a bank to itself, and the other SiPMs are shared out evenly. */
static unsigned first_sipm(unsigned quarter, unsigned bank) {
  const unsigned outer_sipms = (modules_in(quarter) - 1) * MODULE_SIPMS;
  return bank == 0 ? 0 : MODULE_SIPMS + (bank - 1) * outer_sipms / (QUARTER_BANKS - 1);
}

static uint32_t sipm_channel_id(unsigned quarter, unsigned sipm) {
  return SCIFI_FIRST_CHANNEL + quarter * SCIFI_QUARTER_SLOTS * SCIFI_MAT_CHANNELS +
         sipm * SCIFI_SIPM_CHANNELS;
}

static void put_first_channels(Buffer *blob) {
  for (unsigned row = 0; row < BANKS; row++) {
    const unsigned quarter = row / QUARTER_BANKS;
    put_u32(blob, sipm_channel_id(quarter, first_sipm(quarter, row % QUARTER_BANKS)));
  }
}

/* As in the real cabling, links need not follow the SiPMs. Even in order, those of side C run
 * backwards. */
static void put_link_map(const Geometry *geometry, Buffer *blob) {
  for (unsigned row = 0; row < BANKS; row++) {
    const unsigned number = cabled_place(geometry, row, BANKS);
    put_u32(blob, (number / QUARTER_BANKS % 2 ? SIDE_A_SOURCE : SIDE_C_SOURCE) | number);
  }
  for (unsigned row = 0; row < BANKS; row++) {
    const unsigned number = cabled_place(geometry, row, BANKS), quarter = number / QUARTER_BANKS;
    const unsigned bank = cabled_place(geometry, number % QUARTER_BANKS, QUARTER_BANKS);
    const unsigned first = first_sipm(quarter, bank), end = first_sipm(quarter, bank + 1);
    for (unsigned link = 0; link < SCIFI_BANK_LINKS; link++) {
      const unsigned place = cabled_place(geometry, link, SCIFI_BANK_LINKS);
      const unsigned sipm = quarter % 2 ? first + place : end - 1 - place;
      put_u32(blob, first + place < end ? sipm_channel_id(quarter, sipm) : UNCONNECTED_LINK);
    }
  }
}

/* One of the 13 figures of a mat, in the order of the file. */
static double mat_figure(unsigned slot, unsigned figure) {
  const unsigned quarter = slot / SCIFI_QUARTER_SLOTS, layer = quarter / 4;
  const unsigned module = slot % SCIFI_QUARTER_SLOTS / MODULE_MATS, mat = slot % MODULE_MATS;
  if (module >= modules_in(quarter)) return 0;
  const double x_sign = quarter & 1 ? 1 : -1, y_sign = quarter & 2 ? 1 : -1;
  const double direction = layer % 2 ? y_sign : -y_sign; /* in x, of the channel numbers */
  const double stereo = STEREO_SIGN[layer % 4];
  const double sine = stereo * STEREO_SIN, cosine = stereo != 0 ? STEREO_COS : 1;

  const bool innermost = module == 0 && mat == (direction == x_sign ? 0 : MODULE_MATS - 1);
  const double cut = innermost ? BEAM_HOLE_CUT - STEREO_HOLE_CUT * x_sign * y_sign * stereo : 0;
  const double across = MAT_PITCH * direction * (mat - (MODULE_MATS - 1) / 2.0);
  const double along = y_sign * (MIRROR_OFFSET + cut);
  const double height = along * cosine - across * sine;
  const double figures[MAT_FIGURES] = {
      x_sign * MODULE_PITCH * (module + 0.5) / cosine + across * cosine + along * sine,
      height * CAVERN_TILT_COS,
      STATION_Z[layer / 4] + LAYER_PITCH * (layer % 4) + height * CAVERN_TILT,
      direction * cosine,
      -direction * sine * CAVERN_TILT_COS,
      -direction * sine * CAVERN_TILT,
      -MAT_WIDTH / 2,
      CHANNEL_PITCH / 2,
      DIE_GAP,
      SIPM_PITCH,
      sine / cosine / CAVERN_TILT_COS,
      CAVERN_TILT / CAVERN_TILT_COS,
      y_sign * (FIBRE_LENGTH - cut) * cosine * CAVERN_TILT_COS,
  };
  return figures[figure];
}

void nominal_scifi(const Geometry *geometry, Buffer *blob) {
  const uint32_t counts[] = {COUNT_OF(STATION_Z), 4, SCIFI_LAYERS, 4, SCIFI_QUARTERS};
  buffer_append(blob, counts, sizeof counts);
  uint32_t modules = 0;
  for (unsigned quarter = 0; quarter < SCIFI_QUARTERS; quarter++) {
    put_u32(blob, modules_in(quarter));
    modules += modules_in(quarter);
  }
  put_u32(blob, MODULE_MATS);
  put_u32(blob, modules * MODULE_MATS);
  put_u32(blob, BANKS);
  put_u32(blob, geometry->run3_cabling); /* the file's version */
  if (geometry->run3_cabling)
    put_link_map(geometry, blob);
  else
    put_first_channels(blob);
  put_u32(blob, SCIFI_MAT_SLOTS);
  for (unsigned figure = 0; figure < MAT_FIGURES; figure++)
    for (unsigned slot = 0; slot < SCIFI_MAT_SLOTS; slot++)
      put_float(blob, mat_figure(slot, figure));
}
