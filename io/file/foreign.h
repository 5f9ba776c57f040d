// Names the well-known formats that volproc does not read, so that a user who brings one is told
// what it is and what to do. It is asked only about an input that no format could open. Any thread
// may call it.
#pragma once

#include "core/error.h"

// Sets the error to say what the file or folder is, as far as that can be told. Always false.
bool foreign_refuse(const char *path, Error *error);
