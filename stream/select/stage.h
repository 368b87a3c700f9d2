/* A stage is a run of selections in the sequence of which none needs another. However many they
 * are, they take one buffer, one launch and one copy to the host. */
#pragma once

#include "base/buffer.h"
#include "stream/decide/scales.h"
#include "stream/step.h"

/* A selection's tables, as the sequence numbers them; NO_TABLE for a list that it lacks. */
typedef struct {
  int rows, chosen, selected;
  int events, earlier; /* as in SelectionTask */
  int scale_mask;      /* or UNSCALED */
} SelectionLinks;

typedef struct {
  const Sequence *sequence;
  const Node *nodes;
  SelectionLinks *links; /* for each node */
  size_t n_nodes;
  int *reads; /* the tables that they read or run on, each once */
  size_t n_reads;
  Instruction *instructions;    /* on the device; their tables are numbered as in `reads` */
  bool is_extended, has_models; /* whether one of them is, or calls a model */
  ModelWord *models;            /* then the sequence's, on the device */
  uint32_t stack_size;
  Buffer tasks, row_sharers;
  Buffer on_host; /* the event lists */
} Stage;

/* Makes the longest stage that starts at a selection. `scale_masks` is Scales.mask_of_node. */
bool stage_open(Stage *stage, const Sequence *sequence, size_t first_node, const int *scale_masks,
                Backend *backend, Error *error);
void stage_close(Stage *stage, Backend *backend);

/* Fails the step if a selection reads a table at the rows of another that has more or fewer. On a
 * GPU, that can be told only after the wait. */
void stage_check_rows(const Stage *stage, Step *step, const Table *tables);

/* Fills the stage's outputs among `on_device`, and its event lists among `on_host`. Both are
 * numbered as the sequence's tables. The outputs last until the pool is emptied. */
void stage_run(Stage *stage, Step *step, const uint8_t *scale_masks, Table *on_device,
               Table *on_host);
