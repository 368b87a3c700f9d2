/* What is inside a stream, and one attempt to take a slice through the sequence. Only stream/
 * includes this. */
#pragma once

#include "stream/bins.h"
#include "stream/decide.h"
#include "stream/gather/gather.h"
#include "stream/plan.h"
#include "stream/select/stage.h"
#include "stream/stream.h"
#include "stream/upload.h"

struct Stream {
  const Sequence *sequence;
  const Shape *shapes;
  bool every_event;
  Plan plan;
  Scales scales;

  Backend *backend;
  Specialised *specialised; /* NULL to run the built kernels */
  Error not_specialised;
  Pool pool, reserve;
  DeviceState *state; /* followed by the forecast's totals, and by `event_numbers` */
  uint32_t *event_numbers;
  const ConditionSet *conditions; /* those on the device */
  uint64_t conditions_serial;
  Arguments arguments;
  Bins bins;
  Forecast forecast;
  Stage *stages;
  size_t n_stages;
  Uploader uploader;

  /* Of the present slice. */
  RawBanks raw[RAW_KINDS];
  uint8_t *scale_masks; /* those of the nodes, on the device */
  Table *on_device, *on_host;
  Buffer *host_copies;
  uint32_t *flags;
  BankFaults *faults;
  SliceDecisions decisions;
  Gathered gathered;
};

/* Uploads the events, runs every node, decides, and fetches the accepted candidates. */
StepStatus attempt_slice(Stream *stream, Pool *pool, const Events *events, bool use_forecast,
                         StreamCounts *counts, Error *error);

/* For a lone event that is too large even for the reserve: it gets a flag, and no rows. */
void give_up_event(Stream *stream, const Events *event);

/* After either. `first` is only passed on. */
Results slice_results(const Stream *stream, const Events *events, uint32_t first);
