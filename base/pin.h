/* A GPU reads the host's memory only if it is pinned, and pinned memory must be let go before it is
 * freed or moved. So whoever owns such memory keeps a place for a Pin, and calls unpin() first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Pin {
  void (*release)(struct Pin *pin);
} Pin;

/* The whole of one allocation. */
typedef struct {
  const uint8_t *start;
  size_t size;
  Pin **pin; /* NULL if the memory has no owner who would say when it goes */
  bool read_only;
} Pinnable;

static inline __attribute__((unused)) void unpin(Pin **pin) {
  if (*pin) (*pin)->release(*pin);
  *pin = NULL;
}
