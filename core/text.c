#include "core/text.h"

#include <stdio.h>

Text size_text(int64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024 && unit < COUNT_OF(units) - 1; unit++)
        amount /= 1024;
    Text size;
    snprintf(size.text, sizeof size.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return size;
}
