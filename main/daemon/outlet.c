/* Consumers are served as a feeder serves daemons. While they stall, no input is acknowledged, so
 * the credit of the input bounds what waits here. */
#include "main/daemon/outlet.h"

#include "main/trigger/consumers.h"

/* Around a change of run, a feeder sends batches of both. */
enum { RUNS_A_FEEDER = 2, SPARE_FILES = 4 };

static void take_back(Parcel *parcel, const char *failure, void *context) {
  const Outlet *outlet = context;
  if (!failure) intake_confirm(outlet->intake, ((Consignment *)parcel)->origin);
  consignment_free(parcel);
}

bool outlet_open(Outlet *outlet, Intake *intake, Network *network, const char *target,
                 uint64_t max_file_bytes, Error *error) {
  *outlet = (Outlet){.intake = intake};
  if (!target) return true;
  if (!is_endpoint(target)) return rolling_open(&outlet->files, target, max_file_bytes, error);
  outlet->sender = sender_open(network, target, 0, take_back, outlet, error);
  return outlet->sender != NULL;
}

void outlet_close(Outlet *outlet) { sender_close(outlet->sender); }

bool outlet_write(Outlet *outlet, const Job *job, const Sequence *sequence, Error *error) {
  const bool ends_batch = intake_count(job);
  if (outlet->files.name && !(rolling_write(&outlet->files, job, sequence, error) &&
                              (!ends_batch || rolling_commit(&outlet->files, error))))
    return false;
  if (outlet->sender && job->records.size)
    consign(outlet->sender, job);
  else
    intake_confirm(outlet->intake, job->origin);
  rolling_close_idle(&outlet->files, RUNS_A_FEEDER * outlet->intake->n_feeders + SPARE_FILES);
  return true;
}

bool outlet_pause(Outlet *outlet, Error *error) {
  if (outlet->sender) sender_recall(outlet->sender);
  return rolling_close(&outlet->files, error);
}
