#include "stream/backend/simt/crew.h"

#include "base/buffer.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_THREADS = 1024 };

struct Crew {
  TeamShape shape;
  Team *teams[MAX_THREADS + 1]; /* by their threads, under OWN_THREADS; else only the first */
  const Kernel *kernel;         /* NULL tells the thread to end */
  const void *args;
  Team *team; /* that ran them; NULL after a failure */
  Error failure;
  bool has_thread;
  pthread_t thread;
  /* Where that thread meets the caller's. With one barrier for both, ThreadSanitizer would take a
   * thread that wakes late to come after the other's blocks, and miss their races. */
  pthread_barrier_t start, finish;
};

static Team *team_for(Crew *crew, uint32_t threads) {
  TeamShape shape = crew->shape;
  Team **team = &crew->teams[shape.threads == OWN_THREADS ? threads : 0];
  if (shape.threads == OWN_THREADS) {
    shape.threads = (int)threads;
    shape.warp_threads = min_int(shape.warp_threads, (int)threads);
  }
  if (!*team) *team = team_open(shape, &crew->failure);
  return *team;
}

static void run_blocks(Crew *crew) {
  Team *team = team_for(crew, crew->kernel->threads);
  const bool ran = team && team_run(team, crew->kernel->entries[BUILD_SIMT], crew->args,
                                    launch_blocks(crew->args), &crew->failure);
  crew->team = ran ? team : NULL;
}

static void close_teams(Crew *crew) {
  for (int threads = 0; threads <= MAX_THREADS; threads++) team_close(crew->teams[threads]);
}

static void *serve(void *context) {
  Crew *crew = context;
  for (pthread_barrier_wait(&crew->start); crew->kernel; pthread_barrier_wait(&crew->start)) {
    run_blocks(crew);
    pthread_barrier_wait(&crew->finish);
  }
  close_teams(crew);
  return NULL;
}

Crew *crew_open(TeamShape shape, Error *error) {
  Crew *crew = allocate(1, sizeof *crew);
  crew->shape = shape;
  crew->has_thread = shape.first_block > 0;
  pthread_barrier_init(&crew->start, NULL, 2);
  pthread_barrier_init(&crew->finish, NULL, 2);
  const int status = crew->has_thread ? pthread_create(&crew->thread, NULL, serve, crew) : 0;
  if (status) error_set(&crew->failure, "cannot start a thread: %s", strerror(status));
  if (crew->has_thread ? !status : team_for(crew, MAX_THREADS) != NULL) return crew;
  *error = crew->failure;
  free(crew);
  return NULL;
}

void crew_close(Crew *crew) {
  if (!crew) return;
  crew_start(crew, NULL, NULL);
  if (crew->has_thread)
    pthread_join(crew->thread, NULL);
  else
    close_teams(crew);
  pthread_barrier_destroy(&crew->start);
  pthread_barrier_destroy(&crew->finish);
  free(crew);
}

void crew_start(Crew *crew, const Kernel *kernel, const void *args) {
  crew->kernel = kernel;
  crew->args = args;
  if (crew->has_thread) pthread_barrier_wait(&crew->start);
}

bool crew_finish(Crew *crew, ThreadUse *use, Error *error) {
  if (crew->has_thread)
    pthread_barrier_wait(&crew->finish);
  else
    run_blocks(crew);
  if (crew->team)
    team_add_use(crew->team, use);
  else
    *error = crew->failure;
  return crew->team != NULL;
}
