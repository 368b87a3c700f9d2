#include "test/unit/configuration/fixture.h"

#include <ftw.h>
#include <string.h>

int enter_folder(void **state) {
  char *folder = copy_string(P_tmpdir "/rossi-test-XXXXXX");
  *state = folder;
  return setenv("ROSSI_HOME", DEMO_HOME, true) || !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *walk) {
  return remove(path);
}

int leave_folder(void **state) {
  enum { OPEN_FOLDERS = 4 };
  const int failed = chdir("/") || nftw(*state, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  free(*state);
  return failed;
}

const char *write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
  return path;
}

Sequence *must_load(const char *source, const char *override) {
  Error error;
  Sequence *sequence = sequence_load(source, &override, override != NULL, &error);
  if (!sequence) fail_msg("%s", error.message);
  return sequence;
}

uint32_t id_of(const char *source, const char *override) {
  Sequence *sequence = must_load(source, override);
  const uint32_t id = sequence ? sequence->id : 0;
  sequence_free(sequence);
  return id;
}

void must_refuse(const char *source, const char *override, const char *part_of_message) {
  Error error;
  if (sequence_load(source, &override, override != NULL, &error))
    fail_msg("it loaded, but should have said: %s", part_of_message);
  if (!strstr(error.message, part_of_message))
    fail_msg("it said: %s\nbut should have said: %s", error.message, part_of_message);
}

const Setting *setting_of(const Sequence *sequence, const char *node, const char *parameter) {
  for (const Node *n = sequence->nodes; n < sequence->nodes + sequence->n_nodes; n++)
    for (size_t p = 0; p < n->algorithm->n_parameters; p++)
      if (!strcmp(n->name, node) && !strcmp(n->algorithm->parameters[p].name, parameter))
        return &n->settings[p];
  fail_msg("there is no %s.%s", node, parameter);
  abort();
}
