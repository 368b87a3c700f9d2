/* The teams that run one share of each launch's blocks. A crew other than the first has a thread of
 * its own, so that blocks run at the same time, as on a GPU. */
#pragma once

#include "stream/backend/simt/team.h"

typedef struct Crew Crew;

/* Returns NULL if the shape is impossible. */
Crew *crew_open(TeamShape shape, Error *error);

/* Takes NULL. */
void crew_close(Crew *crew);

/* `args` must last until crew_finish(), in which the first crew does its work. */
void crew_start(Crew *crew, const Kernel *kernel, const void *args);

/* Adds the threads' work to `use`. It fails as team_run() does. */
bool crew_finish(Crew *crew, ThreadUse *use, Error *error);
