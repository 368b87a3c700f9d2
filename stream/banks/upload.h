/* Puts raw events where kernels can read them. */
#pragma once

#include "stream/banks/spans.h"
#include "stream/events.h"
#include "stream/step.h"

typedef struct {
  uint32_t wanted;               /* bits of RawKind */
  uint32_t preferred[RAW_KINDS]; /* as sequence_preferred_banks() */
  Buffer head;
  Spans spans;
} Uploader;

Uploader uploader_create(const Sequence *sequence);
void uploader_free(Uploader *uploader);

/* Sets the step's ODIN and flags, and fills `raw` for the wanted kinds of bank. A CPU reads the
 * banks in place. For a GPU they are packed into one pool buffer for each kind, which starts at its
 * `first`. `on_trial` pins the input even if it may never be used again. */
void upload_events(Uploader *uploader, Step *step, const Events *events, bool on_trial,
                   RawBanks raw[RAW_KINDS]);
