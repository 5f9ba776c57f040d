#include "src/steps/tiff_storage.h"

#include "src/job/limits.h"

#include <inttypes.h>
#include <math.h>

// Strips of this size compress about as well as whole pages, and are enough to keep all cores busy.
enum { STRIP_BYTES = 512 << 10 };

// A chunk is always stored whole, but a page's last strip must end with the page. So this is the
// divisor of the height that comes nearest to STRIP_BYTES, as a ratio.
static int64_t choose_strip_rows(int64_t height, int64_t row_bytes) {
    double ideal = (double)STRIP_BYTES / (double)row_bytes;
    int64_t best = 1;
    for (int64_t small = 1; small * small <= height; small++)
        for (int i = 0; i < 2 && height % small == 0; i++) {
            int64_t rows = i == 0 ? small : height / small;
            if (rows <= MAX_CHUNK_BYTES / row_bytes &&
                fabs(log((double)rows / ideal)) < fabs(log((double)best / ideal)))
                best = rows;
        }
    return best;
}

// The predictor stands in for the shuffle that TIFF lacks. ImageJ opens gzip, but ignores a
// predictor there and shows wrong values, so only zstd gets one.
static bool choose_predictor(const Value *output, bool is_possible, Warnings *warnings) {
    if (!is_possible && table_integer(output, "shuffle", false))
        warnings_add(warnings,
                     "in a TIFF, output.shuffle has an effect only on grey integers with zstd");
    return is_possible && table_integer(output, "shuffle", true);
}

bool tiff_storage_choose(const Value *output, PageShape page, DType type, Storage *storage,
                         Warnings *warnings, Error *error) {
    int64_t row_bytes = page.width * page.samples * dtype_size(type);
    if (row_bytes > MAX_CHUNK_BYTES || page.height > INT32_MAX)
        return value_refuse(table_find(output, "file"), error,
                            "pages of %" PRId64 " x %" PRId64
                            " are too large for TIFF; use HDF5 or Zarr",
                            page.height, page.width);
    if (storage->compression == COMPRESSION_NONE)
        return true;
    storage->chunk[LAST_AXIS] = page.samples; // Without samples, the next line replaces this.
    storage->chunk[page.y_axis + 1] = page.width;
    storage->chunk[page.y_axis] = choose_strip_rows(page.height, row_bytes);
    storage->shuffle = false;
    bool can_predict =
        storage->compression == COMPRESSION_ZSTD && !dtype_is_float(type) && page.samples == 1;
    storage->predictor = choose_predictor(output, can_predict, warnings);
    return true;
}
