#include "src/execute/losses.h"

#include <inttypes.h>

static const char *losses_advice(const Losses *losses, DType type, bool has_missing_value) {
    if (losses->saturated > 0 && (type == DTYPE_U64 || type == DTYPE_I64))
        return "values out of range are stored as the type's limits, and NaN as output.missing or "
               "0; a float output.dtype would keep them";
    if (losses->saturated > 0)
        return "values out of range are stored as the type's limits, and NaN as output.missing or "
               "0; a wider output.dtype or a rescale step would keep them";
    if (has_missing_value)
        return "NaN is stored as output.missing";
    return dtype_is_float(type) ? "they are stored as NaN or infinity"
                                : "NaN is stored as 0, and infinity as the type's limits; set "
                                  "output.missing or a float output.dtype to tell them from data";
}

void losses_warn(const Losses *losses, DType type, const OutputSettings *settings,
                 Warnings *warnings) {
    if (losses->saturated == 0 && losses->non_finite == 0)
        return;
    warnings_add(warnings, "%s: %" PRId64 " saturated and %" PRId64 " non-finite voxels in %s: %s",
                 settings->file, losses->saturated, losses->non_finite, dtype_name(type),
                 losses_advice(losses, type, settings->missing != NULL));
}
