/* Input files that the trigger wrote are held to their records, so that one which is only half
 * there is not taken for whole. */
#pragma once

#include "host/io/file_list.h"
#include "main/record/record.h"

/* Reads a file's record, if it has one. Fails if that is damaged, or if it shows that events are
 * missing; the message starts with the file's name. Call stored_record_free() in any case. */
bool read_input_record(StoredRecord *stored, const ListedFile *file, Error *error);

/* Tells `say` of each file for which that fails, and returns their number. */
uint64_t check_input_records(const FileList *files, void (*say)(const char *format, ...));
