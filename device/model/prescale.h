/* The name under which plug-ins may include the prescales. */
#pragma once

#include "device/portable/prescale.h"
