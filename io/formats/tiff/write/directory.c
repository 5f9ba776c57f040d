#include "io/formats/tiff/write/directory.h"

#include "core/version.h"
#include "io/formats/tiff/job_tag.h"

#include <math.h>
#include <string.h>

// TIFF's numbers for the tags that are written here. A directory lists them in this order.
enum {
    TAG_WIDTH = 256,
    TAG_HEIGHT = 257,
    TAG_BITS_PER_SAMPLE = 258,
    TAG_COMPRESSION = 259,
    TAG_PHOTOMETRIC = 262,
    TAG_DESCRIPTION = 270,
    TAG_STRIP_OFFSETS = 273,
    TAG_SAMPLES_PER_PIXEL = 277,
    TAG_ROWS_PER_STRIP = 278,
    TAG_STRIP_BYTES = 279,
    TAG_X_RESOLUTION = 282,
    TAG_Y_RESOLUTION = 283,
    TAG_PLANAR_CONFIGURATION = 284,
    TAG_RESOLUTION_UNIT = 296,
    TAG_SOFTWARE = 305,
    TAG_PREDICTOR = 317,
    TAG_EXTRA_SAMPLES = 338,
    TAG_SAMPLE_FORMAT = 339
};

typedef enum {
    FIELD_TEXT = 2,
    FIELD_U16 = 3,
    FIELD_U32 = 4,
    FIELD_RATIO = 5,
    FIELD_U64 = 16
} FieldType;

// The convergents of a continued fraction are the best fractions for their size, so a size such as
// 0.65 is stored exactly. Some readers take the two numbers for signed.
PixelDensity density_of_size(double size) {
    double pixels = 0, units = 1, earlier_pixels = 1, earlier_units = 0; // size = units / pixels
    double rest = size;
    while (size > 0 && units / pixels != size) {
        double next_pixels = floor(rest) * pixels + earlier_pixels;
        double next_units = floor(rest) * units + earlier_units;
        if (!(next_pixels <= INT32_MAX && next_units <= INT32_MAX))
            break;
        earlier_pixels = pixels;
        earlier_units = units;
        pixels = next_pixels;
        units = next_units;
        rest = 1 / (rest - floor(rest));
    }
    return (PixelDensity){units > 0 ? (uint32_t)pixels : 0, (uint32_t)units};
}

static void store_number(uint8_t *to, int64_t number, int64_t bytes) {
    uint16_t short_number = (uint16_t)number;
    uint32_t long_number = (uint32_t)number;
    memcpy(to,
           bytes == 2   ? (void *)&short_number
           : bytes == 4 ? (void *)&long_number
                        : (void *)&number,
           (size_t)bytes);
}

// The size of an offset, of a count, and of the room for a value within its entry.
static int64_t word_bytes(bool is_big) {
    return is_big ? 8 : 4;
}

void header_encode(bool is_big, int64_t first_directory, uint8_t header[TIFF_HEADER_BYTES]) {
    enum { CLASSIC_VERSION = 42, BIG_VERSION = 43 };
    memset(header, 0, TIFF_HEADER_BYTES);
    header[0] = header[1] = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 'I' : 'M';
    store_number(header + 2, is_big ? BIG_VERSION : CLASSIC_VERSION, 2);
    if (is_big)
        store_number(header + 4, word_bytes(is_big), 2);
    store_number(header + word_bytes(is_big), first_directory, word_bytes(is_big));
}

// A directory is its number of entries, the entries and the offset of the next directory. Values
// that are too long for their entries follow it.
typedef struct {
    const DirectorySpec *directory;
    uint8_t *entry, *values; // Where the next of each goes. They are NULL while sizes are added up.
    int64_t values_offset;   // In the file.
    int64_t entry_count, value_bytes;
} EntryCursor;

static int64_t count_bytes(bool is_big) {
    return is_big ? 8 : 2;
}

static int64_t entry_bytes(bool is_big) {
    return 4 + 2 * word_bytes(is_big);
}

static int64_t field_bytes(FieldType type) {
    return type == FIELD_TEXT ? 1 : type == FIELD_U16 ? 2 : type == FIELD_U32 ? 4 : 8;
}

// Gives the place for the entry's values, or NULL while sizes are added up.
static uint8_t *add_entry(EntryCursor *cursor, int tag, FieldType type, int64_t count) {
    bool is_big = cursor->directory->is_big;
    int64_t word = word_bytes(is_big), bytes = count * field_bytes(type);
    int64_t earlier_bytes = cursor->value_bytes;
    cursor->entry_count++;
    cursor->value_bytes += bytes > word ? round_up(bytes, 2) : 0;
    uint8_t *entry = cursor->entry;
    if (!entry)
        return NULL;
    cursor->entry += entry_bytes(is_big);
    store_number(entry, tag, 2);
    store_number(entry + 2, type, 2);
    store_number(entry + 4, count, word);
    if (bytes <= word)
        return entry + 4 + word;
    store_number(entry + 4 + word, cursor->values_offset + earlier_bytes, word);
    return cursor->values + earlier_bytes;
}

static void add_number(EntryCursor *cursor, int tag, FieldType type, int64_t number) {
    uint8_t *value = add_entry(cursor, tag, type, 1);
    if (value)
        store_number(value, number, field_bytes(type));
}

// The same number for each of `count` samples.
static void add_for_samples(EntryCursor *cursor, int tag, int64_t count, int64_t number) {
    uint8_t *values = count > 0 ? add_entry(cursor, tag, FIELD_U16, count) : NULL;
    for (int64_t i = 0; values && i < count; i++)
        store_number(values + 2 * i, number, 2);
}

// Only the first directory has texts.
static void add_text(EntryCursor *cursor, int tag, const char *text) {
    if (!text || !cursor->directory->is_first)
        return;
    size_t bytes = strlen(text) + 1;
    uint8_t *value = add_entry(cursor, tag, FIELD_TEXT, (int64_t)bytes);
    if (value)
        memcpy(value, text, bytes);
}

static void add_strips(EntryCursor *cursor, int tag) {
    const DirectorySpec *directory = cursor->directory;
    int64_t count = directory->tags->page.height / directory->tags->strip_rows;
    int64_t word = word_bytes(directory->is_big);
    uint8_t *values = add_entry(cursor, tag, directory->is_big ? FIELD_U64 : FIELD_U32, count);
    for (int64_t i = 0; values && i < count; i++) {
        const ChunkPlace *strip = &directory->strips[i];
        store_number(values + i * word, tag == TAG_STRIP_OFFSETS ? strip->offset : strip->bytes,
                     word);
    }
}

// Baseline TIFF demands a resolution, so an unknown one is stored as 1 pixel for each unit.
static void add_density(EntryCursor *cursor, int tag, PixelDensity density) {
    uint8_t *value = add_entry(cursor, tag, FIELD_RATIO, 1);
    if (!value)
        return;
    store_number(value, density.numerator ? density.numerator : 1, 4);
    store_number(value + 4, density.numerator ? density.denominator : 1, 4);
}

static void add_entries(EntryCursor *cursor) {
    enum { BLACK_IS_ZERO = 1, RGB = 2, INTERLEAVED = 1, UNSPECIFIED = 0, ALPHA = 2 };
    enum { NO_UNIT = 1, CENTIMETER = 3, DIFFERENCES = 2 };
    enum { UNSIGNED = 1, SIGNED = 2, FLOATING = 3 };
    static const int compressions[] = {
        [COMPRESSION_NONE] = 1, [COMPRESSION_GZIP] = 8, [COMPRESSION_ZSTD] = 50000};
    const PageTags *tags = cursor->directory->tags;
    int64_t samples = tags->page.samples;
    bool is_rgb = samples == 3 || samples == 4;
    add_number(cursor, TAG_WIDTH, FIELD_U32, tags->page.width);
    add_number(cursor, TAG_HEIGHT, FIELD_U32, tags->page.height);
    add_for_samples(cursor, TAG_BITS_PER_SAMPLE, samples, INT64_C(8) * dtype_size(tags->type));
    add_number(cursor, TAG_COMPRESSION, FIELD_U16, compressions[tags->compression]);
    add_number(cursor, TAG_PHOTOMETRIC, FIELD_U16, is_rgb ? RGB : BLACK_IS_ZERO);
    add_text(cursor, TAG_DESCRIPTION, tags->description);
    add_strips(cursor, TAG_STRIP_OFFSETS);
    add_number(cursor, TAG_SAMPLES_PER_PIXEL, FIELD_U16, samples);
    add_number(cursor, TAG_ROWS_PER_STRIP, FIELD_U32, tags->strip_rows);
    add_strips(cursor, TAG_STRIP_BYTES);
    add_density(cursor, TAG_X_RESOLUTION, tags->density_x);
    add_density(cursor, TAG_Y_RESOLUTION, tags->density_y);
    add_number(cursor, TAG_PLANAR_CONFIGURATION, FIELD_U16, INTERLEAVED);
    add_number(cursor, TAG_RESOLUTION_UNIT, FIELD_U16,
               tags->is_per_centimeter ? CENTIMETER : NO_UNIT);
    add_text(cursor, TAG_SOFTWARE, "volproc " VOLPROC_VERSION);
    if (tags->predictor)
        add_number(cursor, TAG_PREDICTOR, FIELD_U16, DIFFERENCES);
    add_for_samples(cursor, TAG_EXTRA_SAMPLES, samples - (is_rgb ? 3 : 1),
                    is_rgb ? ALPHA : UNSPECIFIED);
    add_for_samples(cursor, TAG_SAMPLE_FORMAT, samples,
                    dtype_is_float(tags->type)    ? FLOATING
                    : dtype_is_signed(tags->type) ? SIGNED
                                                  : UNSIGNED);
    add_text(cursor, TIFF_TAG_JOB, tags->job_text);
}

static EntryCursor measure_entries(const DirectorySpec *directory) {
    EntryCursor cursor = {.directory = directory};
    add_entries(&cursor);
    return cursor;
}

static int64_t table_bytes(bool is_big, int64_t entry_count) {
    return count_bytes(is_big) + entry_count * entry_bytes(is_big) + word_bytes(is_big);
}

int64_t directory_bytes(const DirectorySpec *directory) {
    EntryCursor sizes = measure_entries(directory);
    return table_bytes(directory->is_big, sizes.entry_count) + sizes.value_bytes;
}

void directory_encode(const DirectorySpec *directory, uint8_t *to) {
    bool is_big = directory->is_big;
    EntryCursor sizes = measure_entries(directory);
    int64_t table = table_bytes(is_big, sizes.entry_count);
    memset(to, 0, (size_t)(table + sizes.value_bytes));
    store_number(to, sizes.entry_count, count_bytes(is_big));
    add_entries(&(EntryCursor){directory, to + count_bytes(is_big), to + table,
                               .values_offset = directory->offset + table});
    store_number(to + table - word_bytes(is_big), directory->next, word_bytes(is_big));
}
