/* The daemon is a source and a sink for the event loop, and the states of LHCb's control system.
 * It is for the event loop's thread alone. */
#pragma once

#include "host/monitor/server.h"
#include "main/daemon/adjuster.h"
#include "main/daemon/loading.h"
#include "main/daemon/observations.h"
#include "main/daemon/outlet.h"
#include "main/daemon/saved_state.h"
#include "main/trigger/loop.h"
#include "zmq/control.h"

typedef struct {
  TriggerOptions trigger;
  Texts inputs, server_keys, routes;
  const char *control, *monitor, *reference, *output, *configurations, *state_file;
  double file_mb, credit_mb, max_batch_mb, watchdog_seconds, drain_seconds;
  uint64_t credit_batches; /* 0 to suit the streams */
  bool discard, no_shared_memory, no_auto_adjust;
  Access access;
} DaemonOptions;

typedef struct {
  double started, last_turn, last_progress, last_snapshot, last_histograms;
  double running_seconds, busy_seconds, dead_seconds;
} DaemonTimes;

typedef struct {
  Source source;
  Sink sink;
  DaemonOptions options;
  Network *network;
  Control *control; /* NULL without --control */
  int signals;
  Intake intake;
  Engine engine;
  Loader loader;
  Outlet outlet;
  Monitor monitor;
  Watch watch;
  Adjuster adjuster;
  Strays strays;  /* since the start of data taking */
  Server *server; /* NULL without --monitor */
  Observations observations;

  DaemonState state;
  char *request;      /* that configured the engine, as text */
  Error failure;      /* the cause of STATE_ERROR */
  bool draining;      /* still running, but without credit */
  Address stop_asker; /* waits for the end of the draining, unless its size is 0 */
  bool exiting;
  bool device_failed; /* only a new process can use the device again */
  bool stuck;         /* a stream is, so it was abandoned */
  bool restarting;    /* exiting for one of those two */
  uint32_t run, tck;  /* of the latest batch */
  uint64_t refused_requests;
  DaemonTimes times;
} Daemon;

/* daemon.c. Opening checks the configuration and the devices, and leaves the daemon RUNNING, or
 * NOT_READY if it has a control socket. Call daemon_close() even if it fails. */
bool daemon_open(Daemon *daemon, const DaemonOptions *options, Error *error);
void daemon_close(Daemon *daemon);

/* Serves until it is told to exit, or fails without a control socket. */
void daemon_run(Daemon *daemon);

void daemon_enter(Daemon *daemon, DaemonState state);
void daemon_start(Daemon *daemon);
void daemon_drain(Daemon *daemon);
void daemon_exit(Daemon *daemon);
void daemon_fail(Daemon *daemon, const Error *error);

/* recovery.c. The first state is NOT_READY, or that in which the last process crashed. */
bool enter_first_state(Daemon *daemon, Error *error);
void remember_state(const Daemon *daemon);

/* run_control.c */
void answer_requests(Daemon *daemon);
void refuse_waiting_requests(Daemon *daemon);
bool check_command_name(const char *name, Error *error);

/* snapshot.c. A new object for server_publish(). */
json_t *daemon_snapshot(Daemon *daemon);

/* status.c. A new object with all that is known of the daemon: the answer to `rossi ctl status`,
 * and the summary at its exit. */
json_t *daemon_status(const Daemon *daemon);

/* Prints a status as one line under a heading, for a person. */
void print_status_heading(void);
void print_status(const char *name, const json_t *status);
