/* The banks that LHCb's trigger stages add to an event, and whose each one is. */
#pragma once

#include "host/io/banks.h"

/* Subsystem 31, which keeps a report from being taken for ODIN's bank, and stage 1. */
enum { HLT1_SOURCE = 0xF900 };

/* Whether it is one of HLT1's reports, of whatever year, and not one of a later stage. */
bool is_hlt1_report(const Bank *bank);

/* A report that is too long for one bank has several, which are numbered from 0. */
uint32_t report_piece(const Bank *bank);

/* Removes HLT1's reports from the sound banks between `start` and the end of `out`. */
void drop_hlt1_reports(Buffer *out, size_t start);
