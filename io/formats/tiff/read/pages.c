#include "io/formats/tiff/read/pages.h"

#include "io/array/read/chunked.h"
#include "io/array/read/decode.h"
#include "io/array/read/file_grid.h"
#include "io/array/read/join_axes.h"
#include "io/array/read/rows.h"
#include "io/codec/shuffle.h"
#include "io/formats/tiff/read/probe_once.h"

#include <stdlib.h>
#include <string.h>

// A source's `format_state`. It does not change once the source has been probed.
typedef struct {
    const PageAddress *address;
    TiffPage model;
    const char *model_path;
    int axis_of_page[PAGE_AXES];
    bool is_stack;
    Shape slice; // The shape of each file of a stack.
} PageTable;

// A page that a worker has found.
typedef struct {
    TiffInput input;
    TiffPage page;
    LibtiffHandle handle; // It is not opened for a page that lies in a contiguous series.
} OpenPage;

// Lengths along the axes of a page, as lengths along those of the array.
static void spread(const PageTable *table, const int64_t page[PAGE_AXES], int64_t array[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        array[axis] = 1;
    for (int i = 0; i < PAGE_AXES; i++)
        if (table->axis_of_page[i] >= 0)
            array[table->axis_of_page[i]] = page[i];
}

static const PageAddress *address_of(const Source *source, const Box *cell) {
    const PageTable *table = source->format_state;
    return &table->address[file_grid_number(source, cell)];
}

static Path name_file(const Source *source, const Box *cell) {
    return path_printf("%s", address_of(source, cell)->file->path);
}

static bool check_slice(const PageTable *table, const TiffSeries *series, Error *error) {
    const Shape *shape = &series->layout.shape;
    const char *path = series->input.file->path;
    if (memcmp(shape->length, table->slice.length, sizeof shape->length) != 0 ||
        strcmp(page_type_name(&series->page), page_type_name(&table->model)) != 0)
        return error_refuse(error,
                            "cannot stack '%s' (%s, %s) on '%s' (%s, %s); replace that slice, or "
                            "leave it out with a pattern and join = \"stack\"",
                            path, shape_text(shape).text, page_type_name(&series->page),
                            table->model_path, shape_text(&table->slice).text,
                            page_type_name(&table->model));
    return series_check_page(&series->page, path, 0, &table->model, table->model_path, error);
}

bool pages_check_slice(const Catalog *catalog, Source *source, const InputFile *file,
                       Error *error) {
    TiffSeries series = {.is_member = true};
    bool ok = series_read_once(catalog, &series, file, error) &&
              check_slice(source->format_state, &series, error);
    if (ok)
        join_axes_add(source, &(Source){.path = file->path, .axes = series.layout.axes},
                      AXES - source->shape.rank, false);
    series_free(&series);
    return ok;
}

// Gives the page's directory, or else zero and a description of a page that needs none.
static bool find_in_slice(const PageTable *table, int64_t number, OpenPage *open,
                          int64_t *directory, Error *error) {
    TiffSeries series = {.input = open->input, .is_member = true};
    bool ok = series_read(&series, error) && check_slice(table, &series, error);
    if (ok && series.is_contiguous) {
        open->page = series.page;
        open->page.contiguous_at += number * page_bytes(&series.page);
    } else if (ok) {
        *directory = series.directories.offset[number];
    }
    series_free(&series);
    return ok;
}

static bool find_by_number(const TiffInput *input, int64_t number, int64_t *directory,
                           Error *error) {
    DirectoryList list = {0};
    PlaneRun run = {.first_page = number, .count = 1};
    bool ok = tiff_list_directories(input, NULL, &list, error) &&
              series_fit_run(&run, (int64_t)list.count, input->file->path, error);
    if (ok)
        *directory = list.offset[number];
    free(list.offset);
    return ok;
}

static bool find_page(const Source *source, const InputFile *file, int descriptor, const Box *cell,
                      OpenPage *open, Error *error) {
    const PageTable *table = source->format_state;
    const PageAddress *address = address_of(source, cell);
    int64_t offset = address->directory;
    *open = (OpenPage){0};
    if (!file_check_same(address->file, file, error) ||
        !tiff_input_start(&open->input, file, descriptor, error))
        return false;
    if (offset == 0 &&
        !(table->is_stack ? find_in_slice(table, address->number, open, &offset, error)
                          : find_by_number(&open->input, address->number, &offset, error)))
        return false;
    TiffDirectory directory;
    return offset == 0 || (tiff_read_directory(&open->input, offset, &directory, error) &&
                           page_open(&open->handle, &open->input, &directory, &open->page, error) &&
                           series_check_page(&open->page, file->path, address->number,
                                             &table->model, table->model_path, error));
}

// Close its handle whether this succeeds or not. The run is at work by now, so what would have been
// a refusal is a failure. Every TIFF file counts in the fingerprint, so mending it makes another
// input. That is not so for a failure of the storage, which is never a refusal.
static bool open_page(const Source *source, const InputFile *file, int descriptor, const Box *cell,
                      OpenPage *open, Error *error) {
    bool ok = find_page(source, file, descriptor, cell, open, error);
    if (!ok) {
        error->voids_work = error->status == STATUS_REFUSED;
        error->status = STATUS_FAILED;
    }
    return ok;
}

// Strips that lie end to end with nothing to decode count as one chunk, of which any part can be
// read alone.
static TiffPage with_strips_merged(TiffPage page) {
    if (page.contiguous_at > 0) {
        memcpy(page.chunk, page.length, sizeof page.chunk);
        page.chunk_count = 1;
    }
    return page;
}

static FileIndex *make_index(const PageTable *table, const OpenPage *open, Error *error) {
    TiffPage page = with_strips_merged(open->page);
    FileIndex *index = file_index_new(page.needs_library ? 0 : page.chunk_count, error);
    if (!index)
        return NULL;
    spread(table, page.chunk, index->chunk);
    index->chain = page_chain(&page, &index->swapped);
    index->needs_library = page.needs_library;
    for (int64_t i = 0; i < index->count; i++) {
        PageChunk chunk = page.contiguous_at > 0
                              ? (PageChunk){page.contiguous_at, page_bytes(&page)}
                              : page_chunk(&open->handle, &page, i);
        index->places[i].offset = chunk.offset;
        index->places[i].size = chunk.size > 0 ? chunk.size : PLACE_ABSENT;
    }
    return index;
}

static FileIndex *index_page(const Source *source, const InputFile *file, int descriptor,
                             const Box *cell, Error *error) {
    OpenPage open;
    FileIndex *index = open_page(source, file, descriptor, cell, &open, error)
                           ? make_index(source->format_state, &open, error)
                           : NULL;
    libtiff_close(&open.handle);
    return index;
}

// libtiff only decompresses, into the start of `buffer`. The page's own chain does the rest, with
// the scratch space that follows.
static bool decode_with_libtiff(const Source *source, OpenPage *open, int64_t number,
                                FetchedChunk *chunk, uint8_t *buffer, const View *part,
                                Error *error) {
    const TiffPage *page = &open->page;
    if (page_chunk(&open->handle, page, number).size == 0) {
        view_fill(part, source->fill);
        return true;
    }
    int64_t bytes = page_chunk_bytes(page, number), width = dtype_size(page->type);
    tmsize_t got = (page->is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(
        open->handle.tiff, (uint32_t)number, buffer, bytes);
    const char *complaint = open->handle.complaint.text;
    if (got != bytes || *complaint || error->status != STATUS_DONE)
        return decode_fail(source, chunk->file, &chunk->box,
                           *complaint ? complaint : "libtiff cannot decode it", error);
    // The floating-point predictor works on the bytes as they were stored.
    if (page->is_swapped && page->predictor == PREDICTOR_FLOATINGPOINT)
        swap_bytes((char *)buffer, bytes / width, (int)width, width);
    chunk->stored = (Bytes){buffer, (size_t)bytes};
    return decode_chunk(source, chunk, buffer + chunk->chain->chunk_bytes, part, error);
}

static bool read_chunks(const Source *source, OpenPage *open, const Box *cell, const View *into,
                        Error *error) {
    FetchedChunk chunk = {.file = open->input.file};
    CodecChain chain = page_chain(&open->page, &chunk.swapped);
    chunk.chain = &chain;
    int64_t extent[AXES];
    spread(source->format_state, open->page.chunk, extent);
    Box all = box_round_out(cell, extent), wanted = box_round_out(&into->box, extent);
    uint8_t *buffer = memory_new(chain.chunk_bytes + chain_scratch_bytes(&chain), 1, error);
    bool ok = buffer != NULL;
    for (int64_t i = 0, count = box_tile_count(&wanted, extent); ok && i < count; i++) {
        chunk.box = box_tile(&wanted, extent, i);
        int64_t number = 0;
        for (int axis = 0; axis < AXES; axis++)
            number =
                (number * all.count[axis] + chunk.box.start[axis] - all.start[axis]) / extent[axis];
        Box overlap = box_intersect(&chunk.box, &into->box);
        View part = view_part(into, &overlap);
        ok = decode_with_libtiff(source, open, number, &chunk, buffer, &part, error);
    }
    free(buffer);
    return ok;
}

static bool read_with_libtiff(const Source *source, const InputFile *file, int descriptor,
                              const Box *cell, const View *into, Error *error) {
    OpenPage open;
    bool ok = open_page(source, file, descriptor, cell, &open, error);
    if (ok)
        libtiff_disable_predictor(&open.handle);
    ok = ok && read_chunks(source, &open, cell, into, error);
    libtiff_close(&open.handle);
    return ok;
}

bool pages_attach(Catalog *catalog, Source *source, const PageAddress *pages,
                  const TiffSeries *model, bool is_stack, Error *error) {
    PageTable *table = arena_new(&catalog->arena, 1, sizeof *table, error);
    if (!table)
        return false;
    *table = (PageTable){.address = pages,
                         .model = model->page,
                         .model_path = model->input.file->path,
                         .is_stack = is_stack,
                         .slice = model->layout.shape};
    memcpy(table->axis_of_page, model->layout.of_page, sizeof table->axis_of_page);
    source->format_state = table;
    source->file = model->input.file;

    TiffPage page = with_strips_merged(model->page);
    source->chain = page_chain(&page, &source->swapped);
    source->filtered = source->chain.count > 0 || page.needs_library;
    source->has_short_edges = true;
    if (page.contiguous_at == 0)
        spread(table, page.chunk, source->chunk);
    FileGrid grid = {.name = name_file, .index = index_page, .read = read_with_libtiff};
    spread(table, page.length, grid.cell);
    if (!file_grid_attach(catalog, source, &grid, error))
        return false;
    if (page.needs_library) // libtiff holds a chunk's stored bytes beside our buffer.
        source->staging_bytes += (int64_t)source->chain.chunk_bytes;
    return true;
}
