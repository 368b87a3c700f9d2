/* Preloaded into the program, this makes the system fail it in the way that $FAULT names. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_chosen(const char *fault) {
  const char *chosen = getenv("FAULT");
  return chosen && strcmp(chosen, fault) == 0;
}

int fdatasync(int fildes) {
  if (!is_chosen("sync")) return (int)syscall(SYS_fdatasync, fildes);
  errno = EIO;
  return -1;
}

/* As on NFS, where a write can fail as late as this. */
int close(int fd) {
  struct stat status;
  const bool fails = is_chosen("close") && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                     (fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY;
  const int result = (int)syscall(SYS_close, fd);
  if (fails) errno = EDQUOT;
  return fails ? -1 : result;
}

ssize_t write(int fd, const void *buf, size_t n) {
  static const char poison[] = "POISON";
  if (is_chosen("poison") && memmem(buf, n, poison, strlen(poison))) raise(SIGKILL);
  return syscall(SYS_write, fd, buf, n);
}

/* zlib's. It hangs in streams, and not in the event loop. */
int uncompress(void *out, void *out_size, const void *in, unsigned long in_size) {
  while (is_chosen("hang") && gettid() != getpid()) pause();
  int (*original)(void *, void *, const void *, unsigned long) = dlsym(RTLD_NEXT, "uncompress");
  return original(out, out_size, in, in_size);
}
