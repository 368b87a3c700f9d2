/* Lets a card read the host's input where it lies. */
#pragma once

#include "base/pin.h"
#include "stream/backend/gpu/driver.h"

/* As Backend.reach. The calling thread has `device`. A refusal leaves no failure in the driver. */
const uint8_t *reach_host_memory(Driver *driver, int device, Pinnable memory, bool at_once);
