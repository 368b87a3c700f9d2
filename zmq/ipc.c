#include "zmq/ipc.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stddef.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { LOCK_ATTEMPTS = 100, LOCK_PAUSE_MICROSECONDS = 10000 };

static int open_socket(void) {
  return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* A socket looks dead between its bind() and its listen(), so those who start together take turns.
 * Anyone can lock a folder, so the wait is short. Closing the result ends the turn. */
static int take_turn(const char *folder) {
  const int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  for (int i = 0; i < LOCK_ATTEMPTS && flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
    usleep(LOCK_PAUSE_MICROSECONDS);
  return lock;
}

static bool remove_if_dead(const struct sockaddr_un *address, Error *error) {
  struct stat status;
  if (lstat(address->sun_path, &status) != 0) return true;
  if (!S_ISSOCK(status.st_mode)) return FAIL(error, "that name exists, and is not a socket");
  const int probe = open_socket();
  const int answer = connect(probe, (const struct sockaddr *)address, sizeof *address) ? errno : 0;
  close(probe);
  if (answer == 0 || answer == EAGAIN) return FAIL(error, "a process is listening there already");
  if (answer != ECONNREFUSED)
    return FAIL(error, "cannot tell whether the socket there is in use: %s", strerror(answer));
  return unlink(address->sun_path) == 0 ||
         FAIL(error, "cannot remove the dead socket there: %s", strerror(errno));
}

/* To connect takes the right to write, which the usual umask leaves to the owner alone. A group
 * that shares the folder could replace the socket anyway, so it may also use it. */
static bool admit_group(const char *path, const char *folder) {
  const mode_t shared = S_ISGID | S_IWGRP;
  struct stat status;
  if (stat(folder, &status) != 0 || (status.st_mode & (shared | S_ISVTX)) != shared) return true;
  return fchmodat(AT_FDCWD, path, S_IRWXU | S_IRWXG, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool bind_file(int listener, const struct sockaddr_un *address, Error *error) {
  struct sockaddr_un copy = *address;
  const char *folder = dirname(copy.sun_path);
  const int turn = take_turn(folder);
  const bool ok = remove_if_dead(address, error) &&
                  ((bind(listener, (const struct sockaddr *)address, sizeof *address) == 0 &&
                    admit_group(address->sun_path, folder) && listen(listener, SOMAXCONN) == 0) ||
                   FAIL(error, "%s", strerror(errno)));
  if (turn >= 0) close(turn);
  return ok;
}

/* Such a name is no file, and goes with its socket. */
static bool bind_abstract(int listener, struct sockaddr_un *address, Error *error) {
  const socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(address->sun_path);
  address->sun_path[0] = '\0';
  return (bind(listener, (struct sockaddr *)address, size) == 0 &&
          listen(listener, SOMAXCONN) == 0) ||
         FAIL(error, "%s", strerror(errno));
}

int ipc_listen(const char *path, Error *error) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = strlen(path);
  if (length == 0 || length >= sizeof address.sun_path) {
    error_set(error, "a socket's path must have from 1 to %zu bytes", sizeof address.sun_path - 1);
    return -1;
  }
  memcpy(address.sun_path, path, length + 1);
  const int listener = open_socket();
  if (listener < 0) {
    error_set(error, "%s", strerror(errno));
    return -1;
  }
  if (*path == '@' ? bind_abstract(listener, &address, error)
                   : bind_file(listener, &address, error))
    return listener;
  close(listener);
  return -1;
}
