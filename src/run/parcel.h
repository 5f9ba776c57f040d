// Bytes that are collected on one rank and sent to others.
#pragma once

#include "io/ranks.h"

#include <stddef.h>

// Starts zeroed. Adding cannot fail: a failure is kept for the call that sends.
typedef struct {
    char *data;
    size_t size, capacity;
    Error error;
} Parcel;

void parcel_add(Parcel *parcel, const void *data, size_t size);
// With its terminator.
void parcel_add_text(Parcel *parcel, const char *text);
void parcel_free(Parcel *parcel);

// Collective. Fails if adding to any rank's parcel did.
bool parcel_agree(const Parcel *parcel, const Ranks *ranks, Error *error);

// Collective. Every rank gets rank 0's bytes, or its error. The others' parcels must be empty.
bool parcel_broadcast(Parcel *parcel, const Ranks *ranks, Error *error);

// Collective. Rank 0 gets all ranks' bytes, in rank order.
bool parcel_gather(Parcel *parcel, const Ranks *ranks, Error *error);

// Each takes what was added at `*at`, and moves past it.
void parcel_take(const char **at, void *data, size_t size);
const char *parcel_take_text(const char **at);
