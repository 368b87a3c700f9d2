/* `rossi inspect --candidates`: each event's decisions and candidates, printed as they are read. */
#pragma once

#include "host/io/reader.h"
#include "main/cli/command.h"

/* As JSON, every event is on a line of its own. With `truth`, it has its signal's true particles.
 */
ExitStatus list_events(Reader *reader, bool json, bool truth);
