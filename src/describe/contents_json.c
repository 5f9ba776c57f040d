// A file's contents as JSON, for `volproc info --json`. What is not known is null.
#include "src/describe/contents.h"
#include "src/report/json_parts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static json_t *text_or_null(const char *text) {
    return text && *text ? text_json(text) : json_null();
}

static json_t *count_or_null(int64_t count, bool is_known) {
    return is_known ? json_integer(count) : json_null();
}

// The lengths in a listing's text, such as "4 x 32 x 64". A listing also has the shapes of datasets
// that no reader opens, such as those of strings or of more than six axes.
static json_t *lengths_json(const char *text) {
    if (!text || (!isdigit((unsigned char)*text) && strcmp(text, "scalar") != 0))
        return json_null();
    json_t *list = json_array();
    for (char *end; isdigit((unsigned char)*text); text = end + strspn(end, " x"))
        list = array_with(list, json_integer(strtoll(text, &end, 10)));
    return list;
}

// The names in a listing's text, such as "shuffle, gzip".
static json_t *codecs_json(const char *text) {
    json_t *list = json_array();
    for (size_t length; *text; text += length + strspn(text + length, ", ")) {
        length = strcspn(text, ",");
        Text name;
        snprintf(name.text, sizeof name.text, "%.*s", (int)length, text);
        list = array_with(list, text_json(name.text));
    }
    return list;
}

static json_t *axes_json(const OpenedDataset *opened) {
    if (!opened->was_opened)
        return json_null();
    json_t *list = json_array();
    for (int i = AXES - opened->shape.rank; i < AXES; i++) {
        const Axis *axis = &opened->axes.axis[i];
        list = array_with(
            list, json_pack("{so ss? so so ss?}",                                                 //
                            "name", text_or_null(axis->name), "kind", axis_kind_name(axis->kind), //
                            "size", axis->size > 0 ? json_real(axis->size) : json_null(),         //
                            "origin", axis->has_origin ? json_real(axis->origin) : json_null(),   //
                            "unit", unit_text(axis->unit, SPELLING_NAME)));
    }
    return list;
}

// A listing gives the chunks as they are stored, which may be longer than the dataset.
static json_t *chunks_json(const ListedDataset *entry, const OpenedDataset *opened) {
    static const char label[] = "chunks ";
    if (strncmp(entry->storage, label, strlen(label)) == 0)
        return lengths_json(entry->storage + strlen(label));
    if (!opened->was_opened || !*entry->filters)
        return json_null();
    Shape chunks = shape_make(opened->shape.rank, opened->chunk + AXES - opened->shape.rank);
    return shape_json(&chunks);
}

static json_t *dataset_json(const ListedDataset *entry, const OpenedDataset *opened) {
    bool is_counted = entry->chunk_count > 0;
    return json_pack(
        "{so so so so so so so so so so sI so so so}",                                //
        "name", text_json(entry->name), "shape", lengths_json(entry->shape),          //
        "dtype", text_json(entry->type), "axes", axes_json(opened),                   //
        "storage", text_json(entry->storage), "chunks", chunks_json(entry, opened),   //
        "shards", lengths_json(entry->shards), "codecs", codecs_json(entry->filters), //
        "chunk_count", count_or_null(entry->chunk_count, is_counted),                 //
        "absent_chunks", count_or_null(entry->absent_chunks, is_counted),             //
        "bytes", (json_int_t)entry->bytes,                                            //
        "stored_bytes", count_or_null(entry->stored_bytes, entry->stored_bytes >= 0), //
        "link", text_or_null(entry->link), "error", text_or_null(opened->trouble));
}

static json_t *link_json(const ListedDataset *entry) {
    return json_pack("{so so sb}", "name", text_json(entry->name), "link",
                     text_or_null(entry->link), "broken", entry->is_broken);
}

json_t *contents_json(const FileContents *contents) {
    const Listing *listing = &contents->listing;
    json_t *datasets = json_array(), *links = json_array();
    for (size_t i = 0; i < listing->count; i++) {
        const ListedDataset *entry = &listing->entry[i];
        if (entry->is_dataset)
            datasets = array_with(datasets, dataset_json(entry, &contents->opened[i]));
        else
            links = array_with(links, link_json(entry));
    }
    return json_pack("{so ss so so so}", "file", text_json(contents->path),               //
                     "format", listing->format, "default", text_or_null(listing->chosen), //
                     "datasets", datasets, "links", links);
}
