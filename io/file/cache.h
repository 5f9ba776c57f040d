// Makes this node forget what it has cached of a file, so that it sees what other nodes have done.
// An NFS client caches pages, sizes and even the absence of a name for up to a minute, and is not
// told when another node changes them. Readers and writers call these, from any thread.
#pragma once

#include "core/error.h"

// Call this before looking for a file that another node may have made, replaced or changed.
void cache_forget_name(const char *path);

// Forgets the file's pages too, so that this node next reads what other nodes have synced. Its own
// writes must be synced first. An absent file is no failure.
bool cache_forget_file(const char *path, Error *error);
