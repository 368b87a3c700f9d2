/* What a calibration found, for a person and as JSON. */
#pragma once

#include "main/calibrate/calibration.h"
#include "main/cli/json.h"

void findings_print(const Calibration *calibration, const char *folder);
json_t *findings_json(const Calibration *calibration);

/* Says on standard error what could not be measured well enough. */
void findings_warn(const Calibration *calibration);
