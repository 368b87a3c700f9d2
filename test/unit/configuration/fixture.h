/* Each test runs in an empty folder, with the demo algorithms and what ships with them. */
#pragma once

#include "base/buffer.h"
#include "configuration/load.h"
#include "test/unit/testing.h"

int enter_folder(void **state);
int leave_folder(void **state);
#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

/* Returns `path`. */
const char *write_file(const char *path, const char *text);

/* `override` may be NULL. */
Sequence *must_load(const char *source, const char *override);
uint32_t id_of(const char *source, const char *override);
void must_refuse(const char *source, const char *override, const char *part_of_message);

typedef struct {
  const char *text, *message;
} Refusal;

const Setting *setting_of(const Sequence *sequence, const char *node, const char *parameter);

/* Starts a configuration; what follows it is on line 4. */
#define WITH_SOURCE "format: 1\nalgorithms:\n- {name: s, type: demo_source}\n"
