/* The payload of HltSelReports: a header, then a sub-bank for each aspect of the objects. */
#pragma once

#include "host/io/reports.h"
#include "host/io/selections.h"

enum { PART_HITS, PART_TYPES, PART_LINKS, PART_EXTRA, PART_VALUES, PARTS };

/* The header has the payload's words, then the number of sub-banks and their IDs in 3 bits each,
 * then the word at which each ends. */
enum { HEADER_WORDS = 10, HEADER_ID_BITS = 3, HEADER_ID_MASK = 7, HEADER_FIRST_END = 2 };

/* An object's links start with twice their number, plus this if they are to lists of hits. */
enum { LINKS_TO_HITS = 1 };

/* Both versions have this layout. */
enum { SELECTIONS_VERSION = 12, OLDEST_SELECTIONS_VERSION = 11 };
