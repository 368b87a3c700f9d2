#include "stream/backend/gpu/commands.h"

typedef enum { UPLOAD, DOWNLOAD, ZERO, LAUNCH, MARK } CommandKind;

/* It has no padding, so that lists can be compared as bytes. A launch's arguments follow it. */
typedef struct {
  uint64_t kind, size;
  void *to;         /* or a launch's function, or the event to mark */
  const void *from; /* or a launch's Kernel */
} Command;

static size_t room_for_arguments(const Command *command) {
  if (command->kind != LAUNCH) return 0;
  return (command->size + sizeof *command - 1) / sizeof *command * sizeof *command;
}

Commands commands_open(Driver *driver, GpuQueue queue) {
  return (Commands){driver, queue, .without_graphs = !driver->has_graphs};
}

static void drop_graph(Commands *commands) {
  if (commands->graph) DRIVE_ANYWAY(commands->driver, destroy_runnable, commands->graph);
  commands->graph = NULL;
  commands->in_graph.size = commands->replays = 0;
}

void commands_close(Commands *commands) {
  drop_graph(commands);
  buffer_free(&commands->listed);
  buffer_free(&commands->last);
  buffer_free(&commands->in_graph);
}

static void add(Commands *commands, Command command) {
  if (command.size || command.kind == MARK)
    buffer_append(&commands->listed, &command, sizeof command);
}

void commands_upload(Commands *commands, void *device, const void *host, size_t size) {
  add(commands, (Command){UPLOAD, size, device, host});
}

void commands_download(Commands *commands, void *host, void *device, size_t size) {
  add(commands, (Command){DOWNLOAD, size, host, device});
}

void commands_zero(Commands *commands, void *device, size_t size) {
  add(commands, (Command){ZERO, size, device, NULL});
}

void commands_launch(Commands *commands, const Kernel *kernel, GpuFunction function,
                     const void *args, size_t size) {
  const Command command = {LAUNCH, size, function, kernel};
  add(commands, command);
  const size_t room = room_for_arguments(&command);
  uint8_t *copy = buffer_extend(&commands->listed, room);
  memcpy(copy, args, size);
  memset(copy + size, 0, room - size);
}

void commands_mark(Commands *commands, GpuEvent event) {
  add(commands, (Command){MARK, 0, event, NULL});
}

static void issue_launch(Driver *driver, GpuQueue queue, Command *command) {
  const Kernel *kernel = command->from;
  Launch *launch = (Launch *)(command + 1);
  size_t size = command->size;
  const uintptr_t end = driver->vendor == VENDOR_CUDA ? EXTRA_END_CUDA : EXTRA_END_HIP;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr): the drivers define these words as pointers */
  void *extra[] = {(void *)EXTRA_ARGUMENTS, launch, (void *)EXTRA_SIZE, &size, (void *)end};
  if (!DRIVE(driver, launch, command->to, launch_blocks(launch), 1, 1, kernel->threads, 1, 1,
             launch->shared_size, queue, NULL, extra))
    error_prefix(&driver->failure, "kernel %s", kernel->name);
}

/* Makes one call for each command. */
static void issue(const Commands *commands) {
  Driver *driver = commands->driver;
  GpuQueue queue = commands->queue;
  for (size_t at = 0; at < commands->listed.size && !driver->failed;) {
    Command *c = (Command *)(commands->listed.data + at);
    switch ((CommandKind)c->kind) {
    case UPLOAD: (void)DRIVE(driver, upload, c->to, c->from, c->size, queue); break;
    case DOWNLOAD: (void)DRIVE(driver, download, c->to, (void *)c->from, c->size, queue); break;
    case ZERO: (void)DRIVE(driver, fill, c->to, 0, c->size, queue); break;
    case LAUNCH: issue_launch(driver, queue, c); break;
    case MARK: (void)DRIVE(driver, record_event, c->to, queue); break;
    }
    at += sizeof *c + room_for_arguments(c);
  }
}

/* Nothing runs during a capture. So if the driver refuses any of it, no harm is done: the list is
 * then issued plainly, which also names a call that is at fault in itself. */
static void capture(Commands *commands) {
  Driver *driver = commands->driver;
  drop_graph(commands);
  if (driver->failed) return;
  GpuGraph graph = NULL;
  if (DRIVE(driver, begin_capture, commands->queue, CAPTURE_THIS_THREAD)) {
    issue(commands);
    DRIVE_ANYWAY(driver, end_capture, commands->queue, &graph);
  }
  GpuRunnableGraph runnable;
  if (DRIVE(driver, make_runnable, &runnable, graph, 0)) {
    commands->graph = runnable;
    buffer_append(&commands->in_graph, commands->listed.data, commands->listed.size);
  }
  if (graph) DRIVE_ANYWAY(driver, destroy_graph, graph);
  commands->without_graphs = !commands->graph;
  driver->failed = false;
}

static bool is_listed(const Commands *commands, const Buffer *list) {
  return list->size == commands->listed.size &&
         memcmp(list->data, commands->listed.data, list->size) == 0;
}

/* A graph takes longer to make than its launches do. So after one that was used only once, as when
 * no two batches have the same size, a list must come twice. */
static bool is_worth_a_graph(const Commands *commands) {
  return commands->replays != 1 || is_listed(commands, &commands->last);
}

void commands_submit(Commands *commands, bool repeats) {
  if (!commands->listed.size) return;
  const bool may_replay = repeats && !commands->without_graphs;
  if (may_replay && !is_listed(commands, &commands->in_graph) && is_worth_a_graph(commands))
    capture(commands);
  if (may_replay && is_listed(commands, &commands->in_graph)) {
    (void)DRIVE(commands->driver, launch_graph, commands->graph, commands->queue);
    commands->replays++;
  } else {
    issue(commands);
  }
  const Buffer done = commands->listed;
  commands->listed = commands->last;
  commands->last = done;
  commands->listed.size = 0;
}
