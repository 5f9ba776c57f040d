// The descriptions that a TIFF may have: ImageJ's, tifffile's and OME-XML. Each parser gets every
// input, and what it accepts must be safe to index with.
#include "io/formats/tiff/read/description.h"
#include "io/formats/tiff/read/ome_xml.h"

#include <stdlib.h>
#include <string.h>

static void require(bool holds) {
    if (!holds)
        abort();
}

static void check_short_descriptions(const char *text) {
    ImagejDescription imagej;
    ShapedDescription shaped;
    Error error = {0};
    if (imagej_parse(text, &imagej))
        require(strspn(imagej.order, "tzc") == 3 && imagej.slices >= 0);
    if (shaped_parse(text, &shaped, &error) && shaped.shape.rank <= AXES)
        for (int axis = 0; axis < AXES; axis++)
            require(shaped.shape.length[axis] >= 1 && shaped.axes.axis[axis].size >= 0);
}

static void check_plane_map(OmeImage *image) {
    enum { PAGES = 50 };
    for (PlaneRun *run = image->runs; run < image->runs + image->run_count; run++) {
        require(run->first_plane >= 0 && run->first_plane < image->plane_count);
        run->count = run->count > 0 ? min_i64(run->count, PAGES) : PAGES;
    }
    Error error = {0};
    const PlaneRun **map = ome_map_planes(image, "own.tif", &error);
    for (int64_t i = 0; map && i < image->plane_count; i++)
        require(i >= map[i]->first_plane && i < map[i]->first_plane + map[i]->count);
    free((void *)map);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    require(text != NULL);
    check_short_descriptions(text);
    OmeImage image;
    Arena arena = {0};
    Error error = {0};
    (void)ome_is_xml(text);
    if (ome_parse(text, "own.tif", &image, &arena, &error) && !image.problem.text[0])
        check_plane_map(&image);
    free(image.runs);
    arena_free(&arena);
    free(text);
    return 0;
}
