/* Shared by the ECal's response and its banks. */
#pragma once

#include "host/sim/readout/subdetector.h"

enum { PACKED_VERSION = 2 }; /* versions 4 to 6 are Calo banks */

void ecal_write_banks(Readout *readout, const EcalGeometry *ecal, const int16_t adc[ECAL_CELLS],
                      uint8_t version, Buffer *out);
