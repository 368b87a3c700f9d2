#include "test/unit/readout/decoders.h"

#include "test/unit/testing.h"

static void add_hit(Buffer *hits, Hit hit) { buffer_append(hits, &hit, sizeof hit); }

static void add_velo(const VeloGeometry *velo, uint32_t sensor, double x, double y, uint32_t marks,
                     Buffer *hits) {
  const VeloSensor *s = &velo->sensors[sensor];
  const uint32_t c = (uint32_t)x;
  const double u = velo->column_centre[c] + (x - c) * velo->column_step[c], v = 0.055 * (y + 0.5);
  double at[3];
  for (int i = 0; i < 3; i++) at[i] = s->corner[i] + u * s->u_axis[i] + v * s->v_axis[i];
  add_hit(hits, (Hit){.id = velo_pixel_id(sensor, c, (uint32_t)y) | marks,
                      .x = at[0],
                      .y = at[1],
                      .z = at[2]});
}

static void decode_velo(const VeloGeometry *velo, const Bank *bank, Buffer *hits) {
  const bool paired = bank->version == 4, pixels = bank->type == BANK_VELO_PIXELS;
  if (!paired) assert_int_equal(4 + 4 * load_u32(bank->payload), bank->size);
  for (size_t at = paired ? 0 : 4; at < bank->size; at += 4) {
    const uint32_t word = load_u32(bank->payload + at);
    const uint32_t sensor =
        paired ? 2 * (bank->source & 511) + (word >> (pixels ? 23 : 22) & 1) : bank->source;
    if (paired) assert_int_equal(bank->source >> 11, sensor / 4 % 2 ? 2 : 3);
    if (pixels) {
      for (uint32_t bit = 0; bit < 8; bit++)
        if (word >> bit & 1)
          add_velo(velo, sensor, 2 * (word >> 14 & 511) + (bit >> 2),
                   4 * (word >> 8 & 63) + bit % 4, 0, hits);
    } else if (bank->version == 2) {
      add_velo(velo, sensor, (word >> 11 & 8191) / 8.0, (word & 2047) / 8.0, 0, hits);
    } else {
      const uint32_t marks = (word & 3 ? 1U << 26 : 0) | (word >> 10 & 3 ? 1U << 27 : 0);
      add_velo(velo, sensor, (word >> 10 & 4095) / 4.0, (word & 1023) / 4.0, marks, hits);
    }
  }
}

static void add_ut(const UtGeometry *ut, const Bank *bank, uint32_t lane, double strip,
                   Buffer *hits) {
  const UtSector *s = &ut->sectors[ut->lane_sector[ut_board(bank->source)][lane]];
  const double t = bank->version == 4 && s->reversed ? 512 - strip : strip;
  const uint32_t id =
      0x30000000 + s->channel_id + (uint32_t)(strip + (bank->version == 4 ? 0.5 : 0));
  add_hit(hits, (Hit){.id = id, .x = s->x0 + t * s->dx, .z = s->z0, .dx_dy = s->dx_dy});
}

static void decode_ut_clusters(const UtGeometry *ut, const Bank *bank, Buffer *hits) {
  const uint32_t count = load_u16(bank->payload);
  size_t charge = 4 + 4 * ((count + 1) / 2);
  for (uint32_t i = 0; i < count; i++) {
    const uint32_t word = load_u16(bank->payload + 4 + 2 * i);
    add_ut(ut, bank, word >> 11 & 7, (word & 2047) / 4.0, hits);
    for (charge++; !(bank->payload[charge++] & 0x80);) assert_true(charge < bank->size);
  }
  assert_int_equal(charge, bank->size);
}

static void decode_ut_strips(const UtGeometry *ut, const Bank *bank, Buffer *hits) {
  for (uint32_t lane = 0; lane < 6; lane++) {
    double total = 0, moment = 0;
    uint32_t previous = 0;
    for (uint32_t i = 0; i < bank->payload[(lane + 4) % 8]; i++) {
      const uint32_t hit = load_u16(bank->payload + 32 * (i / 2) + 28 - 4 * lane + 2 * (i % 2));
      if (i > 0 && hit >> 5 != previous + 1) {
        add_ut(ut, bank, lane, moment / total, hits);
        total = moment = 0;
      }
      previous = hit >> 5;
      total += hit & 31;
      moment += (hit & 31) * previous;
    }
    if (total > 0) add_ut(ut, bank, lane, moment / total, hits);
  }
}

/* At the centre of `width` channels from `first`. */
static void add_scifi(const SciFiGeometry *scifi, uint32_t first, uint32_t width, Buffer *hits) {
  const uint32_t id = first + (width - 1) / 2;
  const SciFiMat *mat = &scifi->mats[scifi_mat_slot(id)];
  const double u = scifi_channel_u(mat, id, (width - 1) % 2);
  add_hit(hits, (Hit){.id = 0x50000000 + id,
                      .x = mat->x0 + u * mat->dx_du,
                      .z = mat->z0 + u * mat->dz_du,
                      .dx_dy = mat->dx_dy,
                      .dz_dy = mat->dz_dy});
}

static void decode_scifi(const SciFiGeometry *scifi, const Bank *bank, Buffer *hits) {
  const uint32_t *links = scifi->link_channel[scifi_bank_row(scifi, bank->source)];
  assert_int_equal(bank->size % 4, 0);
  size_t end = bank->size;
  if (end > 4 && load_u16(bank->payload + end - 2) == 0) end -= 2;
  for (size_t at = 4; at < end; at += 2) {
    const uint32_t word = load_u16(bank->payload + at), id = links[word >> 9] + (word >> 2 & 127);
    const uint32_t next = at + 2 < end ? load_u16(bank->payload + at + 2) : UINT32_MAX;
    if (!(word & 1) || bank->version == 4 || next >> 9 != word >> 9) {
      add_scifi(scifi, id, 1 + (word >> 1 & 1), hits);
      continue;
    }
    at += 2;
    assert_int_equal(word & 3, bank->version == 7 ? 1 : 3);
    if (bank->version > 5) assert_int_equal(next & 3, 1);
    const uint32_t gap = (next >> 2) - (word >> 2);
    const uint32_t width =
        bank->version == 5 ? 2 * gap + 3 + (next >> 1 & 1) - 4 * ((gap + 1) / 4) : gap + 2;
    const uint32_t piece = width <= 8 ? width : 4;
    for (uint32_t done = 0; done < width; done += piece)
      add_scifi(scifi, id - 1 + done, width - done < piece ? width - done : piece, hits);
  }
}

static void add_muon(const MuonGeometry *muon, const Bank *bank, uint32_t channel, Buffer *hits) {
  const uint32_t id = muon->channel_tile[muon->bank_first[bank->source & 255] + channel];
  assert_int_not_equal(id, 0);
  const MuonGrid *grid = &muon->grids[muon_tile_kind(muon, id)][muon_zone(id)];
  const MuonTile *tile =
      &muon->tiles[muon_tile_index(grid, muon_quarter(id), muon_column(id), muon_row(id))];
  add_hit(hits, (Hit){.id = id, .x = tile->x, .y = tile->y, .z = tile->z});
}

static void decode_muon_addresses(const MuonGeometry *muon, const Bank *bank, Buffer *hits) {
  size_t at = 4;
  for (int block = 0; block < 4; block++, at += 2) {
    for (uint32_t count = load_u16(bank->payload + at); count > 0; count--) {
      at += 2;
      add_muon(muon, bank, load_u16(bank->payload + at) & 4095, hits);
    }
  }
  assert_int_equal(pad_to_word(at), bank->size);
}

static void decode_muon_links(const MuonGeometry *muon, const Bank *bank, Buffer *hits) {
  size_t at = 1;
  for (uint32_t link = 0; at < bank->size; link++) {
    const uint32_t length = (bank->payload[at] >> 4) + 1;
    uint64_t map = 0;
    for (uint32_t i = 0; length > 1 && i < 7; i++) map = map << 8 | bank->payload[at + i];
    map = map >> 4 & 0xFFFFFFFFFFFF;
    if (map) assert_int_equal(length, 7 + min_int(__builtin_popcountll(map), 12) / 2);
    for (uint32_t channel = 0; channel < 48; channel++)
      if (map >> channel & 1) add_muon(muon, bank, 48 * link + channel, hits);
    at += length;
  }
  assert_int_equal(at, bank->size);
}

static void add_ecal(const EcalGeometry *ecal, uint32_t cell, int adc, Buffer *hits) {
  add_hit(hits, (Hit){.id = cell,
                      .x = ecal->x[cell],
                      .y = ecal->y[cell],
                      .z = ecal->shower_z,
                      .energy = ecal->gain[cell] * ((float)adc - ecal->pedestal)});
}

static void decode_packed(const EcalGeometry *ecal, const Bank *bank, Buffer *hits) {
  for (size_t at = 0; at < bank->size;) {
    const uint32_t header = load_u32(bank->payload + at),
                   pattern = load_u32(bank->payload + at + 4);
    const uint16_t *cells = ecal->card_cells[ecal->card_of_code[header >> 14]];
    for (uint32_t channel = 0, bit = 0; channel < 32; channel++) {
      const bool is_long = pattern >> channel & 1;
      int field = 0;
      for (int i = 0; i < (is_long ? 12 : 4); i++, bit++)
        field |= (bank->payload[at + 8 + bit / 8] >> bit % 8 & 1) << i;
      add_ecal(ecal, cells[channel], field - (is_long ? 256 : 8), hits);
    }
    assert_int_equal(header >> 7 & 127, 20 + 4 * ((__builtin_popcount(pattern) + 3) / 4));
    at += 4 + (header >> 7 & 127);
  }
}

static void decode_calo(const EcalGeometry *ecal, const Bank *bank, Buffer *hits) {
  assert_int_equal(bank->size, bank->version == 6 ? 144 : 156);
  const uint8_t *slots = bank->payload + bank->size - 144;
  for (uint32_t i = 0; i < 3 * 32; i++) {
    const uint16_t card = ecal->card_of_slot[bank->source & 2047][i / 32];
    int field = 0;
    for (uint32_t bit = 12 * i; bit < 12 * i + 12; bit++)
      field = field << 1 | (slots[bit / 8 ^ (bank->version == 4 ? 0 : 3)] >> (7 - bit % 8) & 1);
    if (card != ECAL_EMPTY_SLOT) add_ecal(ecal, ecal->card_cells[card][i % 32], field - 256, hits);
  }
}

void decode_bank(const Tables *tables, const Bank *bank, Buffer *hits) {
  switch (bank->type) {
  case BANK_VELO_PIXELS:
  case BANK_VELO_CLUSTERS: decode_velo(tables->velo, bank, hits); break;
  case BANK_UT:
    (bank->version == 3 ? decode_ut_clusters : decode_ut_strips)(tables->ut, bank, hits);
    break;
  case BANK_SCIFI: decode_scifi(tables->scifi, bank, hits); break;
  case BANK_MUON:
    (bank->version == 2 ? decode_muon_addresses : decode_muon_links)(tables->muon, bank, hits);
    break;
  case BANK_ECAL_PACKED: decode_packed(tables->ecal, bank, hits); break;
  case BANK_CALO: decode_calo(tables->ecal, bank, hits); break;
  default: fail_msg("unexpected bank type %d", bank->type);
  }
}
