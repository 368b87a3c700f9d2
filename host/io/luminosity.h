/* HltLumiSummary: counters packed into bit fields, in LHCb's default layouts. */
#pragma once

#include "device/model/luminosity.h"
#include "host/io/banks.h"

#include <jansson.h>

typedef enum { LUMINOSITY_SHORT, LUMINOSITY_LONG, LUMINOSITY_FORMS } LuminosityForm;

typedef struct LuminosityLayout LuminosityLayout;

LuminosityLayout *luminosity_layout_create(void);
void luminosity_layout_destroy(LuminosityLayout *layout);

/* LHCb's table of each form, under its encoding key in hexadecimal. */
json_t *luminosity_tables(const LuminosityLayout *layout);

/* Adds the bank: the long form in one orbit of 30, else the short one. */
void record_add_luminosity(Buffer *out, const LuminosityLayout *layout, const Odin *odin,
                           const float counters[LUMI_COUNTERS]);

/* The bank's counters by name, null for those not filled. NULL if its key is not of this layout. */
json_t *luminosity_read(const LuminosityLayout *layout, const Bank *bank);
