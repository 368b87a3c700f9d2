/* The launches that fetch raw banks from the host, and list those of a multi-event packet. */
#pragma once

#include "device/portable/launch.h"

typedef struct {
  uint32_t from, to, size;
} Span;

/* So many Spans follow it. */
typedef struct {
  const uint8_t *input; /* the host's memory, at the address that it has for the device */
  uint32_t count, unused;
} SpanList;

/* The list changes with every batch, and the launch never does. */
typedef struct {
  Launch launch;
  const SpanList *list;
  uint8_t *to;
} FetchArgs;

typedef struct {
  Launch launch;
  const uint8_t *bytes;
  const FragmentBlock *blocks;
  const uint32_t *first; /* as in RawBanks */
  uint32_t n_blocks, n_events;
  uint32_t *offsets; /* of each block's fragment of each event */
  RawBank *banks;
} ListingArgs;

typedef struct Step Step;
void launch_fetch(Step *step, FetchArgs *args);
void launch_listing(Step *step, ListingArgs *args);
