// Works out the array that one TIFF file holds, which is what tifffile calls its first series: the
// shape, the axes, and the pages in C order. The description says how pages form the array, in
// tifffile's, OME's or ImageJ's way. A file with none of these is a plain stack of its pages.
//
// It reads only the one file, and any thread may call it.
#pragma once

#include "core/warnings.h"
#include "io/formats/tiff/read/calibration.h"

typedef struct {
    // The caller sets these two, and zeroes the rest.
    TiffInput input;
    bool is_member; // It is one file of a stack or a join, so it may not bring in other files.

    TiffAxes layout;
    bool has_more_images;
    Text ignored;        // Says which description was ignored and why, or is empty.
    TiffDirectory first; // The file's first directory, which has the description.
    TiffPage page;       // A page of the series. The others must agree with it.
    int64_t page_count;
    // The pages lie in one of three ways. They may follow each other from `page.contiguous_at`,
    // perhaps with no directories of their own. They may lie in a set of files, by the map in
    // `ome`. Otherwise `directories` starts with those of the pages.
    bool is_contiguous, is_set;
    OmeImage ome;
    DirectoryList directories;
    Arena arena;
} TiffSeries;

// Free the series whether this succeeds or not.
bool series_read(TiffSeries *series, Error *error);
// The same, but it opens the file for the time of the call, and sets `input` itself.
bool series_read_file(TiffSeries *series, const InputFile *file, Error *error);
void series_free(TiffSeries *series);

// Warns of what the series leaves out. This one is for the main thread.
void series_warn(const TiffSeries *series, Warnings *warnings);

// Refuses a page unless it agrees with `model`, which is one of the file at `model_path`.
bool series_check_page(const TiffPage *page, const char *path, int64_t number,
                       const TiffPage *model, const char *model_path, Error *error);

// Checks a run of an OME map against the pages of its file, and gives it a count if it has none.
bool series_fit_run(PlaneRun *run, int64_t page_count, const char *path, Error *error);
