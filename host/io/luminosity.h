/* HltLumiSummary: counters packed into bit fields, in LHCb's default layouts. */
#pragma once

#include "device/model/luminosity.h"
#include "host/io/banks.h"

#include <jansson.h>

typedef enum { LUMINOSITY_SHORT, LUMINOSITY_LONG, LUMINOSITY_FORMS } LuminosityForm;

typedef struct LuminosityLayout LuminosityLayout;

/* A form's encoding key is a hash of its table, until it is given another. */
LuminosityLayout *luminosity_layout_create(void);
void luminosity_layout_destroy(LuminosityLayout *layout);
void luminosity_set_key(LuminosityLayout *layout, LuminosityForm form, uint32_t key);

/* LHCb's table of each form, under its encoding key in hexadecimal. */
json_t *luminosity_tables(const LuminosityLayout *layout);

/* Adds the bank: the long form in one orbit of 30, else the short one. */
void record_add_luminosity(Buffer *out, const LuminosityLayout *layout, const Odin *odin,
                           const float counters[LUMI_COUNTERS]);

/* The bank's counters by name, null for those not filled. NULL unless it has one of these forms:
 * by its key, or by its size alone if the caller knows that key to be `ours`. */
json_t *luminosity_read(const LuminosityLayout *layout, const Bank *bank, bool ours);
