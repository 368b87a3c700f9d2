/* `auto` never passes over a broken card in silence. */
#pragma once

#include "stream/backend/backend.h"

/* If it has done so, this tells the user; or with `no_fallback` it fails. */
bool accept_backend(const Backend *backend, bool no_fallback, Error *error);

typedef struct {
  bool bare; /* as backend_open_bare() */
  bool no_fallback;
} BackendChoice;

/* Opens a back end, and accepts it. */
Backend *choose_backend(const char *name, int device, BackendChoice choice, Error *error);
