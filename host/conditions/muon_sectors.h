/* Divides the muon stations into the sectors by which the decoder crosses strips. */
#pragma once

#include "device/model/muon_geometry.h"

/* Fills in the sectors and the channels' bits, from grids and a cabling that have been checked.
 * Returns false if there are too many sectors. */
bool muon_lay_out_sectors(MuonGeometry *muon);
