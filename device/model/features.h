/* A network's inputs, listed once as the columns of a table so that training can dump them. With
 * such a list, `INPUTS(COLUMN, ARRAY)`:
 *
 *     typedef struct { INPUTS(FEATURE_MEMBER, ) } Inputs;
 *     INPUTS(STORE_FEATURE, )                         needs `in`, `features`, `t` and `valid`
 *     const vfloat inputs[] = {INPUTS(LIST_FEATURE, )};   needs `in` */
#pragma once

#include "device/model/network.h"

#define FEATURE_MEMBER(type, name) vfloat name;
#define STORE_FEATURE(type, name) vstore(features.name + t, in.name, valid);
#define LIST_FEATURE(type, name) in.name,

HOT void vstore_mask(uint8_t *to, vmask value, vmask valid) {
  vstore_u8(to, viselect(value, visplat(1), visplat(0)), valid);
}
