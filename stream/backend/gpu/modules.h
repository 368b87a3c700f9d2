/* The modules on one card, which all its queues share. Each is loaded when it is first needed. */
#pragma once

#include "base/resources.h"
#include "stream/algorithm.h"
#include "stream/backend/gpu/driver.h"

typedef struct Modules Modules;

Modules *modules_create(void);
Modules *modules_join(Modules *modules);

/* The last queue to leave unloads them. Takes NULL. */
void modules_leave(Modules *modules, Driver *driver);

Path module_path(Vendor vendor, const Kernel *kernel);

/* Whether every kernel has its file. It does not touch the driver, which takes seconds to start. */
bool modules_exist(Vendor vendor, Error *error);

/* A failure is left in the driver. */
GpuFunction modules_find(Modules *modules, Driver *driver, const Kernel *kernel);
