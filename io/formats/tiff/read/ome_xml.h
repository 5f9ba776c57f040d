// Parses the OME-XML in an OME-TIFF's description, with expat. It keeps only the first image's
// shape and calibration, and the map of where its planes lie. It reads no file and trusts nothing
// in the text. Any thread may call it.
#pragma once

#include "core/axes.h"
#include "core/memory.h"

enum { MOST_XML_DEPTH = 64 };

// The axes that OME has, in the order of its names for them.
enum { OME_X, OME_Y, OME_Z, OME_C, OME_T, OME_AXES };

// A TiffData element: planes that follow each other, in pages of one file that do too.
typedef struct {
    int64_t first_plane, first_page;
    int64_t count;    // Zero stands for all the file's pages.
    const char *file; // Relative to the folder of this file, or NULL for this file itself.
} PlaneRun;

typedef struct {
    // Why the XML describes no image, or empty. The rest is valid only if it is empty.
    Text problem;
    int order[OME_AXES];      // With the slowest axis first, so it ends in y and x.
    int64_t length[OME_AXES]; // That of c counts pages, and not the samples within them.
    Axis axis[OME_AXES];
    int64_t samples, plane_count;
    PlaneRun *runs;
    size_t run_count, run_capacity;
    bool is_set; // Some planes lie in other files.
    int64_t image_count;
} OmeImage;

bool ome_is_xml(const char *text);

// `own_name` is the name of the file that holds the text. It fails only for want of memory. The
// strings live in the arena, but the caller frees `runs`, also after a failure.
bool ome_parse(const char *text, const char *own_name, OmeImage *image, Arena *arena, Error *error);

// Gives the run that holds each plane, where the later run counts, in memory that the caller frees.
// No run's count may be zero any longer. It refuses a map that leaves out a plane.
const PlaneRun **ome_map_planes(const OmeImage *image, const char *path, Error *error);
