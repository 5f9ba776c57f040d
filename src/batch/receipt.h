// Receipts let the same command continue a stopped batch, with or without --overwrite.
//
// Before a batch makes an output it leaves NAME.partial.batch, which names the work: a fingerprint
// of the job and its inputs. When the output or its preview is finished, the batch adds a line that
// describes that very file. A batch that runs to its end removes its receipts.
// docs/developers/partial-outputs.md gives the format.
//
// The rank that leads an output calls these on its main thread. None is collective.
#pragma once

#include "core/error.h"

#include <stdint.h>

typedef enum { RECEIPT_OUTPUT, RECEIPT_PREVIEW } ReceiptPart;

// What the first line of a receipt says. All is false and zero where there is no receipt.
typedef struct {
    bool exists;
    bool name_was_free;   // No file had the output's name when the work began.
    uint64_t fingerprint; // From identity_fingerprint().
} Receipt;

Receipt receipt_read(const char *output);

// Leaves a receipt for this work. One that an earlier run left for the same work is kept.
bool receipt_begin(const char *output, uint64_t fingerprint, Error *error);

// Records that `file`, as it is at this moment, is the finished output or its preview.
bool receipt_add(const char *output, ReceiptPart part, const char *file, Error *error);

// Whether `file` is still the one that was recorded. The caller must compare the fingerprint too.
bool receipt_lists(const char *output, ReceiptPart part, const char *file);

bool receipt_remove(const char *output, Error *error);
