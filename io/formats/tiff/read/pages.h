// Reads an array whose pages lie apart: in one file, in an OME set, or in a stack of slices. Each
// page is one cell of a grid (io/array/read/file_grid.h), so it is the workers that open a page's
// file and read its directory, when they first need it. Pages may differ in how they are stored.
#pragma once

#include "io/array/read/catalog.h"
#include "io/formats/tiff/read/conventions.h"

// To find a page by its number means to read all the directories of its file. So a file with more
// pages than this has them listed once, when the input is opened.
enum { MOST_UNLISTED_PAGES = 8 };

typedef struct {
    const InputFile *file;
    int64_t number;    // Among the file's pages, or in a stack among those of the file's series.
    int64_t directory; // Zero if the page has to be found by its number.
} PageAddress;

// Makes `source` read `pages`, which are in C order and live in the catalog's arena. It must have
// its shape and type. Every page must agree with the `model` series. If `is_stack`, every file must
// hold a series of that shape. This is for the main thread.
bool pages_attach(Catalog *catalog, Source *source, const PageAddress *pages,
                  const TiffSeries *model, bool is_stack, Error *error);

// Refuses a file of a stack unless its series is like that of the first. If its calibration
// differs, the source loses that, as a join does.
bool pages_check_slice(const Catalog *catalog, Source *source, const InputFile *file, Error *error);
