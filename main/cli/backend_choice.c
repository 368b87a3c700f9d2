#include "main/cli/backend_choice.h"

#include "main/cli/messages.h"

Backend *choose_backend(const char *name, int device, BackendChoice choice, Error *error) {
  Backend *backend = (choice.bare ? backend_open_bare : backend_open)(name, device, error);
  if (!backend || !*backend->passed_over.message) return backend;
  if (!choice.no_fallback) {
    complain("running on %s, since the GPU does not start: %s", backend->name,
             backend->passed_over.message);
    return backend;
  }
  error_set(error, "the GPU does not start: %s. To run without it, give --backend %s",
            backend->passed_over.message, backend->host_memory ? "cpu" : backend->name);
  backend->close(backend);
  return NULL;
}
