#pragma once

#include "host/sim/readout/subdetector.h"

void choose_shape_codes(VeloLayout *layout);

void write_velo_banks(const VeloLayout *layout, Readout *readout, Signals pixels, Buffer *out);

uint16_t velo_source_id(uint32_t sensor, uint8_t version);
