// OME-XML, by the schema of 2016-06: one image, whose planes are the file's pages in order.
#include "io/formats/tiff/write/descriptions.h"

#include "core/json.h"
#include "core/version.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define OME_SCHEMA "http://www.openmicroscopy.org/Schemas/OME/2016-06"

// XML has no way to write bytes that are not UTF-8, most control characters, U+FFFE or U+FFFF.
static bool xml_can_hold(const char *text) {
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return false;
    return text_is_utf8(text) && !strstr(text, "\xef\xbf\xbe") && !strstr(text, "\xef\xbf\xbf");
}

static void print_name(const char *name, FILE *out) {
    if (!xml_can_hold(name))
        return;
    fputs(" Name=\"", out);
    for (; *name; name++)
        if (strchr("&<>\"'", *name))
            fprintf(out, "&#%d;", *name);
        else
            fputc(*name, out);
    fputc('"', out);
}

// OME lists the fastest axis first, and names all five.
static void print_order(const DescribedImage *image, FILE *out) {
    fputs(" DimensionOrder=\"", out);
    for (int axis = image->page.y_axis + 1; axis >= AXES - image->shape.rank; axis--)
        fputc(toupper((unsigned char)image->axes.axis[axis].name[0]), out);
    for (const char *letter = "zct"; *letter; letter++)
        if (axes_find(&image->axes, (char[]){*letter, '\0'}) < 0)
            fputc(toupper(*letter), out);
    fputc('"', out);
}

// A length without a unit would be taken for micrometres.
static void print_length(const char *key, const Axis *axis, double length, FILE *out) {
    int letter = toupper((unsigned char)axis->name[0]);
    fprintf(out, " %s%c=\"%.15g\" %s%cUnit=\"%s\"", key, letter, length, key, letter,
            unit_is_length(axis->unit) ? unit_text(axis->unit, SPELLING_SYMBOL)
                                       : "reference frame");
}

static const char *const SPACE_NAMES[] = {"x", "y", "z"};

// OME counts each sample of a pixel as a channel.
static void print_sizes(const DescribedImage *image, FILE *out) {
    fprintf(out, " SizeC=\"%" PRId64 "\"", image_length(image, "c") * image->page.samples);
    for (const char *letter = "xyzt"; *letter; letter++)
        fprintf(out, " Size%c=\"%" PRId64 "\"", toupper(*letter),
                image_length(image, (char[]){*letter, '\0'}));
    for (int i = 0; i < COUNT_OF(SPACE_NAMES); i++) {
        Axis axis = image_axis(image, SPACE_NAMES[i]);
        if (axis.size > 0)
            print_length("PhysicalSize", &axis, axis.size, out);
    }
    Axis t = image_axis(image, "t");
    if (t.size > 0 && unit_is_time(t.unit))
        fprintf(out, " TimeIncrement=\"%.15g\" TimeIncrementUnit=\"%s\"", t.size,
                unit_text(t.unit, SPELLING_SYMBOL));
}

// The origin is the position of the first plane.
static void print_origin(const DescribedImage *image, FILE *out) {
    bool is_open = false;
    for (int i = 0; i < COUNT_OF(SPACE_NAMES); i++) {
        Axis axis = image_axis(image, SPACE_NAMES[i]);
        if (!axis.has_origin)
            continue;
        if (!is_open)
            fputs("<Plane TheZ=\"0\" TheT=\"0\" TheC=\"0\"", out);
        is_open = true;
        print_length("Position", &axis, axis.origin, out);
    }
    if (is_open)
        fputs("/>", out);
}

static const char *type_name(DType type) {
    return type == DTYPE_F32 ? "float" : type == DTYPE_F64 ? "double" : dtype_name(type);
}

void ome_describe(const DescribedImage *image, FILE *out) {
    int64_t channels = image_length(image, "c");
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"" OME_SCHEMA "\" "
          "xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" "
          "xsi:schemaLocation=\"" OME_SCHEMA " " OME_SCHEMA "/ome.xsd\" "
          "Creator=\"volproc " VOLPROC_VERSION "\"><Image ID=\"Image:0\"",
          out);
    print_name(image->name, out);
    fprintf(out, "><Pixels ID=\"Pixels:0\" Type=\"%s\" BigEndian=\"%s\"", type_name(image->type),
            __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "true" : "false");
    if (image->page.samples > 1)
        fputs(" Interleaved=\"true\"", out);
    print_order(image, out);
    print_sizes(image, out);
    fputc('>', out);
    for (int64_t channel = 0; channel < channels; channel++)
        fprintf(out, "<Channel ID=\"Channel:0:%" PRId64 "\" SamplesPerPixel=\"%" PRId64 "\"/>",
                channel, image->page.samples);
    fprintf(out, "<TiffData IFD=\"0\" PlaneCount=\"%" PRId64 "\"/>", image_page_count(image));
    print_origin(image, out);
    fputs("</Pixels></Image></OME>", out);
}
