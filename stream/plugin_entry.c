/* Compiled into each plug-in: the bounds of what its files have registered. */
#include "stream/plugin.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names */
extern HIDDEN const Algorithm *const __start_rossi_algorithms[], *const __stop_rossi_algorithms[];
__attribute__((weak)) /* host-only algorithms have no kernel */
extern HIDDEN const Kernel *const __start_rossi_kernels[],
    *const __stop_rossi_kernels[];
/* NOLINTEND(bugprone-reserved-identifier) */

const Plugin rossi_plugin = {PLUGIN_INTERFACE, __start_rossi_algorithms, __stop_rossi_algorithms,
                             __start_rossi_kernels, __stop_rossi_kernels};
