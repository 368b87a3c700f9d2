/* Shared by the VELO's response and its banks. A channel is a pixel's LHCbID without its tag. */
#pragma once

#include "device/model/velo_geometry.h"
#include "host/sim/readout/subdetector.h"

enum { SENSOR_CHANNELS = 1 << 18 };

/* Append the super-pixel banks, and the retina banks. Only the second names hits. */
void velo_write_pixels(Readout *readout, Signals pixels, uint8_t version, Buffer *out);
void velo_write_clusters(Readout *readout, Signals pixels, uint8_t version, Buffer *out);
