#include "io/array/listing.h"

#include "io/array/format_reading.h"

#include <stdlib.h>

bool listing_read(ReadContext *context, const char *path, Listing *listing, Error *error) {
    const Format *format = context->find_format(path, error);
    if (!format)
        return false;
    listing->format = format->name;
    return format->reading->list(path, listing, error);
}

void listing_free(Listing *listing) {
    free(listing->entry);
    arena_free(&listing->arena);
    *listing = (Listing){0};
}
