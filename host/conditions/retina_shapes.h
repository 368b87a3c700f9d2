#pragma once

#include "device/model/retina_shapes.h"

void list_retina_shapes(RetinaShapes *zeroed);
