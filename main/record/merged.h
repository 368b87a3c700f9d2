/* The side files of a merged file, made from those of its inputs. Every configuration is kept once,
 * and every batch is counted once. */
#pragma once

#include "base/outputs.h"
#include "host/io/file_list.h"
#include "main/record/copies.h"

typedef struct MergedRecord MergedRecord;

/* Adds the side files of `output` to the set, unless it is a pipe or a device. */
MergedRecord *merged_record_open(Outputs *outputs, const char *output, const char *scratch_folder,
                                 Error *error);

/* Takes NULL. */
void merged_record_free(MergedRecord *merged);

bool merged_record_add(MergedRecord *merged, const ListedFile *input, const StoredRecord *stored,
                       bool is_damaged, Error *error);

/* Once all inputs are added: chooses the copy of each batch that counts. The result lasts as long
 * as `merged`, and is NULL on failure. */
const Copies *merged_record_choose(MergedRecord *merged, Error *error);

/* For when it is not known which copy of a batch a record comes from. */
void merged_record_doubt_adjustments(MergedRecord *merged);

/* For each record that is kept although no chosen copy kept it. */
void merged_record_add_uncounted(MergedRecord *merged);

/* Writes the side files. The record lasts as long as `merged`. */
const RunRecord *merged_record_finish(MergedRecord *merged, const Contents *contents, Error *error);
