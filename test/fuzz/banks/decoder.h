/* What the decoders' targets share. Each has a plain model of its format, and the decoder must give
 * the model's hits and flags, whatever the order of the banks.
 *
 * An input is a byte that chooses the cabling and the setting, and then banks. */
#pragma once

#include "test/fuzz/banks/rig.h"

/* Hits in no order, each as a number. */
typedef struct {
  uint32_t count;
  uint64_t sum; /* of hashes */
} HitSet;

void add_hit(HitSet *hits, uint64_t key);

typedef struct {
  const BankList *list; /* those of the decoder's types */
  const void *geometry;
  unsigned setting;

  /* What the model makes of them. */
  HitSet hits;
  bool bad_bank, oversized;
  bool disordered; /* the hits need not be in order */
} Decoding;

/* The most that one of `n` sources may have before it is noisy. */
int model_noise_limit(const int *counts, size_t n, int least);

enum { MAX_SETTINGS = 8 };

typedef struct {
  const char *algorithm, *geometry;
  uint8_t types[2];
  const char *settings[MAX_SETTINGS]; /* for --set. The first is NULL, for the defaults. */
  void (*model)(Decoding *decoding);
  /* Adds the rows of one event, and checks their groups and order. */
  void (*read_rows)(const Decoding *decoding, const void *table, uint32_t event, HitSet *hits);
} Decoder;

/* Each target defines it. */
extern const Decoder DECODER;

/* A few simulated banks of each of its types. */
void seed_from_simulation(Seeds *seeds, bool run3_cabling, BankVersions versions);

/* These banks, under each setting. */
void seed_from_banks(Seeds *seeds, bool run3_cabling, const Bank *banks, size_t count);

/* The struct of a table type, from the `table` of read_rows(). */
#define EVENT_ROWS(Type, table, event) \
  OF_EVENT(Type, *(Type *)memcpy(&(Type){0}, table, sizeof(Type)), event)
