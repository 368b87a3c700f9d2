/* One of N parts of a set of files, for processes that know nothing of each other.
 *
 * The files are laid end to end, and cut into N ranges of equal bytes. A fault belongs to the range
 * that holds its first byte. So does an event, unless it has to stay with the one before it. Both
 * neighbours apply one rule to the same events, and so agree on where the cut is. */
#pragma once

#include "host/io/banks.h"
#include "host/io/file_list.h"
#include "host/io/window.h"

enum { MAX_SHARDS = 1000000 };

typedef struct {
  uint64_t byte;
  uint32_t held; /* events beyond `byte` that stayed with the one before */
  bool passed;
} Cut;

/* Bytes count from the start of the first file. */
typedef struct {
  uint32_t index, count;
  Cut start, end;
  uint64_t file_start, file_size; /* of the file that is being read */
} Shard;

#define WHOLE_INPUT ((Shard){.count = 1, .start = {.passed = true}, .end = {.byte = UINT64_MAX}})

/* Reads "I/N", where I counts from 0. Fails if a file is a pipe, whose size is not known. */
bool shard_open(Shard *shard, const char *text, const FileList *list, Error *error);

/* Moves on to the next file of the list. Returns whether the shard's range has a part of it. */
bool shard_enter_file(Shard *shard, const ListedFile *file);

/* Moves the window towards the start of the shard by headers alone, as far as they are sound. */
void shard_approach(const Shard *shard, Window *window);

/* Each `position` below is in the present file. Events are judged in their order, and each goes
 * through shard_pass() once it is taken or skipped. */
bool shard_has_fault(const Shard *shard, uint64_t position);

/* Whether the verdict on this event depends on its ODIN bank. */
bool shard_needs_odin(const Shard *shard, uint64_t position);

typedef enum { BEFORE_SHARD, IN_SHARD, AFTER_SHARD } ShardSide;
ShardSide shard_side(const Shard *shard, uint64_t position, const Odin *odin);
void shard_pass(Shard *shard, uint64_t position, const Odin *odin);
