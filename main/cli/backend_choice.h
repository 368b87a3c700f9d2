/* Opens a back end for a command, so that `auto` never passes over a broken card in silence. */
#pragma once

#include "stream/backend/backend.h"

typedef struct {
  bool bare;        /* as backend_open_bare() */
  bool no_fallback; /* such a card is an error. Otherwise the user is told of it */
} BackendChoice;

Backend *choose_backend(const char *name, int device, BackendChoice choice, Error *error);
