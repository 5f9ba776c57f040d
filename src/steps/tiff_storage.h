// Settles the strips and the predictor of a TIFF output. storage_choose() calls this.
#pragma once

#include "core/dataset.h"
#include "core/tiff_page.h"
#include "core/warnings.h"
#include "src/job/tree.h"

// `storage` has its compression and level. It refuses a page that TIFF cannot hold.
bool tiff_storage_choose(const Value *output, PageShape page, DType type, Storage *storage,
                         Warnings *warnings, Error *error);
