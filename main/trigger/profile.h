/* A device's profile: the settings that `bench --scan` found fastest, for --tuned. None of them
 * changes an output byte. */
#pragma once

#include "stream/streams.h"

/* Tells the user where it went. */
bool profile_save(const StreamsOptions *options, uint64_t batch, const Backend *backend,
                  Error *error);

/* Sets the number of streams, the batch, the slice and the block sizes. `no_fallback` is as for
 * choose_backend(). */
bool profile_load(StreamsOptions *options, uint64_t *batch, bool no_fallback, Error *error);
