/* Finds where records and packets begin and end in a file, damaged or not. */
#pragma once

#include "host/io/record.h"
#include "host/io/window.h"

typedef enum {
  FRAME_RECORD, /* an MDF record, which may hold a prototype packet */
  FRAME_PACKET, /* a production packet */
  FRAME_DAMAGE,
  FRAME_END,
} FrameKind;

typedef struct {
  FrameKind kind;
  size_t size;
  Record record; /* of a FRAME_RECORD */
} Frame;

/* A record or packet is then wholly in the window, at the cursor. Damage is described in `error`,
 * and skipped up to the next header or the end of the file. */
Frame frame_next(Window *window, Error *error);
