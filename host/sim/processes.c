#include "host/sim/processes.h"

#include <string.h>

/* PROCESS_NAMES lists them. */
static const Process PROCESSES[] = {
    {"minbias", NULL, false},
    {"bs2phiphi", "Bs0 -> (phi -> K+ K-) (phi -> K+ K-)", false},
    {"b2kstmumu", "B0 -> (K*0 -> K+ pi-) mu+ mu-", false},
    {"b2kstee", "B0 -> (K*0 -> K+ pi-) e+ e-", false},
    {"bs2gammagamma", "Bs0 -> gamma gamma", false},
    {"d2kpi", "D0 -> K- pi+", false},
    {"jpsi2mumu", "J/psi -> mu+ mu-", false},
    {"z2mumu", "Z0 -> mu+ mu-", false},
    {"smog2", NULL, true},
};

const Process *process_named(const char *name, Error *error) {
  for (size_t i = 0; i < COUNT_OF(PROCESSES); i++)
    if (strcmp(PROCESSES[i].name, name) == 0) return &PROCESSES[i];
  error_set(error, "unknown process '%s'; the processes are " PROCESS_NAMES, name);
  return NULL;
}
