/* One launch that makes any number of selections. */
#pragma once

#include "device/portable/launch.h"
#include "stream/select/instruction.h"
#include "stream/select/model_steps.h"

typedef struct {
  uint32_t first_instruction, end_instruction;
  uint32_t end_of_ranges; /* the instructions before it only cut on a float of the row itself */
  uint32_t table;         /* whose rows it judges */
  /* It does so in the events that are in all of these lists; NULL stands for every event. */
  const uint8_t *events;
  const uint8_t *scaled;  /* those that the scales of its lines keep */
  const uint8_t *earlier; /* those of a selection that its rows must be in */
  uint8_t *chosen;        /* zeroed, for each row */
} SelectionTask;

typedef struct {
  Launch launch;
  const Instruction *instructions;
  const ModelWord *models;
  const Table *tables;
  const SelectionTask *tasks;
  uint32_t n_tasks;
  uint32_t stack_size; /* the values that a thread may hold at once */
  uint32_t *offsets;   /* for each task, those of its Selection */
  uint8_t *passed;     /* zeroed: for each task, its EventList */
} SelectArgs;

typedef struct Step Step;
void launch_selections(Step *step, SelectArgs *args, bool extended);
