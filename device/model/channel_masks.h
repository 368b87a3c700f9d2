/* The channels whose hits the decoders leave out, from masked_channels.txt. */
#pragma once

#include "device/model/muon_geometry.h"
#include "device/portable/vector.h"

typedef enum {
  MASKED_VELO,  /* by LHCbID, without the bits for fractions */
  MASKED_UT,    /* by LHCbID */
  MASKED_SCIFI, /* by LHCbID */
  MASKED_MUON,  /* by tile id */
  MASKED_ECAL,  /* by cell */
  MASKED_PLUME, /* by PLUME_BOARD_CHANNELS * board + channel */
  MASKED_DETECTORS
} MaskedDetector;

enum { MAX_MASKED_CHANNELS = 1 << 16, MASK_FILTER_BITS = 16 };

typedef struct {
  /* Detector d has ids[first[d]] to ids[first[d + 1] - 1], in rising order. */
  int32_t first[MASKED_DETECTORS + 1];
  /* A bit for the hash of each id, which spares nearly all other channels the search. */
  int32_t filter[(1 << MASK_FILTER_BITS) / 32];
  int32_t ids[MAX_MASKED_CHANNELS];
  uint32_t muon_sectors[MUON_MAX_SECTORS]; /* the muon channels again, as bits of a MuonSector */
} ChannelMasks;

/* Of an unsigned number or vector. */
#define MASK_FILTER_BIT(id) ((id)*0x9E3779B1U >> (32 - MASK_FILTER_BITS))

HOT bool has_masks(const ChannelMasks *masks, MaskedDetector detector) {
  return masks->first[detector + 1] > masks->first[detector];
}

HOT vmask is_masked(const ChannelMasks *masks, MaskedDetector detector, vint id, vmask live) {
  const vint bit = (vint)MASK_FILTER_BIT((vuint)id);
  const vint word = vigather(masks->filter, bit >> 5, live);
  const vmask maybe = vand(live, vine(word >> (bit & 31) & 1, visplat(0)));
  if (!vany(maybe)) return maybe;
  vint place = visplat(masks->first[detector]); /* of the last id that is not above */
  for (int n = masks->first[detector + 1] - masks->first[detector]; n > 1; n -= n / 2)
    place = viselect(vile(vigather(masks->ids, place + n / 2, maybe), id), place + n / 2, place);
  return vand(maybe, vieq(vigather(masks->ids, place, maybe), id));
}
