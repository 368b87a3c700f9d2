/* A table for toy algorithms, whose events need no banks: ODIN says what each is to hold. */
#pragma once

#include "device/portable/table.h"

#define NUMBERS(COLUMN, ARRAY) COLUMN(int32_t, value)
TABLE(Numbers, NUMBERS, 1)
