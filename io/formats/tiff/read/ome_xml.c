#include "io/formats/tiff/read/ome_xml.h"

#include "io/formats/tiff/read/directory.h"

#include <ctype.h>
#include <expat.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char LETTERS[] = "XYZCT";

// The depths of the elements that matter: OME > Image > Pixels > TiffData > UUID.
enum { DEPTH_ROOT = 1, DEPTH_IMAGE, DEPTH_PIXELS, DEPTH_DATA, DEPTH_UUID };

typedef struct {
    XML_Parser parser;
    OmeImage *image;
    Arena *arena;
    Error *error;
    const char *own_name;
    int depth;
    bool is_in_pixels, is_in_data, is_in_uuid, has_channel;
    Text own_uuid, uuid;
    const char *file_name; // Of the UUID element that is open.
} OmeParser;

bool ome_is_xml(const char *text) {
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return length >= 4 && strncmp(text + length - 4, "OME>", 4) == 0;
}

static void give_up(OmeParser *state, const char *problem, const char *detail) {
    Text *text = &state->image->problem;
    if (!text->text[0])
        (void)snprintf(text->text, sizeof text->text, "%s%.100s", problem, detail);
    (void)XML_StopParser(state->parser, XML_FALSE);
}

// The value of the attribute whose name is `start`, the letter of any axis, and `end`; or NULL.
static const char *attribute(const char **attributes, const char *start, int axis,
                             const char *end) {
    Text name;
    (void)snprintf(name.text, sizeof name.text, "%s%.*s%s", start, axis >= 0,
                   LETTERS + max_i64(0, axis), end);
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name.text) == 0)
            return attributes[1];
    return NULL;
}

static const char *plain_attribute(const char **attributes, const char *name) {
    return attribute(attributes, name, -1, "");
}

// It is -1 unless the text is a whole number from 0 to 2³¹ − 1.
static int64_t parse_count(const char *text, int64_t absent) {
    if (!text)
        return absent;
    char *end;
    int64_t count = strtoll(text, &end, 10);
    return end != text && !*end && count >= 0 && count <= INT32_MAX ? count : -1;
}

static void take_size(Axis *axis, const char *size, const char *unit, Unit usual) {
    if (size)
        axis_set_size(axis, strtod(size, NULL), unit ? unit_parse(unit) : usual);
}

static void start_pixels(OmeParser *state, const char **attributes) {
    OmeImage *image = state->image;
    const char *order = plain_attribute(attributes, "DimensionOrder");
    if (!order || strlen(order) != OME_AXES || strncmp(order, "XY", 2) != 0) {
        give_up(state, "its DimensionOrder is invalid", "");
        return;
    }
    for (int axis = 0; axis < OME_AXES; axis++) {
        const char *place = strchr(order, LETTERS[axis]);
        image->length[axis] = parse_count(attribute(attributes, "Size", axis, ""), -1);
        if (!place || image->length[axis] < 1) {
            give_up(state, "its sizes or their order are invalid", "");
            return;
        }
        image->order[OME_AXES - 1 - (place - order)] = axis;
        image->axis[axis] = axis_named((char[]){(char)tolower(LETTERS[axis]), 0});
        if (axis <= OME_Z)
            take_size(&image->axis[axis], attribute(attributes, "PhysicalSize", axis, ""),
                      attribute(attributes, "PhysicalSize", axis, "Unit"), UNIT_MICROMETER);
    }
    take_size(&image->axis[OME_T], plain_attribute(attributes, "TimeIncrement"),
              plain_attribute(attributes, "TimeIncrementUnit"), UNIT_SECOND);
    state->is_in_pixels = true;
}

// SizeC counts the samples of an RGB page, which the first channel tells.
static void start_channel(OmeParser *state, const char **attributes) {
    OmeImage *image = state->image;
    int64_t samples = parse_count(plain_attribute(attributes, "SamplesPerPixel"), 1);
    if (state->has_channel ? samples != image->samples
                           : samples < 1 || image->length[OME_C] % samples != 0) {
        give_up(state, "its SamplesPerPixel differ, or do not divide SizeC", "");
    } else if (!state->has_channel) {
        state->has_channel = true;
        image->samples = samples;
        image->length[OME_C] /= samples;
    }
}

// The position of the first plane is the origin, unless its unit cannot be put in the axis's own.
static void start_plane(OmeParser *state, const char **attributes) {
    for (int axis = OME_Z; axis < OME_AXES; axis++)
        if (parse_count(attribute(attributes, "The", axis, ""), 0) != 0)
            return;
    for (int axis = OME_X; axis <= OME_Z; axis++) {
        Axis *known = &state->image->axis[axis];
        const char *position = attribute(attributes, "Position", axis, "");
        Unit unit = unit_parse(attribute(attributes, "Position", axis, "Unit"));
        if (position && known->size == 0)
            known->unit = unit;
        if (position)
            axis_set_origin(known, unit_convert(strtod(position, NULL), unit, known->unit));
    }
}

static double count_planes(const OmeImage *image) {
    return (double)image->length[OME_Z] * (double)image->length[OME_C] *
           (double)image->length[OME_T];
}

// An element whose first plane lies outside the image is passed over, since ImageJ leaves such ones
// behind when it crops.
static void start_data(OmeParser *state, const char **attributes) {
    OmeImage *image = state->image;
    const char *page = plain_attribute(attributes, "IFD");
    int64_t older_count = parse_count(plain_attribute(attributes, "NumPlanes"), page != NULL);
    PlaneRun run = {.first_page = parse_count(page, 0),
                    .count = parse_count(plain_attribute(attributes, "PlaneCount"), older_count)};
    state->has_channel = true; // From here on, the number of channels must not change.
    if (run.first_page < 0 || run.count < 0 || count_planes(image) > MOST_TIFF_PAGES) {
        give_up(state, "a TiffData is invalid, or there are too many planes", "");
        return;
    }
    for (int i = 0; i < OME_AXES - 2; i++) {
        int axis = image->order[i];
        int64_t first = parse_count(attribute(attributes, "First", axis, ""), 0);
        if (first < 0 || first >= image->length[axis])
            return;
        run.first_plane = run.first_plane * image->length[axis] + first;
    }
    PlaneRun *runs =
        memory_grow(image->runs, image->run_count, &image->run_capacity, sizeof run, state->error);
    if (!runs) {
        give_up(state, "out of memory", "");
        return;
    }
    image->runs = runs;
    runs[image->run_count++] = run;
    state->is_in_data = true;
}

static void start_uuid(OmeParser *state, const char **attributes) {
    const char *name = plain_attribute(attributes, "FileName");
    state->file_name = name ? arena_printf(state->arena, state->error, "%s", name) : NULL;
    state->uuid = (Text){""};
    state->is_in_uuid = true;
}

// A file that has been renamed still knows itself by its UUID.
static void end_uuid(OmeParser *state) {
    const char *name = state->file_name;
    if (name && strcmp(name, state->own_name) != 0 &&
        (!state->uuid.text[0] || strcmp(state->uuid.text, state->own_uuid.text) != 0)) {
        state->image->runs[state->image->run_count - 1].file = name;
        state->image->is_set = true;
    }
}

static void start_in_pixels(OmeParser *state, const char *name, const char **attributes) {
    if (strcmp(name, "Channel") == 0)
        start_channel(state, attributes);
    else if (strcmp(name, "TiffData") == 0)
        start_data(state, attributes);
    else if (strcmp(name, "Plane") == 0)
        start_plane(state, attributes);
}

static void start_element(void *context, const char *full_name, const char **attributes) {
    OmeParser *state = context;
    const char *colon = strrchr(full_name, ':'), *name = colon ? colon + 1 : full_name;
    int depth = ++state->depth;
    if (depth > MOST_XML_DEPTH) {
        give_up(state, "it is nested too deeply", "");
    } else if (depth == DEPTH_ROOT) {
        const char *uuid = plain_attribute(attributes, "UUID");
        (void)snprintf(state->own_uuid.text, sizeof(Text), "%s", uuid ? uuid : "");
    } else if (depth == DEPTH_IMAGE && strcmp(name, "BinaryOnly") == 0) {
        const char *file = plain_attribute(attributes, "MetadataFile");
        give_up(state, "the file is part of a set that is described in ", file ? file : "another");
    } else if (depth == DEPTH_PIXELS && strcmp(name, "Pixels") == 0) {
        if (state->image->image_count++ == 0)
            start_pixels(state, attributes);
    } else if (depth == DEPTH_DATA && state->is_in_pixels) {
        start_in_pixels(state, name, attributes);
    } else if (depth == DEPTH_UUID && state->is_in_data && strcmp(name, "UUID") == 0) {
        start_uuid(state, attributes);
    }
}

static void end_element(void *context, const char *name) {
    (void)name;
    OmeParser *state = context;
    if (state->depth == DEPTH_UUID && state->is_in_uuid)
        end_uuid(state);
    state->depth--;
    state->is_in_uuid &= state->depth >= DEPTH_UUID;
    state->is_in_data &= state->depth >= DEPTH_DATA;
    state->is_in_pixels &= state->depth >= DEPTH_PIXELS;
}

static void take_characters(void *context, const char *characters, int count) {
    OmeParser *state = context;
    size_t used = strlen(state->uuid.text);
    for (int i = 0; state->is_in_uuid && i < count && used + 1 < sizeof(Text); i++)
        if (!isspace((unsigned char)characters[i]))
            state->uuid.text[used++] = characters[i];
    state->uuid.text[used] = 0;
}

// Only a document type can declare entities, which could expand without bound.
static void refuse_doctype(void *context, const char *name, const char *system, const char *public,
                           int has_subset) {
    (void)name, (void)system, (void)public, (void)has_subset;
    give_up(context, "it has a DOCTYPE", "");
}

bool ome_parse(const char *text, const char *own_name, OmeImage *image, Arena *arena,
               Error *error) {
    *image = (OmeImage){.samples = 1};
    OmeParser state = {XML_ParserCreate(NULL), image, arena, error, .own_name = own_name};
    if (!state.parser)
        return error_fail(error, "out of host memory");
    XML_SetUserData(state.parser, &state);
    XML_SetElementHandler(state.parser, start_element, end_element);
    XML_SetCharacterDataHandler(state.parser, take_characters);
    XML_SetStartDoctypeDeclHandler(state.parser, refuse_doctype);
    if (XML_Parse(state.parser, text, (int)strlen(text), XML_TRUE) != XML_STATUS_OK) {
        enum XML_Error code = XML_GetErrorCode(state.parser);
        if (code == XML_ERROR_NO_MEMORY)
            error_set(error, STATUS_FAILED, "out of host memory");
        give_up(&state, "it is not well formed: ", XML_ErrorString(code));
    }
    if (image->run_count == 0)
        give_up(&state, "it maps no planes", "");
    else
        image->plane_count = (int64_t)count_planes(image);
    XML_ParserFree(state.parser);
    return error->status == STATUS_DONE;
}

const PlaneRun **ome_map_planes(const OmeImage *image, const char *path, Error *error) {
    const PlaneRun **map = memory_new((size_t)image->plane_count, sizeof(PlaneRun *), error);
    if (!map)
        return NULL;
    for (const PlaneRun *run = image->runs; run < image->runs + image->run_count; run++)
        for (int64_t i = run->first_plane;
             i < min_i64(image->plane_count, run->first_plane + run->count); i++)
            map[i] = run;
    for (int64_t i = 0; i < image->plane_count; i++) {
        if (map[i])
            continue;
        error_set(error, STATUS_REFUSED,
                  "the OME-XML in '%s' describes %" PRId64
                  " planes, but no page holds plane %" PRId64
                  "; if the acquisition was cut short, correct its sizes with tiffcomment",
                  path, image->plane_count, i);
        free((void *)map);
        return NULL;
    }
    return map;
}
