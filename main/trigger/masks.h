/* A mask of a source that does not exist would hide nothing, and leave the noisy one in. */
#pragma once

#include "host/conditions/geometry.h"
#include "stream/sequence.h"

/* Refuses a masked source that the geometry does not have. */
bool masks_check(const Sequence *sequence, const Geometry *geometry, Error *error);
