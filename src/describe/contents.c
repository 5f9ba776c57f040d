#include "src/describe/contents.h"

#include "io/array/reader.h"

#include <string.h>

// A listing has neither axes, nor a missing filter, virtual source or external file. The command's
// table shows the axes of images only, so it need not open the thousands of small datasets in a
// NeXus file.
static bool is_worth_opening(const ListedDataset *entry, bool opens_all) {
    return entry->holds_voxels &&
           (opens_all || entry->rank > 1 || entry->stored_bytes < 0 || *entry->filters);
}

static bool open_dataset(ReadContext *reading, FileContents *contents, size_t index,
                         Warnings *warnings, Error *error) {
    OpenedDataset *opened = &contents->opened[index];
    ReadRequest request = {
        .name = {.file = contents->path, .dataset = contents->listing.entry[index].name}};
    Error trouble = {0};
    Reader *reader = reader_open(reading, &request, warnings, &trouble);
    if (!reader) {
        warnings_add(warnings, "%s", trouble.message);
        opened->trouble = arena_printf(&contents->listing.arena, error, "%s", trouble.message);
        return opened->trouble != NULL;
    }
    const DatasetInfo *info = reader_info(reader);
    *opened = (OpenedDataset){.was_opened = true, .shape = info->shape, .axes = info->axes};
    memcpy(opened->chunk, info->chunk, sizeof opened->chunk);
    reader_close(reader);
    return true;
}

bool contents_find(ReadContext *reading, FileContents *contents, bool opens_all, Warnings *warnings,
                   Error *error) {
    Listing *listing = &contents->listing;
    if (!listing_read(reading, contents->path, listing, error))
        return false;
    contents->opened = arena_new(&listing->arena, listing->count, sizeof *contents->opened, error);
    bool ok = contents->opened != NULL;
    for (size_t i = 0; ok && i < listing->count; i++)
        ok = !is_worth_opening(&listing->entry[i], opens_all) ||
             open_dataset(reading, contents, i, warnings, error);
    return ok;
}
