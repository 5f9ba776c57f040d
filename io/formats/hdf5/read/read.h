// The reading half of the HDF5 format. Readers call it through the table, on the main thread.
#pragma once

#include "io/array/format_reading.h"

extern const FormatReading hdf5_reading;
