#include "io/formats/hdf5/meaning_attributes.h"

#include "core/hash.h"
#include "io/formats/hdf5/value.h"

#include <math.h>
#include <string.h>

enum { MOST_NUMBERS = 256 };

typedef struct {
    const Meaning **list;
    Arena *arena;
    Error *error;
} MeaningVisit;

// The hash is of the texts or numbers, whatever type they are stored in.
static uint64_t attribute_hash(hid_t object, const char *name, Error *error) {
    uint64_t hash = HASH_START;
    Arena arena = {0};
    Texts texts = attribute_texts(object, name, &arena, error);
    for (int i = 0; i < texts.count; i++)
        hash = hash_add(hash, texts.item[i], strlen(texts.item[i]) + 1);
    arena_free(&arena);
    double numbers[MOST_NUMBERS];
    int count = texts.count ? 0 : attribute_numbers(object, name, numbers, MOST_NUMBERS);
    for (int i = 0; i < count; i++)
        hash = hash_add(hash, &(double){isnan(numbers[i]) ? NAN : numbers[i]}, sizeof(double));
    return hash;
}

static herr_t attribute_list(hid_t object, const char *name, const H5A_info_t *info,
                             void *context) {
    (void)info;
    const MeaningVisit *visit = context;
    return attribute_gives_meaning(name) &&
           !meanings_add(visit->list, name, attribute_hash(object, name, visit->error),
                         visit->arena, visit->error);
}

bool meaning_attributes_read(hid_t object, const Meaning **list, Arena *arena, Error *error) {
    (void)H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, attribute_list,
                      &(MeaningVisit){list, arena, error});
    return error->status == STATUS_DONE;
}
