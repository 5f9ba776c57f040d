// The array that one TIFF file holds, which tifffile calls its first series: the shape, the axes,
// and the pages in C order. conventions.h fills one in, and finds its pages with the functions
// here. Any thread may call them.
#pragma once

#include "core/warnings.h"
#include "io/formats/tiff/read/calibration.h"

typedef struct {
    // The caller sets these two, and zeroes the rest.
    TiffInput input;
    bool is_member; // It is one file of a stack or a join, so it may not bring in other files.

    TiffLayout layout;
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

void series_free(TiffSeries *series);

// Warns of what the series leaves out. This one is for the main thread.
void series_warn(const TiffSeries *series, Warnings *warnings);

// Lists the file's directories, as tiff_list_directories() does.
bool series_list_pages(TiffSeries *series, bool is_one_stack, Error *error);

// Lists them in the order of the planes, where the OME map has all of those in this file.
bool series_order_by_map(TiffSeries *series, Error *error);

// How many pages fit end to end from the first one's voxels up to the offset `end`.
int64_t series_room(const TiffSeries *series, int64_t end);

// Whether the file may be a stack in which only the first page has a directory.
bool series_lacks_directories(const TiffSeries *series);

// Takes it for such a stack of `page_count` pages, and refuses it if they are not all there.
bool series_take_bare_pages(TiffSeries *series, Error *error);

// Checks the last of the listed pages. It finds the series contiguous if it has one page, or if
// it `may_be_contiguous` by its convention and the pages lie so.
bool series_check_last_page(TiffSeries *series, bool may_be_contiguous, Error *error);

// Refuses a page unless it agrees with `model`, which is one of the file at `model_path`.
bool series_check_page(const TiffPage *page, const char *path, int64_t number,
                       const TiffPage *model, const char *model_path, Error *error);

// Checks a run of an OME map against the pages of its file, and gives it a count if it has none.
bool series_fit_run(PlaneRun *run, int64_t page_count, const char *path, Error *error);
