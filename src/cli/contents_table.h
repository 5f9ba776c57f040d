// Prints what `volproc info` has found in one file, as a table on standard output.
#pragma once

#include "src/describe/contents.h"

void contents_print(const FileContents *contents);
