/* A card proves itself before it takes data: it runs its first events beside a stream on the CPU,
 * and every table must be equal. The CPU's counts also give the card its first capacities. */
#pragma once

#include "stream/backend/backend.h"
#include "stream/events.h"

#include <pthread.h>

enum { PROOF_EVENTS = 32 };

typedef struct Stream Stream;

typedef struct {
  pthread_mutex_t lock;
  uint32_t n_events; /* that have been compared, and were fit to be judged */
  Stream *on_cpu;    /* while more are wanted */
  double *per_event; /* of each total that kernels count, in the latest of them */
  bool failed;
  Error failure;
  _Atomic(const Backend *) successor; /* that of `on_cpu`, if the CPU is to take over */
} Proof;

/* Comes before each slice of a stream that is like a GPU. While one stream is at the proof, the
 * others of its device wait here. Once it has failed, it fails for them all. */
bool proof_precede(Proof *proof, Stream *stream, const Events *events, Error *error);

void proof_free(Proof *proof);
