/* One launch that makes any number of selections. */
#pragma once

#include "device/portable/launch.h"
#include "stream/select/instruction.h"

typedef struct {
  uint32_t first_instruction, end_instruction;
  uint32_t table;        /* whose rows it judges */
  const uint8_t *events; /* for each event, whether to; NULL for all */
  uint8_t *chosen;       /* zeroed, for each row */
} SelectionTask;

typedef struct {
  Launch launch;
  const Instruction *instructions;
  const Table *tables;
  const SelectionTask *tasks;
  uint32_t n_tasks;
  uint32_t *offsets; /* for each task, those of its Selection */
  uint8_t *passed;   /* zeroed: for each task, its EventList */
} SelectArgs;

typedef struct Step Step;
void launch_selections(Step *step, SelectArgs *args);
