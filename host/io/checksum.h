/* The checksum of MDF records. */
#pragma once

#include "base/buffer.h"

typedef struct {
  const uint8_t *bytes;
  size_t size;
  uint32_t result;
} ChecksumJob;

uint32_t checksum_of(const uint8_t *bytes, size_t size);

/* The same for many ranges, several at a time. */
void checksums_of(ChecksumJob *jobs, size_t count);
