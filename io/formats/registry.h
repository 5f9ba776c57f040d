// The formats that volproc has. Code outside io/formats reaches a format only through this file,
// and hands what it finds here down to readers and writers. It is for the main thread.
#pragma once

#include "core/error.h"
#include "core/output_format.h"
#include "io/array/format.h"
#include "io/formats/hdf5/library.h"
#include "io/formats/tiff/handlers.h"

extern const Format format_hdf5;

// Bare voxels in C order. Raw outputs and scratch files have the first, which reads only what we
// wrote. The second reads a user's file by the layout that its ReadRequest states.
extern const Format format_raw, format_raw_input;

extern const Format format_mrc, format_table;

// As an input, this stands for OME-Zarr too.
extern const Format format_zarr;

// As an input, this stands for OME-TIFF and for folders of slices too.
extern const Format format_tiff;

// These are only written, since format_zarr and format_tiff read them.
extern const Format format_ome_zarr, format_ome_tiff, format_tiff_slices;

// Prepares the libraries behind the formats, in a process that is volproc's own. Call it before
// MPI_Init, or MPI_Finalize would shut HDF5 down. Calling it again does no harm.
bool formats_start(Error *error);

// How the program that volproc runs in has those libraries report their errors.
typedef struct {
    Hdf5Handler hdf5;
    LibtiffHandlers libtiff;
} HostHandlers;

// In place of formats_start(), for a program that may use the same libraries itself. Files may be
// read and written until the handlers are given back, which must be done after a failure too.
bool formats_borrow(HostHandlers *handlers, Error *error);
void formats_give_back(const HostHandlers *handlers);

// The format of an input. It is the FormatFinder for read_context_new().
const Format *format_of_input(const char *path, Error *error);

// The code that writes the format that a job asks for.
const Format *format_of_output(OutputFormat format);
