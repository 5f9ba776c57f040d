// Keeps a bounded number of sources open in the whole process, so that an input may have more
// files than `ulimit -n`. The one that was used longest ago is closed, once no task needs it.
#pragma once

#include "io/array/read/source.h"

// Makes source->descriptor valid, and source->handle too if asked, until another source is opened.
bool handles_open(Source *source, bool with_handle, Error *error);

// The same for a source that was just probed. It takes over `handle`, which may be invalid.
bool handles_adopt(Source *source, hid_t handle, Error *error);

void handles_close(Source *source);

// Fails if a file has changed that was read from since the last call.
bool handles_check(Error *error);

// Submits tasks that use the descriptor. Each must end with handles_leave().
bool handles_submit(Source *source, const Reading *reading, Task task, const void *context,
                    size_t context_size, int64_t count, Error *error);
void handles_leave(Source *source);
