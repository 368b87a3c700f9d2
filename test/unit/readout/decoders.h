/* Plain readers of well-formed banks, which share no code with the encoders or with the trigger. */
#pragma once

#include "device/model/ecal_geometry.h"
#include "device/model/muon_geometry.h"
#include "device/model/scifi_geometry.h"
#include "device/model/ut_geometry.h"
#include "device/model/velo_geometry.h"
#include "host/io/banks.h"

/* A strip or fibre is the line x + dx_dy * y, and has no y of its own. */
typedef struct {
  uint32_t id;
  double x, y, z, dx_dy, dz_dy;
  double energy;
} Hit;

typedef struct {
  VeloGeometry *velo;
  UtGeometry *ut;
  SciFiGeometry *scifi;
  MuonGeometry *muon;
  EcalGeometry *ecal;
} Tables;

/* Appends a bank's hits. Super-pixels give a hit for each pixel, and muon banks one for each tile.
 */
void decode_bank(const Tables *tables, const Bank *bank, Buffer *hits);
