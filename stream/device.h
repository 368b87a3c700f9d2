/* What the streams on one card, or on the CPU, share: the conditions, one reserve, and the proof
 * that the card computes what the CPU does. Each stream reaches it through its own back end. */
#pragma once

#include "stream/events.h"
#include "stream/pool.h"
#include "stream/proof.h"

/* For a lone event that does not fit its stream's pool. Events within the algorithms' limits need
 * far less, so whether an event is processed does not depend on the pool's size. */
#define RESERVE_SIZE ((size_t)256 << 20)

/* A set of conditions where kernels can read it. */
typedef struct Resident {
  struct Resident *next;
  const ConditionSet *set; /* with its serial, only to know it by */
  uint64_t serial;
  int users;
  size_t count;
  void *tables[]; /* as in the set */
} Resident;

typedef struct {
  pthread_mutex_t lock; /* for the two that follow */
  int users;
  Resident *residents;

  pthread_mutex_t reserve_lock;
  Pool reserve;
  Proof proof;
} Device;

/* For its first stream. Returns NULL if the reserve cannot be had. */
Device *device_open(Backend *backend, size_t max_buffers, Error *error);
Device *device_join(Device *device);

/* The last stream to leave frees it. Takes NULL. */
void device_leave(Device *device, Backend *backend);

/* Copies the conditions to the device, unless another stream has them there. */
Resident *device_take_conditions(Device *device, Backend *backend, const ConditionSet *set,
                                 Error *error);

/* Takes NULL. */
void device_drop_conditions(Device *device, Backend *backend, Resident *resident);
