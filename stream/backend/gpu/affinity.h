#pragma once

/* Keeps the calling thread on those of its cores that are near a PCI device, so that its pinned
 * buffers come from the memory next to the card. It does nothing if the system names no such core.
 * `devices` is the system's folder of PCI devices, and `address` is like 0000:3B:00.0. */
void pin_near_device(const char *devices, const char *address);
