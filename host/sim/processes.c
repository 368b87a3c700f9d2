#include "host/sim/processes.h"

#include <string.h>

static const Process PROCESSES[] = {
    {"minbias", "proton-proton collisions of every kind", NULL, false},
    {"bs2phiphi", "beauty to four kaons", "Bs0 -> (phi -> K+ K-) (phi -> K+ K-)", false},
    {"b2kstmumu", "a rare decay with muons", "B0 -> (K*0 -> K+ pi-) mu+ mu-", false},
    {"b2kstee", "a rare decay with electrons", "B0 -> (K*0 -> K+ pi-) e+ e-", false},
    {"bs2gammagamma", "beauty to two photons", "Bs0 -> gamma gamma", false},
    {"d2kpi", "prompt charm", "D0 -> K- pi+", false},
    {"jpsi2mumu", "prompt charmonium", "J/psi -> mu+ mu-", false},
    {"z2mumu", "muons of high momentum", "Z0 -> mu+ mu-", false},
    {"smog2", "a proton on argon in the gas cell", NULL, true},
};

const Process *process_list(size_t *count) {
  *count = COUNT_OF(PROCESSES);
  return PROCESSES;
}

const Process *process_named(const char *name, Error *error) {
  for (size_t i = 0; i < COUNT_OF(PROCESSES); i++)
    if (strcmp(PROCESSES[i].name, name) == 0) return &PROCESSES[i];
  Buffer names = {0};
  for (size_t i = 0; i < COUNT_OF(PROCESSES); i++)
    buffer_printf(&names, "%s%s", i ? ", " : "", PROCESSES[i].name);
  error_set(error, "unknown process '%s'; the processes are %s", name, (const char *)names.data);
  buffer_free(&names);
  return NULL;
}
