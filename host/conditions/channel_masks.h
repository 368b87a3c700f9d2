/* masked_channels.txt, which a folder of blobs may have. Each line is a detector and the ID of one
 * of its channels; a # starts a comment. */
#pragma once

#include "device/model/channel_masks.h"

#define MASKS_FILE "masked_channels.txt"

/* As the file spells it. */
const char *masked_detector_name(MaskedDetector detector);
