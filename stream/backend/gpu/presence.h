/* Tells a machine that has no card from one whose card is broken. A driver says "no device" in both
 * cases: for one, if the user may not open the card's files in /dev. */
#pragma once

#include "stream/backend/gpu/driver.h"

/* Whether `devices`, which is like /sys/bus/pci/devices, lists a GPU of this vendor, and the
 * environment does not hide all cards, as a batch system does from a job that has asked for none.
 */
bool card_is_fitted(const char *devices, Vendor vendor);
