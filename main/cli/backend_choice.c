#include "main/cli/backend_choice.h"

#include "main/cli/messages.h"

bool accept_backend(const Backend *backend, bool no_fallback, Error *error) {
  const char *cause = backend->passed_over.message;
  if (*cause && no_fallback)
    return FAIL(error, "the GPU does not start: %s. To run without it, give --backend %s", cause,
                backend->host_memory ? "cpu" : backend->name);
  if (*cause) complain("running on %s, since the GPU does not start: %s", backend->name, cause);
  return true;
}

Backend *choose_backend(const char *name, int device, BackendChoice choice, Error *error) {
  Backend *backend = (choice.bare ? backend_open_bare : backend_open)(name, device, error);
  if (!backend || accept_backend(backend, choice.no_fallback, error)) return backend;
  backend->close(backend);
  return NULL;
}
