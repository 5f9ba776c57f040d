// Reads TIFF files, and folders of them. probe.h is the place to start.
#pragma once

#include "io/array/format_reading.h"

extern const FormatReading tiff_reading;
