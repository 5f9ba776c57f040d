#include "io/formats/hdf5/read/listing.h"

#include "core/hash.h"
#include "core/names.h"
#include "io/formats/hdf5/opening.h"
#include "io/formats/hdf5/read/description.h"
#include "io/formats/hdf5/value.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Listing *listing;
    // The listing will not be printed, so the texts of shapes, types and storage are not made.
    bool is_only_to_choose;
    Error *error;
} ListingVisit;

bool link_target(hid_t location, const char *name, char *text, size_t size) {
    H5L_info_t link;
    char value[2 * PATH_MAX] = "";
    const char *file = "", *object = value;
    if (H5Lget_info(location, name, &link, H5P_DEFAULT) < 0 || link.type == H5L_TYPE_HARD ||
        link.u.val_size >= sizeof value ||
        H5Lget_val(location, name, value, link.u.val_size, H5P_DEFAULT) < 0)
        return false;
    if (link.type == H5L_TYPE_EXTERNAL &&
        H5Lunpack_elink_val(value, link.u.val_size, NULL, &file, &object) < 0)
        return false;
    return snprintf(text, size, "%s%s%s", file, *file ? ":" : "", object) >= 0;
}

// Such as "1 x 512 x 512", also for more axes than a Shape has.
static Text dims_text(const hsize_t *dims, int rank) {
    Text text = {"scalar"};
    for (size_t i = 0, used = 0; (int)i < rank && used < sizeof text.text; i++)
        used += (size_t)snprintf(text.text + used, sizeof text.text - used, "%s%llu",
                                 i ? " x " : "", (unsigned long long)dims[i]);
    return text;
}

static const char *describe_storage(const Description *about, Arena *arena, Error *error) {
    hsize_t chunk[H5S_MAX_RANK];
    switch (H5Pget_layout(about->properties)) {
    case H5D_COMPACT: return "compact";
    case H5D_VIRTUAL: return "virtual";
    case H5D_CHUNKED: {
        int rank = H5Pget_chunk(about->properties, H5S_MAX_RANK, chunk);
        return arena_printf(arena, error, "chunks %s", dims_text(chunk, rank).text);
    }
    default: return H5Pget_external_count(about->properties) > 0 ? "external" : "contiguous";
    }
}

static const char *describe_filters(const Description *about, Arena *arena, Error *error) {
    const char *text = "";
    for (int i = 0, count = H5Pget_nfilters(about->properties); text && i < count; i++) {
        Hdf5Filter filter;
        Text name = description_filter(about, i, &filter);
        text = arena_printf(arena, error, "%s%s%s", text, i ? ", " : "", name.text);
    }
    return text;
}

static bool identify(hid_t dataset, uint64_t *hash) {
    Identity identity;
    if (!object_identify(dataset, &identity))
        return false;
    *hash = hash_word(identity.file, identity.address);
    return true;
}

// Fills in what the choice of a dataset depends on.
static void classify(const Description *about, ListedDataset *entry) {
    DType type;
    LabelKind label;
    double bytes =
        (double)H5Sget_simple_extent_npoints(about->space) * (double)H5Tget_size(about->type);
    entry->rank = about->rank;
    entry->bytes = bytes >= 0 && bytes < 0x1p63 ? (int64_t)bytes : INT64_MAX;
    entry->holds_voxels =
        hdf5_classify_type(about->type, &type, &label) && about->rank <= AXES && bytes > 0;
    entry->is_auxiliary = strncmp(entry->name, "/#", 2) == 0 ||
                          H5Aexists(about->dataset, "MATLAB_empty") > 0 ||
                          (about->rank == 1 && H5Aexists(about->dataset, "CLASS") > 0);
}

static bool describe(const Description *about, ListedDataset *entry, Arena *arena, Error *error) {
    bool is_null = H5Sget_simple_extent_type(about->space) == H5S_NULL;
    entry->shape = arena_printf(arena, error, "%s",
                                is_null ? "null" : dims_text(about->dims, about->rank).text);
    entry->type = arena_printf(arena, error, "%s", hdf5_type_name(about->type).text);
    entry->storage = describe_storage(about, arena, error);
    entry->filters = describe_filters(about, arena, error);
    bool elsewhere = H5Pget_layout(about->properties) == H5D_VIRTUAL ||
                     H5Pget_external_count(about->properties) > 0;
    entry->stored_bytes = elsewhere ? -1 : (int64_t)H5Dget_storage_size(about->dataset);
    return entry->shape && entry->type && entry->storage && entry->filters;
}

static bool add_entry(Listing *listing, const ListedDataset *entry, Error *error) {
    ListedDataset *entries =
        memory_grow(listing->entry, listing->count, &listing->capacity, sizeof *entries, error);
    if (!entries)
        return false;
    listing->entry = entries;
    entries[listing->count++] = *entry;
    return true;
}

// A volume or an image is likely to be chosen, and then probed. Probing must open it anew if other
// files lie behind it, so that it notes each of them before it is read.
static void offer_for_probing(const Description *about, const ListedDataset *entry) {
    if (entry->rank >= 2 && H5Pget_layout(about->properties) != H5D_VIRTUAL)
        hdf5_offer_dataset(about->dataset, entry->name);
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    const ListingVisit *visit = context;
    Listing *listing = visit->listing;
    Error *error = visit->error;
    ListedDataset entry = {.name = arena_printf(&listing->arena, error, "/%s", name),
                           .is_external = link->type == H5L_TYPE_EXTERNAL};
    char target[PATH_MAX];
    if (link->type != H5L_TYPE_HARD && link_target(root, name, target, sizeof target))
        entry.link = arena_printf(&listing->arena, error, "%s", target);
    if (error->status != STATUS_DONE)
        return -1;
    Description about = {.dataset = H5Oopen(root, name, H5P_DEFAULT)};
    bool is_dataset = about.dataset >= 0 && H5Iget_type(about.dataset) == H5I_DATASET;
    entry.is_dataset =
        is_dataset && description_fill(&about) && identify(about.dataset, &entry.identity);
    entry.is_broken = about.dataset < 0 || is_dataset != entry.is_dataset;
    if (entry.is_dataset)
        classify(&about, &entry);
    if (entry.is_dataset && link->type == H5L_TYPE_HARD)
        offer_for_probing(&about, &entry);
    bool ok = !entry.is_dataset || visit->is_only_to_choose ||
              describe(&about, &entry, &listing->arena, error);
    description_release(&about);
    if (ok && (entry.is_dataset || entry.is_broken || entry.link))
        ok = add_entry(listing, &entry, error);
    return ok ? 0 : -1;
}

static int compare_entries(const void *a, const void *b) {
    return names_compare(((const ListedDataset *)a)->name, ((const ListedDataset *)b)->name);
}

// Volumes and images come before lists and single numbers, even where their type will be refused.
static int64_t prominence(const ListedDataset *entry) {
    return 2 * min_i64(entry->rank, 2) + entry->holds_voxels;
}

// The one most prominent dataset, or NULL if there is a tie. It is also NULL if a link is broken or
// leads to a group of another file, since the volume might be behind that link.
static const char *find_only_candidate(const Listing *listing) {
    const ListedDataset *best = NULL;
    bool tied = false;
    for (size_t i = 0; i < listing->count; i++) {
        const ListedDataset *entry = &listing->entry[i];
        if (entry->is_broken || (entry->is_external && !entry->is_dataset))
            return NULL;
        if (!entry->is_dataset || entry->is_auxiliary)
            continue;
        int64_t lead = best ? prominence(entry) - prominence(best) : 1;
        bool same = best && entry->identity == best->identity;
        tied = lead > 0 ? false : tied || (lead == 0 && !same);
        if (lead > 0 || (same && best->link && !entry->link))
            best = entry;
    }
    return best && !tied ? best->name : NULL;
}

// False unless the attribute is one string.
static bool read_text_attribute(hid_t file, const char *path, const char *name, Text *text,
                                Error *error) {
    Arena arena = {0};
    hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    const char *value = object < 0 ? NULL : attribute_text(object, name, &arena, error);
    snprintf(text->text, sizeof text->text, "%s", value ? value : "");
    hdf5_release(object);
    arena_free(&arena);
    return text->text[0] != '\0';
}

// `default` attributes lead from the root to a group whose `signal` names the data.
static bool find_nexus_default(hid_t file, char *path, Error *error) {
    enum { MOST_HOPS = PATH_MAX / (sizeof(Text) + 1) }; // They may also run in a circle.
    Text next;
    for (size_t used = 0, hops = 0; hops < MOST_HOPS; hops++) {
        const char *group = used ? path : "/";
        bool last = read_text_attribute(file, group, "signal", &next, error);
        if (!last && !read_text_attribute(file, group, "default", &next, error))
            return false;
        bool absolute = next.text[0] == '/';
        used = absolute ? 0 : used;
        used +=
            (size_t)snprintf(path + used, PATH_MAX - used, "%s%s", absolute ? "" : "/", next.text);
        if (last)
            return true;
    }
    return false;
}

static bool read_file(const char *path, bool is_only_to_choose, Listing *listing, Error *error) {
    hid_t file = hdf5_open_to_read(path, error);
    if (file < 0)
        return false;
    char nexus[PATH_MAX];
    bool has_default = find_nexus_default(file, nexus, error);
    if (has_default)
        listing->chosen = arena_printf(&listing->arena, error, "%s", nexus);
    ListingVisit visit = {listing, is_only_to_choose, error};
    bool ok = error->status == STATUS_DONE;
    if (ok && !(has_default && is_only_to_choose) &&
        H5Lvisit(file, H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, &visit) < 0)
        ok = error_refuse(error, "cannot list '%s': %s", path, hdf5_cause().text);
    hdf5_release(file);
    if (listing->count > 1)
        qsort(listing->entry, listing->count, sizeof *listing->entry, compare_entries);
    if (ok && !has_default)
        listing->chosen = find_only_candidate(listing);
    return ok;
}

bool datasets_list(const char *path, Listing *listing, Error *error) {
    return read_file(path, false, listing, error);
}

// Datasets with the most axes are shown first, since a NeXus file has hundreds of single numbers.
static void append_entries(const Listing *listing, Error *error) {
    enum { MOST_SHOWN = 12 };
    size_t shown = 0, used = strlen(error->message), size = sizeof error->message;
    for (int rank = H5S_MAX_RANK; rank >= 0; rank--)
        for (size_t i = 0; i < listing->count && shown < MOST_SHOWN && used < size; i++) {
            const ListedDataset *entry = &listing->entry[i];
            if (entry->rank != rank)
                continue;
            const char *other = entry->is_broken ? "broken" : "linked";
            used += (size_t)snprintf(
                error->message + used, size - used, "%s%s (%s%s%s)", shown++ ? ", " : "; it has ",
                entry->name, entry->is_dataset ? entry->shape : other,
                entry->is_dataset ? ", " : "", entry->is_dataset ? entry->type : "");
        }
    if (used < size && listing->count == 0)
        snprintf(error->message + used, size - used, "; it has no datasets");
    else if (used < size && shown < listing->count)
        snprintf(error->message + used, size - used, " and %zu more, which `volproc info` lists",
                 listing->count - shown);
}

void datasets_suggest(const char *path, Error *error) {
    Listing listing = {0};
    Error ignored = {0};
    if (read_file(path, false, &listing, &ignored))
        append_entries(&listing, error);
    listing_free(&listing);
}

const char *dataset_choose(const char *path, Arena *arena, Error *error) {
    Listing listing = {0};
    const char *name = NULL;
    bool ok = read_file(path, true, &listing, error);
    if (ok && listing.chosen) {
        name = arena_printf(arena, error, "%s", listing.chosen);
    } else if (ok) {
        error_set(error, STATUS_REFUSED,
                  "'%s' has no one obvious dataset, so name it with `dataset`", path);
        datasets_suggest(path, error);
    }
    listing_free(&listing);
    return name;
}
