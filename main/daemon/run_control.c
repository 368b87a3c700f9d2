/* The commands of run control, and the states that each is allowed in. */
#include "base/suggest.h"
#include "main/daemon/daemon.h"

/* So that a flood of requests cannot hold up the events. */
enum { MAX_REQUESTS_A_TURN = 16 };

typedef struct {
  const Request *request;
  json_t *extra; /* goes into the reply, beside the status */
  bool deferred;
} Answer;

static bool configure(Daemon *daemon, Answer *answer, Error *error) {
  Setup *setup = setup_open(&daemon->options.trigger, answer->request->body, error);
  if (!setup) return false;
  if (!engine_configure(&daemon->engine, setup, error)) {
    daemon->device_failed = true;
    daemon_fail(daemon, error);
    return false;
  }
  log_line("configuration 0x%08x, from %s", setup->trigger.sequence->id,
           setup->trigger.options.sequence);
  daemon_enter(daemon, STATE_READY);
  return true;
}

static bool check(Daemon *daemon, Answer *answer, Error *error) {
  Setup *setup = setup_open(&daemon->options.trigger, answer->request->body, error);
  if (!setup) return false;
  const Sequence *sequence = setup->trigger.sequence;
  answer->extra = json_pack("{s:{s:I, s:I}}", "checked", "config_id", (json_int_t)sequence->id,
                            "lines", (json_int_t)sequence->n_lines);
  setup_close(setup);
  return true;
}

static bool stop(Daemon *daemon, Answer *answer, Error *error) {
  if (daemon->stop_asker.size) return FAIL(error, "it is stopping already");
  daemon->stop_asker = answer->request->from;
  answer->deferred = true;
  daemon_drain(daemon);
  return true;
}

static void reset(Daemon *daemon) {
  engine_release(&daemon->engine);
  daemon_enter(daemon, STATE_NOT_READY);
  daemon->restarting = daemon->exiting = daemon->device_failed || daemon->stuck;
}

enum {
  IN_NOT_READY = 1 << STATE_NOT_READY,
  IN_READY = 1 << STATE_READY,
  IN_RUNNING = 1 << STATE_RUNNING,
  IN_ERROR = 1 << STATE_ERROR,
  IN_ANY = IN_NOT_READY | IN_READY | IN_RUNNING | IN_ERROR,
};

typedef struct {
  const char *name;
  unsigned states;
  bool (*attempt)(Daemon *daemon, Answer *answer, Error *error);
  void (*act)(Daemon *daemon); /* for a command that cannot fail */
} ControlCommand;

static const ControlCommand COMMANDS[] = {
    {"configure", IN_NOT_READY | IN_READY, .attempt = configure},
    {"start", IN_READY, .act = daemon_start},
    {"stop", IN_RUNNING, .attempt = stop},
    {"reset", IN_NOT_READY | IN_READY | IN_ERROR, .act = reset},
    {"check", IN_ANY, .attempt = check},
    {"status", .states = IN_ANY},
    {"exit", IN_ANY, .act = daemon_exit},
};

static const ControlCommand *find_command(const char *name, Error *error) {
  Suggestion nearest = {.wrong = name};
  for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
    if (strcmp(name, COMMANDS[i].name) == 0) return &COMMANDS[i];
    suggest(&nearest, COMMANDS[i].name);
  }
  error_set(error, "unknown command '%.64s'%s", name, did_you_mean(&nearest));
  return NULL;
}

bool check_command_name(const char *name, Error *error) { return find_command(name, error); }

static bool obey(Daemon *daemon, Answer *answer, Error *error) {
  const ControlCommand *command =
      find_command(json_text_at(answer->request->body, "command"), error);
  if (!command) return false;
  if (!(command->states >> daemon->state & 1))
    return FAIL(error, "%s is not allowed in %s", command->name, state_name(daemon->state));
  if (command->act) command->act(daemon);
  return !command->attempt || command->attempt(daemon, answer, error);
}

void answer_requests(Daemon *daemon) {
  for (int i = 0; i < MAX_REQUESTS_A_TURN; i++) {
    Request request;
    Error error;
    const bool finished = daemon->exiting && daemon->state != STATE_RUNNING;
    if (finished || !control_receive(daemon->control, &request, &error)) return;
    Answer answer = {.request = &request};
    const bool obeyed = request.body && obey(daemon, &answer, &error);
    if (!obeyed && worth_logging(++daemon->refused_requests))
      log_line("refused a request: %s", error.message);
    if (!answer.deferred) {
      json_t *reply = daemon_status(daemon);
      json_object_update_new(reply, answer.extra);
      control_reply(daemon->control, &request.from, reply, obeyed ? NULL : error.message);
    }
    json_decref(request.body);
  }
}
