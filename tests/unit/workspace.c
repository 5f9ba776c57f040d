#include "tests/unit/workspace.h"

#include "io/file/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static Path folder;

int workspace_enter(void) {
    folder = path_printf("%s/volproc-test-XXXXXX", P_tmpdir);
    return mkdtemp(folder.text) ? chdir(folder.text) : -1;
}

int workspace_leave(void) {
    Error error = {0};
    return chdir("/") == 0 && file_remove_tree(folder.text, &error) ? 0 : -1;
}
