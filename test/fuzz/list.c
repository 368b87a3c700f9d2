/* A list of files is refused with its name, or gives names that are trimmed and on one line.
 * The linker sends stat() and access() here, so that no name in a list is looked for on disk. */
#include "base/text.h"
#include "host/io/file_list.h"
#include "test/fuzz/fuzz.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static const char *list_path;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
int __real_stat(const char *path, struct stat *status);

/* A name's last letter says what it is: a file, a folder, a pipe, or else missing. */
int __wrap_stat(const char *path, struct stat *status) {
  if (!list_path || strcmp(path, list_path) == 0) return __real_stat(path, status);
  const char last = path[strlen(path) - 1];
  *status = (struct stat){.st_mode = last == 'f'   ? S_IFREG
                                     : last == '/' ? S_IFDIR
                                                   : S_IFIFO,
                          .st_size = 100};
  errno = ENOENT;
  return strchr("f/p", last) ? 0 : -1;
}

int __wrap_access(const char *path, int mode) {
  (void)mode;
  return __wrap_stat(path, &(struct stat){0});
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void check_list(const FileList *list, size_t size) {
  REQUIRE(list->count > 0 && list->count <= size / 2 + 1);
  uint64_t total = 0;
  bool has_stream = false;
  for (size_t i = 0; i < list->count; i++) {
    const ListedFile *file = &list->files[i];
    const char *name = listed_file_name(file);
    REQUIRE(*name && !isspace((unsigned char)name[strlen(name) - 1]) && !strpbrk(name, "\r\n"));
    Error error;
    if (!file->exists) REQUIRE(listed_file_open(file, &error) < 0);
    total += listed_file_size(file);
    has_stream |= listed_file_is_stream(file);
  }
  REQUIRE(file_list_size(list) == (has_stream ? -1 : (int64_t)total));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  list_path = fuzz_file(data, size);
  FileList list;
  Error error;
  if (file_list_expand(&list, &list_path, 1, &error)) {
    check_list(&list, size);
    REQUIRE(looks_like_text(data, size) || strcmp(list.files[0].path, list_path) == 0);
    file_list_free(&list);
  } else {
    REQUIRE(strstr(error.message, list_path));
  }
  list_path = NULL;
  return 0;
}

void fuzz_make_seeds(Seeds *seeds) {
  seeds_add_text(seeds,
                 "\xEF\xBB\xBF# run 1\r\n\r\n a b.mdf # first\r\nmdf:file:///data/c.mep\r\n");
  seeds_add_text(seeds, "root://remote/a\nfolder/\nfile:missing#1");
  seeds_add(seeds,
            "\xFF\xFE"
            "f\0\r\0\n\0\x3D\xD8\0\xDE"
            "f\0",
            14);
  char long_list[TEXT_PROBE_SIZE + 8] = "a.mdf";
  memset(long_list + strlen(long_list), '\n', TEXT_PROBE_SIZE);
  seeds_add(seeds, long_list, sizeof long_list); /* with a NUL beyond what is probed */
}
