// Lets the same command continue a stopped batch, with or without --overwrite.
//
// Before a batch makes an output it leaves NAME.partial.batch, which says which job is making it
// and what stood under the name until then. If a later run of that job finds the receipt and a
// different file under the name, that file is its own finished work. A batch that runs to its end
// removes its receipts.
#pragma once

#include "core/error.h"

#include <stdint.h>

// `work` is a fingerprint of the job and its inputs.
bool receipt_write(const char *output, uint64_t work, Error *error);
bool receipt_shows_finished(const char *output, uint64_t work);
bool receipt_remove(const char *output, Error *error);
