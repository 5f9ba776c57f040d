#include "io/array/format.h"

const Format format_raw = {.name = "raw"};
