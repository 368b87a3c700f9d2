/* LHCb's prescale: a hash of a label and of the event's identity, so that a rerun keeps the same
 * events whatever their order or batching. Lines that share a label are correlated. */
#pragma once

#include "device/portable/launch.h"

DEVICE uint32_t prescale_fold(uint32_t hash, uint32_t word) {
  hash += word;
  hash += hash << 16;
  hash ^= hash >> 13;
  hash += hash << 4;
  hash ^= hash >> 7;
  hash += hash << 10;
  hash ^= hash >> 5;
  hash += hash << 8;
  return hash ^ hash >> 16;
}

#if !defined(__CUDACC__) && !defined(__HIP__)
/* For the host. The label is padded with spaces on the left to whole little-endian words. */
static inline UNUSED uint32_t prescale_seed(const char *label) {
  const size_t length = strlen(label), padding = (4 - length % 4) % 4;
  uint32_t hash = (uint32_t)length, word = 0;
  for (size_t i = 0; i < padding + length; i++) {
    word = word >> 8 | (uint32_t)(uint8_t)(i < padding ? ' ' : label[i - padding]) << 24;
    if (i % 4 == 3) hash = prescale_fold(hash, word);
  }
  return hash;
}
#endif

DEVICE bool prescale_passes(uint32_t seed, float fraction, const Odin *odin) {
  if (fraction >= 1) return true;
  uint32_t hash = prescale_fold(seed, (uint32_t)odin->gps_time_us);
  hash = prescale_fold(hash, (uint32_t)(odin->gps_time_us >> 32));
  hash = prescale_fold(hash, odin->run);
  hash = prescale_fold(hash, (uint32_t)odin->event_number);
  hash = prescale_fold(hash, (uint32_t)(odin->event_number >> 32));
  return hash < (uint32_t)(fraction * (float)UINT32_MAX);
}
