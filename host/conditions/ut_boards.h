/* The UT's cabling. */
#pragma once

#include "host/conditions/blob.h"

/* A chip reads 128 neighbouring strips, and sends them over one lane. */
enum { UT_SECTOR_CHIPS = 4 };

/* For blob_parse(), with a UtGeometry whose sectors are numbered. */
void parse_ut_boards(Blob *blob, void *table);
