/* The processes that can be simulated by name. */
#pragma once

#include "base/buffer.h"

typedef struct {
  const char *name;
  const char *decay; /* the signal's chain, or NULL */
  bool gas_target;   /* the signal is a collision in the gas cell */
} Process;

#define PROCESS_NAMES \
  "minbias, bs2phiphi, b2kstmumu, b2kstee, bs2gammagamma, d2kpi, jpsi2mumu, z2mumu, smog2"

const Process *process_named(const char *name, Error *error);
