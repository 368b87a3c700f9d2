/* --specialise: compiles the kernels of a sequence anew, for this device and with each node's
 * properties as constants. The results are the same bits. */
#pragma once

#include "stream/backend/backend.h"
#include "stream/sequence.h"

typedef struct Specialised Specialised;

/* If not, `reason` says which compiler or file is missing. */
bool can_specialise(const Backend *backend, Error *reason);

/* Compiles what is not in the cache, and loads it. `block_percent` has the size of each node's GPU
 * blocks relative to the declared one, 0 standing for 100. */
Specialised *specialise_kernels(const Sequence *sequence, const Backend *backend,
                                const int *block_percent, Error *error);

/* The kernel to launch for a node in place of a built one. A plug-in's stay as they are. */
const Kernel *specialised_kernel(const Specialised *specialised, const Node *node,
                                 const Kernel *built);

/* Takes NULL. */
void specialised_free(Specialised *specialised);
