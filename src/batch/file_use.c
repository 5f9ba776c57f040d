#include "src/batch/file_use.h"

#include "core/path.h"
#include "src/batch/guards.h"
#include "src/batch/matches.h"
#include "src/job/sources.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool add_write(FileUse *file_use, Write write, Error *error) {
    if (!write.path)
        return true;
    Write *writes = memory_grow(file_use->writes, file_use->write_count, &file_use->write_capacity,
                                sizeof *writes, error);
    if (!writes)
        return false;
    file_use->writes = writes;
    write.place = path_canonical(write.path, &file_use->arena, error);
    write.path = arena_printf(&file_use->arena, error, "%s", write.path);
    if (!write.place || !write.path)
        return false;
    writes[file_use->write_count++] = write;
    return true;
}

static int compare_writes(const void *first, const void *second) {
    const Write *a = first, *b = second;
    int order = strcmp(a->place, b->place);
    if (order != 0)
        return order;
    return a->product != b->product ? (a->product > b->product) - (a->product < b->product)
                                    : (int)a->kind - (int)b->kind;
}

// The inputs of a batch often read one operand, whose pattern is then matched only once.
static Read *share_or_add_read(FileUse *file_use, Read *previous, const DatasetName *name,
                               Error *error) {
    if (previous && strcmp(previous->name, name->file) == 0)
        return previous;
    Read *read = arena_new(&file_use->arena, 1, sizeof *read, error);
    if (!read)
        return NULL;
    read->name = arena_printf(&file_use->arena, error, "%s", name->file);
    read->is_joined = name->join != JOIN_NONE;
    return read->name ? read : NULL;
}

// `previous` is the product before this one in the same job, or NULL.
static bool name_reads(FileUse *file_use, Product *product, const Product *previous,
                       const Job *single, Error *error) {
    NamedFiles files = {0};
    bool ok = sources_list_files(single, &files, error) &&
              (product->reads = arena_new(&file_use->arena, files.count, sizeof(Read *), error));
    for (size_t i = 0; ok && i < files.count; i++) {
        product->reads[i] = share_or_add_read(file_use, previous ? previous->reads[i] : NULL,
                                              &files.name[i], error);
        ok = product->reads[i] != NULL;
    }
    product->read_count = (int)files.count;
    free(files.name);
    return ok;
}

static bool add_product(FileUse *file_use, const Request *request, int job, const char *input,
                        const Job *single, Error *error) {
    int64_t number = file_use->product_count;
    Product *products = memory_grow(file_use->products, (size_t)number, &file_use->product_capacity,
                                    sizeof *products, error);
    if (!products)
        return false;
    file_use->products = products;
    const OutputSettings *output = job_output_settings(single);
    bool is_kept = request->skips_existing && access(output->file, F_OK) == 0;
    Write file = {
        .path = output->file, .kind = WRITE_OUTPUT, .product = number, .is_kept = is_kept};
    Write preview = {.path = output->preview, .kind = WRITE_PREVIEW, .product = number};
    if (!add_write(file_use, file, error))
        return false;
    products[file_use->product_count++] = (Product){
        .job = job, .input = input, .output = file_use->writes[file_use->write_count - 1].path};
    const Product *previous =
        number > 0 && products[number - 1].job == job ? &products[number - 1] : NULL;
    return add_write(file_use, preview, error) &&
           name_reads(file_use, &products[number], previous, single, error);
}

static bool find_places(FileUse *file_use, Read *read, Error *error) {
    Arena *arena = &file_use->arena;
    Names files = {0};
    bool ok = read->is_joined ? matches_for_join(file_use, read->name, &files, arena, error)
                              : names_add(&files, read->name, arena, error);
    ok = ok && (read->places = arena_new(arena, files.count, sizeof *read->places, error));
    for (size_t i = 0; ok && i < files.count; i++)
        ok = (read->places[read->place_count++] = path_canonical(files.name[i], arena, error));
    free(files.name);
    return ok;
}

// A job's joins are matched once its own outputs are listed, since the later inputs of a batch
// would find the outputs of the earlier ones.
static bool add_job(FileUse *file_use, const Request *request, int job, Error *error) {
    int64_t first = file_use->product_count;
    Names inputs = {0};
    bool ok = matches_for_job(file_use, file_use->jobs[job], &inputs, &file_use->arena, error);
    for (size_t i = 0; ok && i < inputs.count; i++) {
        Job *single = job_for_input(file_use->jobs[job], inputs.name[i], error);
        ok = single && add_product(file_use, request, job, inputs.name[i], single, error);
        job_free(single);
    }
    free(inputs.name);
    if (ok)
        qsort(file_use->writes, file_use->write_count, sizeof(Write), compare_writes);
    for (int64_t number = first; ok && number < file_use->product_count; number++) {
        const Product *product = &file_use->products[number];
        for (int i = 0; ok && i < product->read_count; i++)
            ok = product->reads[i]->places || find_places(file_use, product->reads[i], error);
    }
    return ok;
}

// The report is left out: it is written after the last read, and never replaces an HDF5 file.
static bool find_writes(FileUse *file_use, Read *read, Error *error) {
    read->writes = arena_new(&file_use->arena, read->place_count, sizeof(Write *), error);
    for (size_t i = 0; read->writes && i < read->place_count; i++) {
        const Write *write = matches_find_write(file_use, read->places[i]);
        if (write && write->kind != WRITE_REPORT)
            read->writes[read->write_count++] = write;
    }
    return read->writes != NULL;
}

bool file_use_make(Job *const *jobs, const Request *request, FileUse *file_use, Error *error) {
    file_use->jobs = jobs;
    Write report = {.path = request->report, .kind = WRITE_REPORT, .product = NO_PRODUCT};
    bool ok = add_write(file_use, report, error);
    for (int job = 0; ok && job < request->job_count; job++)
        ok = add_job(file_use, request, job, error);
    for (int64_t number = 0; ok && number < file_use->product_count; number++) {
        const Product *product = &file_use->products[number];
        for (int i = 0; ok && i < product->read_count; i++)
            ok = product->reads[i]->writes || find_writes(file_use, product->reads[i], error);
    }
    return ok && guards_check(file_use, request, error);
}

void file_use_free(FileUse *file_use) {
    free(file_use->products);
    free(file_use->writes);
    arena_free(&file_use->arena);
}

const char *file_use_find_unmade(const FileUse *file_use, int64_t product, const bool *is_unmade) {
    const Product *reader = &file_use->products[product];
    for (int i = 0; i < reader->read_count; i++) {
        const Read *read = reader->reads[i];
        for (size_t k = 0; k < read->write_count; k++)
            if (is_unmade[read->writes[k]->product])
                return read->writes[k]->path;
    }
    return NULL;
}
