/* Sorts any number of items in a megabyte of memory. What does not fit goes to a scratch file. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct Sorter Sorter;

/* `compare` is as for qsort(), and `folder` as for open_scratch_file(). */
Sorter *sorter_create(size_t item_size, int (*compare)(const void *, const void *),
                      const char *folder);
void sorter_destroy(Sorter *sorter);

bool sorter_add(Sorter *sorter, const void *item, Error *error);

/* Gives each item to `take`, in order, until that fails. It can be called once. */
typedef bool SortedItemTaker(const void *item, void *context, Error *error);
bool sorter_drain(Sorter *sorter, SortedItemTaker *take, void *context, Error *error);
