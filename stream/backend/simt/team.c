/* Every meeting of threads is one kind of barrier, which ThreadSanitizer cannot see. Those that
 * order memory on a GPU then say so to it, and shuffles and ballots do not. So it reports a missing
 * sync even where a shuffle happens to keep the threads in step. */
#include "stream/backend/simt/team.h"

#include "base/buffer.h"
#include "base/poison.h"
#include "device/portable/threads/simt.h"
#include "stream/backend/simt/fibre.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define announce_release(address) __tsan_release(address)
#define announce_acquire(address) __tsan_acquire(address)
#else
#define announce_release(address) ((void)(address))
#define announce_acquire(address) ((void)(address))
#endif

enum { MAX_WARP_THREADS = 64, GARBAGE = 0xA5 };

typedef struct {
  int first, size; /* the threads that meet here */
  _Atomic int arrived;
  _Atomic uint32_t round;
  /* Rounds alternate between two of each, since a quick thread can be one round ahead. */
  uint64_t clocks[2];
  uint32_t values[2][MAX_WARP_THREADS];
  /* A warp's steps: from the block's last meeting to its own last, and its slowest thread's since.
   */
  uint64_t steps, longest;
} Barrier;

typedef struct {
  SimtPlace place; /* first, so that simt_place leads here */
  Team *team;
  Barrier *warp;
  jmp_buf exit;
  Fibre fibre;
  pthread_t thread;
} Member;

struct Team {
  TeamShape shape;
  Member *members;
  int started;
  Barrier launch, block_end, block, warps[MAX_WARPS];
  _Atomic int waiting; /* at the barriers within a launch */
  _Atomic bool stuck;
  KernelEntry *entry; /* NULL tells the threads to end */
  const void *args;
  uint32_t blocks;
  uint32_t workspace[MAX_WARPS];
  uint8_t *shared;
  ThreadUse use;
};

_Thread_local SimtPlace *simt_place;

/* The compiler calls it in each basic block of a kernel. A fuzzer has its own. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak, used)) void __sanitizer_cov_trace_pc(void) {
  if (!simt_place) return; /* in code that --coverage has added to the kernel's file */
  simt_place->steps++;
  simt_place->at_work += !simt_place->idle;
}

static Member *self(void) { return (Member *)simt_place; }

UNSEEN static void open_barrier(const Team *team, Barrier *barrier) {
  barrier->arrived = 0;
  barrier->round++;
  if (!team->shape.fibres)
    syscall(SYS_futex, &barrier->round, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

UNSEEN static void switch_to(Member *member, int index) {
  fibre_switch(&member->fibre, &member->team->members[index].fibre);
  simt_place = &member->place;
}

/* A fibre first yields within its barrier's threads, so that a warp runs as far ahead of the others
 * as it can: that is what turns a missing block_sync() into a wrong result. */
UNSEEN static void await(Member *member, Barrier *barrier, uint32_t round) {
  const Team *team = member->team;
  const int after = member->place.index + 1;
  int next = after < barrier->first + barrier->size ? after : barrier->first;
  for (; barrier->round == round; next = after % team->shape.threads) {
    if (team->shape.fibres)
      switch_to(member, next);
    else
      syscall(SYS_futex, &barrier->round, FUTEX_WAIT_PRIVATE, round, NULL, NULL, 0);
  }
}

/* Every thread waits, and no barrier is full. */
UNSEEN static void give_up(Team *team) {
  team->stuck = true;
  open_barrier(team, &team->block);
  open_barrier(team, &team->block_end);
  for (int warp = 0; warp < MAX_WARPS; warp++) open_barrier(team, &team->warps[warp]);
}

UNSEEN static void count_arrival(Member *member) {
  SimtPlace *place = &member->place;
  if (place->steps > member->warp->longest) member->warp->longest = place->steps;
  member->team->use.at_work += place->at_work;
  place->steps = place->at_work = 0;
}

/* A warp takes as long as its slowest thread, and a block as its slowest warp. */
UNSEEN static void count_meeting(Team *team, Barrier *barrier) {
  barrier->steps += barrier->longest;
  barrier->longest = 0;
  if (barrier != &team->block && barrier != &team->block_end) return;
  *(barrier == &team->block ? &team->use.barriers : &team->use.blocks) += 1;
  uint64_t longest = 0;
  for (Barrier *warp = team->warps; warp < team->warps + MAX_WARPS && warp->size; warp++) {
    const uint64_t steps = warp->steps + warp->longest;
    team->use.in_warps += steps * (uint64_t)warp->size;
    if (steps > longest) longest = steps;
    warp->steps = warp->longest = 0;
  }
  team->use.in_blocks += longest * (uint64_t)barrier->size;
}

UNSEEN static void meet(Member *member, Barrier *barrier) {
  Team *team = member->team;
  const bool in_launch = barrier != &team->launch;
  const uint32_t round = barrier->round;
  if (team->shape.fibres) count_arrival(member);
  if (++barrier->arrived == barrier->size) {
    if (team->shape.fibres) count_meeting(team, barrier);
    if (in_launch) team->waiting -= barrier->size - 1;
    open_barrier(team, barrier);
  } else {
    if (in_launch && ++team->waiting == team->shape.threads) give_up(team);
    await(member, barrier, round);
  }
  if (in_launch && team->stuck) longjmp(member->exit, 1);
}

UNSEEN static void synchronise(Member *member, Barrier *barrier) {
  uint64_t *clock = &barrier->clocks[barrier->round & 1];
  announce_release(clock);
  meet(member, barrier);
  announce_acquire(clock);
}

/* Gives every lane's value. */
UNSEEN static const uint32_t *exchange(Member *member, uint32_t value) {
  Barrier *warp = member->warp;
  uint32_t *values = warp->values[warp->round & 1];
  values[member->place.index - warp->first] = value;
  meet(member, warp);
  return values;
}

void block_sync(void) { synchronise(self(), &self()->team->block); }
void warp_sync(void) { synchronise(self(), self()->warp); }

UNSEEN uint32_t warp_shuffle(uint32_t x, int lane) { return exchange(self(), x)[lane]; }

UNSEEN Ballot warp_ballot(bool vote) {
  const uint32_t *votes = exchange(self(), vote);
  Ballot ballot = 0;
  for (int lane = 0; lane < self()->warp->size; lane++) ballot |= (Ballot)votes[lane] << lane;
  return ballot;
}

void block_exit_if(bool leave) {
  if (leave) longjmp(self()->exit, 1);
}

/* A block finds nothing of use in shared memory, as on a GPU. */
static void spoil_shared(Team *team, size_t size) {
  unpoison(team->shared, size);
  memset(team->shared, GARBAGE, size);
  poison(team->shared, MAX_SHARED_SIZE);
}

static void run_block(Member *member) {
  Team *team = member->team;
  const size_t shared_size = ((const Launch *)team->args)->shared_size;
  if (setjmp(member->exit) == 0) {
    if (shared_size && member->place.index == 0) spoil_shared(team, shared_size);
    if (shared_size) block_sync();
    member->place.idle = false;
    team->entry(team->args);
  }
  if (!team->stuck) synchronise(member, &team->block_end);
}

/* Takes part in the next launch. Returns false if the team is closing instead. */
UNSEEN static bool take_part(Member *member) {
  Team *team = member->team;
  simt_place = &member->place;
  synchronise(member, &team->launch);
  if (!team->entry) return false;
  const uint32_t stride = 1 + (uint32_t)team->shape.other_teams;
  for (uint32_t block = (uint32_t)team->shape.first_block; block < team->blocks && !team->stuck;
       block += stride) {
    member->place.block = block;
    run_block(member);
  }
  synchronise(member, &team->launch);
  return true;
}

/* The caller's thread is member 0, and outlives the team. */
UNSEEN static void lead(Team *team) {
  take_part(&team->members[0]);
  simt_place = NULL;
}

static void *thread_main(void *member) {
  while (take_part(member)) continue;
  return NULL;
}

static void fibre_main(void *member) { thread_main(member); }

bool team_shape_from_environment(TeamShape *shape, Error *error) {
  const char *text = getenv("ROSSI_SIMT");
  if (!text || !*text) return true;
  char kind[8];
  int end = 0;
  sscanf(text, "%7[a-z]=%5d,warp=%5d%n", kind, &shape->threads, &shape->warp_threads, &end);
  if (!end) {
    shape->threads = OWN_THREADS;
    sscanf(text, "%7[a-z]=own,warp=%5d%n", kind, &shape->warp_threads, &end);
  }
  shape->fibres = end && strcmp(kind, "fibres") == 0;
  int blocks = 1, more = 0;
  sscanf(text + end, ",blocks=%5d%n", &blocks, &more);
  if (blocks < 1 || blocks > MAX_TEAMS)
    return FAIL(error, "1 to %d blocks can run at once", MAX_TEAMS);
  shape->other_teams = blocks - 1;
  if (end && !text[end + more] && (shape->fibres || strcmp(kind, "threads") == 0)) return true;
  return FAIL(error, "'%s' is not like 'threads=8,warp=4' or 'fibres=256,warp=32,blocks=2'", text);
}

static bool check_shape(TeamShape shape, Error *error) {
  const int width = shape.warp_threads;
  if (width < 1 || width > MAX_WARP_THREADS || (width & (width - 1)))
    return FAIL(error, "a warp has 1, 2, 4, 8, 16, 32 or 64 threads, not %d", width);
  if (shape.threads < width || shape.threads % width || shape.threads / width > MAX_WARPS)
    return FAIL(error, "a block has 1 to %d whole warps: %d threads in warps of %d are not that",
                MAX_WARPS, shape.threads, width);
  return true;
}

static Team *new_team(TeamShape shape) {
  Team *team = allocate(1, sizeof *team);
  team->shape = shape;
  team->members = allocate((size_t)shape.threads, sizeof *team->members);
  team->shared = allocate(MAX_SHARED_SIZE, 1);
  team->launch.size = team->block_end.size = team->block.size = shape.threads;
  for (int i = 0; i < shape.threads; i++) {
    Member *member = &team->members[i];
    member->place = (SimtPlace){i, shape.threads, shape.warp_threads, .workspace = team->workspace,
                                .shared = team->shared};
    member->team = team;
    member->warp = &team->warps[i / shape.warp_threads];
    member->warp->first = i - i % shape.warp_threads;
    member->warp->size = shape.warp_threads;
  }
  return team;
}

Team *team_open(TeamShape shape, Error *error) {
  if (!check_shape(shape, error)) return NULL;
  Team *team = new_team(shape);
  /* The caller of team_run() is member 0. */
  for (team->started = 1; team->started < shape.threads; team->started++) {
    Member *member = &team->members[team->started];
    int failure = 0;
    if (shape.fibres)
      fibre_create(&member->fibre, fibre_main, member);
    else
      failure = pthread_create(&member->thread, NULL, thread_main, member);
    if (failure) {
      error_set(error, "cannot start %d threads: %s", shape.threads, strerror(failure));
      team->launch.arrived += shape.threads - team->started;
      team_close(team);
      return NULL;
    }
  }
  return team;
}

bool team_run(Team *team, KernelEntry *entry, const void *args, uint32_t blocks, Error *error) {
  team->entry = entry;
  team->args = args;
  team->blocks = blocks;
  team->waiting = 0;
  team->stuck = false;
  lead(team);
  if (!team->stuck) return true;
  return FAIL(error,
              "the threads of block %u wait at different barriers: all must call a block_ or "
              "warp_ function together",
              team->members[0].place.block);
}

UNSEEN void team_add_use(Team *team, ThreadUse *sum) {
  sum->at_work += team->use.at_work;
  sum->in_warps += team->use.in_warps;
  sum->in_blocks += team->use.in_blocks;
  sum->blocks += team->use.blocks;
  sum->barriers += team->use.barriers;
  team->use = (ThreadUse){0};
}

void team_close(Team *team) {
  if (!team) return;
  team->entry = NULL;
  if (!team->shape.fibres) lead(team);
  for (int i = 1; i < team->started; i++) {
    if (team->shape.fibres)
      fibre_destroy(&team->members[i].fibre);
    else
      pthread_join(team->members[i].thread, NULL);
  }
  unpoison(team->shared, MAX_SHARED_SIZE);
  free(team->shared);
  free(team->members);
  free(team);
}
