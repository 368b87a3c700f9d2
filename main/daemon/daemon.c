#include "main/daemon/daemon.h"

#include "base/clock.h"
#include "main/cli/access_options.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>

/* Besides one for each stream: one that is on its way, and one whose output is being written. */
enum { SPARE_BATCHES = 2 };

static uint64_t bytes_of(double megabytes) { return (uint64_t)(megabytes * (1 << 20)); }

#define SNAPSHOT_SECONDS 0.5
#define HISTOGRAMS_SECONDS 5.0

static void publish(Daemon *daemon) {
  if (!daemon->server) return;
  daemon->times.last_snapshot = clock_seconds();
  server_publish(daemon->server, daemon_snapshot(daemon));
}

void daemon_enter(Daemon *daemon, DaemonState state) {
  daemon->state = state;
  remember_state(daemon);
  publish(daemon);
  if (state == STATE_ERROR)
    log_line("ERROR: %s", daemon->failure.message);
  else
    log_line("%s", state_name(state));
}

void daemon_start(Daemon *daemon) {
  const uint64_t batches = daemon->options.credit_batches;
  daemon->intake.job_size = (uint32_t)engine_trigger(&daemon->engine)->options.batch;
  intake_grant(&daemon->intake, bytes_of(daemon->options.credit_mb),
               batches ? batches : streams_count(daemon->engine.jobs->streams) + SPARE_BATCHES);
  strays_clear(&daemon->strays);
  daemon_enter(daemon, STATE_RUNNING);
}

void daemon_drain(Daemon *daemon) {
  if (daemon->state != STATE_RUNNING || daemon->draining) return;
  intake_grant(&daemon->intake, 0, 0);
  daemon->draining = true;
  remember_state(daemon);
  daemon->times.last_progress = clock_seconds();
}

void daemon_exit(Daemon *daemon) {
  daemon->exiting = true;
  remember_state(daemon);
  daemon_drain(daemon);
}

static void leave_running(Daemon *daemon, DaemonState state) {
  daemon->draining = false;
  Error error;
  if (!monitor_save(&daemon->monitor, &error)) log_line("%s", error.message);
  watch_restart(&daemon->watch);
  daemon_enter(daemon, state);
  if (daemon->stop_asker.size)
    control_reply(daemon->control, &daemon->stop_asker, daemon_status(daemon),
                  state == STATE_ERROR ? daemon->failure.message : NULL);
  daemon->stop_asker.size = 0;
}

void daemon_fail(Daemon *daemon, const Error *error) {
  daemon->failure = *error;
  intake_grant(&daemon->intake, 0, 0);
  Error further;
  if (!outlet_pause(&daemon->outlet, &further)) log_line("%s", further.message);
  const Job *oldest = daemon->engine.jobs ? jobs_finished(daemon->engine.jobs) : NULL;
  const Held *culprit = oldest && oldest->failed && !oldest->misfit ? oldest->origin : NULL;
  daemon->device_failed |= culprit != NULL;
  if (daemon->stuck) {
    engine_abandon(&daemon->engine);
    intake_abandon(&daemon->intake);
  } else {
    engine_release(&daemon->engine);
    intake_give_back(&daemon->intake, culprit, error->message);
  }
  daemon->exiting |= !daemon->control; /* nobody could reset it */
  leave_running(daemon, STATE_ERROR);
}

static void keep_time(Daemon *daemon) {
  DaemonTimes *times = &daemon->times;
  const double now = clock_seconds(), step = now - times->last_turn;
  times->last_turn = now;
  if (daemon->state == STATE_RUNNING) times->running_seconds += step;
  if (daemon->intake.held) times->busy_seconds += step;
  if (intake_is_full(&daemon->intake)) times->dead_seconds += step;
}

/* So that a daemon that is killed leaves its run's histograms behind. */
static void write_histograms(Daemon *daemon) {
  DaemonTimes *times = &daemon->times;
  if (times->last_turn - times->last_histograms < HISTOGRAMS_SECONDS) return;
  times->last_histograms = times->last_turn;
  Error error;
  if (!monitor_write(&daemon->monitor, &error)) log_line("%s", error.message);
}

static bool watch_streams(Daemon *daemon, Error *error) {
  const double limit = daemon->options.watchdog_seconds;
  const size_t stream =
      daemon->engine.jobs ? streams_stuck(daemon->engine.jobs->streams, limit) : 0;
  daemon->stuck |= stream != 0;
  return !stream || FAIL(error, "watchdog: stream %zu is stuck, at one batch for more than %g s",
                         stream, limit);
}

static bool serve(Source *source, Error *error) {
  Daemon *daemon = (Daemon *)source;
  keep_time(daemon);
  for (struct signalfd_siginfo signal; read(daemon->signals, &signal, sizeof signal) > 0;) {
    log_line("%s: finishing the batches in hand",
             signal.ssi_signo == SIGINT ? "SIGINT" : "SIGTERM");
    daemon_exit(daemon);
  }
  if (daemon->times.last_turn - daemon->times.last_snapshot > SNAPSHOT_SECONDS) publish(daemon);
  write_histograms(daemon);
  if (daemon->control) answer_requests(daemon);
  if (daemon->outlet.sender) sender_serve(daemon->outlet.sender);

  zmq_pollitem_t *item = source->items + intake_serve(&daemon->intake, source->items);
  *item++ = (zmq_pollitem_t){.fd = daemon->signals, .events = ZMQ_POLLIN};
  *item++ = (zmq_pollitem_t){.fd = daemon->loader.finished_event, .events = ZMQ_POLLIN};
  if (daemon->control)
    *item++ = (zmq_pollitem_t){.socket = daemon->control->socket, .events = ZMQ_POLLIN};
  if (daemon->outlet.sender) *item++ = sender_item(daemon->outlet.sender);
  source->n_items = (int)(item - source->items);
  return watch_streams(daemon, error);
}

static bool has_drained(const Daemon *daemon) {
  const bool consumers_stall =
      daemon->engine.jobs->count == 0 &&
      clock_seconds() - daemon->times.last_progress > daemon->options.drain_seconds;
  return daemon->draining && (!daemon->intake.held || consumers_stall);
}

/* The source ends when the daemon has drained, and before a batch that needs other streams. */
static SourceState next_job(Source *source, Job *job) {
  Daemon *daemon = (Daemon *)source;
  const Batch *batch = intake_peek(&daemon->intake);
  if (!batch) return has_drained(daemon) ? SOURCE_ENDED : SOURCE_WAITING;
  if (batch_has_run(batch)) {
    daemon->run = batch_run(batch);
    daemon->tck = batch_tck(batch);
    if (!engine_suits(&daemon->engine, daemon->tck)) return SOURCE_ENDED;
  }
  const bool starts_batch = intake_take(&daemon->intake, job);
  engine_mark_strays(&daemon->engine, job);
  adjuster_plan(&daemon->adjuster, job, starts_batch);
  return SOURCE_FILLED;
}

static bool write_job(Sink *sink, const Job *job, Error *error) {
  Daemon *daemon = (Daemon *)((char *)sink - offsetof(Daemon, sink));
  keep_time(daemon);
  daemon->times.last_progress = daemon->times.last_turn;
  if (daemon->server) observations_add(&daemon->observations, job);
  adjuster_judge(&daemon->adjuster, job);
  return outlet_write(&daemon->outlet, job, engine_trigger(&daemon->engine)->sequence, error);
}

static bool follow_tck(Daemon *daemon, Error *error) {
  const bool was_stored = daemon->engine.stored != NULL;
  if (!engine_switch(&daemon->engine, daemon->tck, error)) {
    daemon->device_failed = true;
    return FAIL_IN(error, "run %u", daemon->run);
  }
  if (was_stored || daemon->engine.stored) {
    const bool had_any = json_array_size(daemon->adjuster.standing.list) > 0;
    adjuster_switch(&daemon->adjuster);
    if (had_any) remember_state(daemon);
  }
  if (daemon->engine.stray_tck) return true;
  log_line("run %u asks for TCK 0x%08x: using configuration 0x%08x", daemon->run, daemon->tck,
           engine_trigger(&daemon->engine)->sequence->id);
  return true;
}

static bool take_data(Daemon *daemon, Error *error) {
  Engine *engine = &daemon->engine;
  const Loop loop = {engine_trigger(engine),
                     engine->jobs,
                     &daemon->source,
                     &daemon->sink,
                     &engine->tally,
                     .timed_messages = true,
                     .monitor = &daemon->monitor,
                     .watch = &daemon->watch,
                     .strays = &daemon->strays};
  if (!loop_run(&loop, error)) return false;
  if (daemon->intake.reader) return follow_tck(daemon, error);
  if (daemon->intake.held) log_line("no consumer takes the output: giving its batches back");
  if (!outlet_pause(&daemon->outlet, error)) return false;
  intake_give_back(&daemon->intake, NULL, NULL);
  leave_running(daemon, STATE_READY);
  return true;
}

static bool stand_by(Daemon *daemon, Error *error) {
  return serve(&daemon->source, error) && (daemon->state == STATE_RUNNING || daemon->exiting ||
                                           loop_wait(&daemon->source, NULL, error));
}

void daemon_run(Daemon *daemon) {
  while (daemon->state == STATE_RUNNING || !daemon->exiting) {
    Error error;
    if (!(daemon->state == STATE_RUNNING ? take_data : stand_by)(daemon, &error))
      daemon_fail(daemon, &error);
  }
  refuse_waiting_requests(daemon);
}

/* This comes before any thread starts, so that all of them leave the signals to us. */
static bool catch_signals(Daemon *daemon, Error *error) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  daemon->signals = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
  return daemon->signals >= 0 || FAIL(error, "signalfd: %s", strerror(errno));
}

static bool connect_to_feeders(Daemon *daemon, Error *error) {
  const DaemonOptions *o = &daemon->options;
  if (o->inputs.count > MAX_FEEDERS) return FAIL(error, "more than %d inputs", MAX_FEEDERS);
  for (size_t i = 0; i < o->inputs.count; i++) {
    const ReceiverOptions input = {o->inputs.items[i], server_key_of(o->server_keys, i),
                                   bytes_of(o->max_batch_mb), !o->no_shared_memory};
    if (!(daemon->intake.feeders[i] = receiver_open(daemon->network, &input, error))) return false;
    daemon->intake.n_feeders++;
  }
  return true;
}

static bool open_sockets(Daemon *daemon, Error *error) {
  const DaemonOptions *o = &daemon->options;
  return check_keys(&o->access, o->server_keys, o->inputs.count, error) &&
         (daemon->network = network_open(&o->access, log_line, error)) &&
         (!o->control || (daemon->control = control_open(daemon->network, o->control, error))) &&
         outlet_open(&daemon->outlet, &daemon->intake, daemon->network, o->output, o->routes,
                     bytes_of(o->file_mb), error) &&
         (!o->monitor ||
          (daemon->server = server_start(o->monitor, o->access.insecure, o->reference, error))) &&
         monitor_open(&daemon->monitor, error) && connect_to_feeders(daemon, error);
}

bool daemon_open(Daemon *daemon, const DaemonOptions *options, Error *error) {
  const double now = clock_seconds();
  *daemon =
      (Daemon){.source = {.next = next_job, .serve = serve},
               .sink = {.write = write_job},
               .options = *options,
               .signals = -1,
               .adjuster = {.is_manual = options->no_auto_adjust},
               .monitor = {.folder = options->trigger.histograms},
               .engine = {.options = options->trigger, .stored_folder = options->configurations},
               .times = {.started = now, .last_turn = now}};
  intake_open(&daemon->intake);
  daemon->intake.minds_tck = options->configurations != NULL;
  const Texts overrides = options->trigger.overrides;
  /* This may run Python for a long time, so it comes while a signal still ends the process. */
  daemon->engine.baseline =
      baseline_open(options->trigger.sequence, options->trigger.geometry.constants, overrides.items,
                    overrides.count, error);
  if (!daemon->engine.baseline || !loader_open(&daemon->loader, &daemon->engine, error) ||
      !catch_signals(daemon, error) || !open_sockets(daemon, error))
    return false;
  if (options->configurations && !check_folder(options->configurations, R_OK, error))
    return FAIL_IN(error, "--configurations");
  Setup *setup = setup_open(&daemon->engine, NULL, error);
  if (!setup || !engine_configure(&daemon->engine, setup, error)) return false;
  keep_time(daemon);
  if (daemon->control) {
    engine_release(&daemon->engine);
    return enter_first_state(daemon, error);
  }
  daemon_start(daemon);
  return true;
}

void daemon_close(Daemon *daemon) {
  server_stop(daemon->server);
  observations_free(&daemon->observations);
  monitor_close(&daemon->monitor);
  watch_close(&daemon->watch);
  adjuster_close(&daemon->adjuster);
  strays_clear(&daemon->strays);
  control_close(daemon->control);
  engine_release(&daemon->engine);
  json_decref(daemon->engine.earlier);
  free(daemon->request);
  loader_close(&daemon->loader);
  if (!daemon->loader.busy) baseline_close(daemon->engine.baseline);
  outlet_close(&daemon->outlet);
  intake_close(&daemon->intake);
  network_close(daemon->network);
  if (daemon->signals >= 0) close(daemon->signals);
}
