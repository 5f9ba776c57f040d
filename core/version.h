// The version of this release. CMakeLists.txt and pyproject.toml read it from here, so that raising
// it recompiles only the files that include this one.
#pragma once

#define VOLPROC_VERSION "0.2.0"
