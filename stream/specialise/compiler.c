#include "stream/specialise/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_SOURCE_SIZE = 1 << 24, MAX_WORDS = 64, MESSAGE_TAIL = 600 };

static uint64_t mix(uint64_t hash, const char *text) {
  return XXH3_64bits_withSeed(text, strlen(text), hash);
}

/* The program that $variable names, or else `name`, on the PATH or in the vendor's usual place. */
static bool find_program(Path *path, const char *variable, const char *name, Error *error) {
  const char *chosen = getenv(variable), *search = getenv("PATH");
  if (chosen && *chosen) name = chosen;
  snprintf(path->text, sizeof path->text, "%s", name);
  bool found = strchr(name, '/') && access(name, X_OK) == 0;
  Buffer folders = {0};
  buffer_printf(&folders, "%s:/usr/local/cuda/bin:/opt/rocm/bin", search ? search : "");
  for (char *rest = (char *)folders.data; rest && !found && !strchr(name, '/');) {
    snprintf(path->text, sizeof path->text, "%s/%s", strsep(&rest, ":"), name);
    found = access(path->text, X_OK) == 0;
  }
  buffer_free(&folders);
  return found || FAIL(error, "there is no compiler %s ($%s names another)", name, variable);
}

static bool choose_compiler(Compiler *compiler, const Backend *backend, Error *error) {
  static const struct {
    const char *name, *flags;
  } builds[BUILDS] = {[BUILD_SCALAR] = {"scalar", ""},
                      [BUILD_AVX2] = {"avx2", FLAGS_AVX2},
                      [BUILD_AVX512] = {"avx512", FLAGS_AVX512},
                      [BUILD_NEON] = {"neon", FLAGS_NEON}};
  if (strcmp(backend->name, "cuda") == 0) {
    snprintf(compiler->flags, sizeof compiler->flags, FLAGS_CUDA " -arch=sm_%d",
             backend->architecture);
    return find_program(&compiler->program, "ROSSI_NVCC", "nvcc", error);
  }
  if (strcmp(backend->name, "hip") == 0) { /* hipcc itself asks which cards there are */
    snprintf(compiler->flags, sizeof compiler->flags, FLAGS_HIP);
    return find_program(&compiler->program, "ROSSI_HIPCC", "hipcc", error);
  }
  compiler->build = builds[backend->build].name;
  if (!compiler->build) return FAIL(error, "%s kernels are not recompiled", backend->name);
  snprintf(compiler->flags, sizeof compiler->flags,
           "-std=gnu11 -O2 -shared -fPIC -D_GNU_SOURCE -DNDEBUG " KERNEL_FLAGS
           " -DROSSI_BUILD=%s %s -march=native -mtune=native",
           compiler->build, builds[backend->build].flags);
  return find_program(&compiler->program, "ROSSI_CC", "cc", error);
}

bool compiler_find(Compiler *compiler, const Backend *backend, Error *error) {
  *compiler = (Compiler){0};
  if (!choose_compiler(compiler, backend, error)) return false;
  const Path header = resource_path("include/stream/kernel.h");
  if (access(header.text, R_OK) != 0) return FAIL(error, "%.900s is missing", header.text);
  struct stat program = {0};
  stat(compiler->program.text, &program);
  const uint64_t version = (uint64_t)program.st_mtime << 24 ^ (uint64_t)program.st_size;
  compiler->signature =
      mix(mix(mix(version, compiler->program.text), compiler->flags), backend->device);
  compiler->cache = user_folder("ROSSI_CACHE", "XDG_CACHE_HOME", ".cache", "rossi");
  return true;
}

/* A sum, so that the order of the files does not matter. */
static bool hash_sources(uint64_t *hash, Error *error) {
  Path include = resource_path("include");
  FTS *walk = fts_open((char *[]){include.text, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
  bool ok = walk || FAIL(error, "cannot read %.900s: %s", include.text, strerror(errno));
  Buffer text = {0};
  for (FTSENT *entry; ok && (entry = fts_read(walk));) {
    if (entry->fts_info != FTS_F) continue;
    text.size = 0;
    ok = buffer_read_file(&text, entry->fts_path, MAX_SOURCE_SIZE, error);
    *hash += XXH3_64bits_withSeed(text.data, text.size, mix(0, entry->fts_name));
  }
  buffer_free(&text);
  if (walk) fts_close(walk);
  return ok;
}

static Path beside(const Unit *unit, const char *ending) {
  Path path;
  snprintf(path.text, sizeof path.text, "%s.%s", unit->product, ending);
  return path;
}

/* Returns the compiler's process, or 0 if it could not start. */
static pid_t start_compiler(const Compiler *compiler, const Unit *unit) {
  Buffer flags = {0};
  buffer_printf(&flags, "%s %s", compiler->flags, (const char *)unit->definitions.data);
  Path include = resource_path("include"), source = resource_path("include/%s", unit->source);
  Path program = compiler->program, partial = beside(unit, "part"), log = beside(unit, "log");
  char *words[MAX_WORDS] = {program.text, "-I", include.text, "-o", partial.text};
  size_t count = 5;
  for (char *rest = (char *)flags.data; rest && count < MAX_WORDS - 3;)
    if (*(words[count] = strsep(&rest, " "))) count++;
  words[count++] = source.text;
  words[count] = compiler->build ? "-lm" : NULL;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.text, O_WRONLY | O_CREAT | O_TRUNC,
                                   0666);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t process;
  if (posix_spawn(&process, program.text, &actions, NULL, words, environ) != 0) process = 0;
  posix_spawn_file_actions_destroy(&actions);
  buffer_free(&flags);
  return process;
}

/* The product gets its name only once it is whole. */
static bool finish_compiler(const Compiler *compiler, const Unit *unit, pid_t process,
                            Error *error) {
  int status = -1;
  while (process && waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  const Path partial = beside(unit, "part"), log = beside(unit, "log");
  const bool ok = status == 0 && rename(partial.text, unit->product) == 0;
  Buffer messages = {0};
  if (!ok) {
    const bool spoke = buffer_read_file(&messages, log.text, MAX_SOURCE_SIZE, error);
    error_set(error, "%.200s failed on %s: %.*s", compiler->program.text, unit->source,
              MESSAGE_TAIL, spoke ? (const char *)messages.data : "it did not start");
    error->quotes_lines = true;
  }
  buffer_free(&messages);
  unlink(partial.text);
  unlink(log.text);
  return ok;
}

static bool is_needed(const Unit *units, size_t u) {
  for (size_t earlier = 0; earlier < u; earlier++)
    if (strcmp(units[earlier].product, units[u].product) == 0) return false;
  return access(units[u].product, R_OK) != 0;
}

static bool compile_missing(const Compiler *compiler, const Unit *units, size_t count,
                            Error *error) {
  /* The compilers inherit this thread's cores, which may be few. */
  cpu_set_t own, all;
  memset(&all, 0xFF, sizeof all);
  const bool widened =
      sched_getaffinity(0, sizeof own, &own) == 0 && sched_setaffinity(0, sizeof all, &all) == 0;
  const size_t cores = sched_getaffinity(0, sizeof all, &all) == 0 ? (size_t)CPU_COUNT(&all) : 1;

  size_t *missing = allocate(count, sizeof *missing), n_missing = 0, started = 0;
  for (size_t u = 0; u < count; u++)
    if (is_needed(units, u)) missing[n_missing++] = u;
  pid_t *processes = allocate(count, sizeof *processes);
  bool ok = true;
  for (size_t finished = 0; finished < (ok ? n_missing : started); finished++) {
    for (; ok && started < n_missing && started < finished + cores; started++)
      processes[started] = start_compiler(compiler, &units[missing[started]]);
    ok &= finish_compiler(compiler, &units[missing[finished]], processes[finished], error);
  }
  free(processes);
  free(missing);
  if (widened) sched_setaffinity(0, sizeof own, &own);
  return ok;
}

bool compile_all(Compiler *compiler, Unit *units, size_t count, Error *error) {
  char cache[sizeof(Path)];
  if (!hash_sources(&compiler->signature, error) || !make_folders(compiler->cache.text, error))
    return false;
  if (!realpath(compiler->cache.text, cache))
    return FAIL(error, "%.900s: %s", compiler->cache.text, strerror(errno));
  bool cached = true;
  for (Unit *unit = units; unit < units + count; unit++) {
    Buffer name = {0};
    buffer_printf(
        &name, "%s/%016" PRIx64, cache,
        mix(mix(compiler->signature, unit->source), (const char *)unit->definitions.data));
    unit->product = (char *)name.data;
    cached &= access(unit->product, R_OK) == 0;
  }
  if (cached) return true;
  const int lock = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool ok = lock >= 0 && flock(lock, LOCK_EX) == 0
                      ? compile_missing(compiler, units, count, error)
                      : FAIL(error, "cannot lock %.900s: %s", cache, strerror(errno));
  if (lock >= 0) close(lock);
  return ok;
}
