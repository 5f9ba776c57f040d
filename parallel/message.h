// A growing run of bytes that is packed on one rank and unpacked on others. It carries what has no
// fixed size, such as job files, lists of names and the report's entries. src/batch and the context
// use it, on the main thread.
#pragma once

#include "parallel/ranks.h"

#include <stddef.h>

// Starts zeroed. A failure to add is kept in `error`, and reported by the call that sends.
typedef struct {
    char *data;
    size_t size, capacity;
    Error error;
} Message;

void message_add(Message *message, const void *data, size_t size);
// Adds the text with its terminator.
void message_add_text(Message *message, const char *text);
void message_free(Message *message);

// Collective. Fails if adding to the message failed on any rank.
bool message_agree(const Message *message, const Ranks *ranks, Error *error);

// Collective. Every rank gets rank 0's bytes, or its error. The others' messages must be empty.
bool message_broadcast(Message *message, const Ranks *ranks, Error *error);

// Collective. Rank 0 gets all ranks' bytes, in rank order.
bool message_gather(Message *message, const Ranks *ranks, Error *error);

// Each takes what was added at `*at`, and moves past it.
void message_take(const char **at, void *data, size_t size);
const char *message_take_text(const char **at);
