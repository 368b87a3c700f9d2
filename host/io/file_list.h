/* The files that the input names stand for, once lists are expanded. */
#pragma once

#include "base/buffer.h"

#include <sys/stat.h>

typedef struct {
  char *path; /* "-" is standard input */
  bool exists;
  struct stat status; /* when the list was made */
} ListedFile;

typedef struct {
  ListedFile *files;
  size_t count;
} FileList;

/* Drops "mdf:", "file:" and "file://" from the start of a name. */
const char *without_scheme(const char *name);

/* The same for a single input that is opened by its path, where "-" needs one too. */
const char *path_of_input(const char *name);

/* Fails if a list is unreadable or empty, or if none of the files can be read. */
bool file_list_expand(FileList *list, const char *const *names, size_t n_names, Error *error);
void file_list_free(FileList *list);

/* The bytes in all files together; negative if one is a pipe. */
int64_t file_list_size(const FileList *list);

/* Standard input, a pipe or a device: it can be read only once, and its size is not known. */
bool listed_file_is_stream(const ListedFile *file);

/* 0 unless it is a regular file. */
uint64_t listed_file_size(const ListedFile *file);

/* Returns a descriptor for the caller to close, or -1. */
int listed_file_open(const ListedFile *file, Error *error);
const char *listed_file_name(const ListedFile *file);
