/* Hot and dead channels, and dead VELO modules, from how often each fired. */
#pragma once

#include "base/buffer.h"
#include "device/model/channel_masks.h"
#include "device/model/ecal_geometry.h"

enum { MAX_COUNTED_EVENTS = UINT16_MAX };

typedef struct Occupancy Occupancy;

/* The tables must outlive it. Channels that are `masked` already are not judged. */
Occupancy *occupancy_create(const MuonGeometry *muon, const EcalGeometry *ecal,
                            const ChannelMasks *masked);
void occupancy_destroy(Occupancy *occupancy);

/* Each takes one event's, and there may be MAX_COUNTED_EVENTS. The IDs are LHCbIDs of the VELO, the
 * UT or the SciFi, or tile ids of muon hits. */
void occupancy_add_hits(Occupancy *occupancy, MaskedDetector detector, const uint32_t *ids,
                        size_t count);
void occupancy_add_cells(Occupancy *occupancy, const int16_t adc[ECAL_CELLS]);

typedef struct {
  MaskedDetector detector;
  uint32_t id;
  bool hot;              /* else dead */
  float share, expected; /* of the events in which it fired, and its neighbours did */
} BadChannel;

/* Appends BadChannel, by detector. */
void find_bad_channels(const Occupancy *occupancy, Buffer *bad);

/* Sets a bit for each module that is known to be dead, or to work. Hot pixels do not count. */
void find_dead_modules(const Occupancy *occupancy, const Buffer *bad, uint64_t *dead,
                       uint64_t *live);
