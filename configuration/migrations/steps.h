/* The kinds of step. Each acts on `m->instances`, as `m->how` says. */
#pragma once

#include "configuration/migrations/editing.h"

/* parameters.c */
bool change_type(Migration *m);
bool rename_parameters(Migration *m);
bool drop_parameters(Migration *m);
bool set_properties(Migration *m);

/* graph.c */
bool connect_inputs(Migration *m);
bool redirect_readers(Migration *m);
bool remove_instances(Migration *m);
bool split_instances(Migration *m);

/* retrain.c */
bool retrain(Migration *m);
