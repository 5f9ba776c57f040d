// The volproc program, which is a client of the library.
#include "include/volproc.h"

#include <stddef.h>

int main(int argc, char **argv) {
    return volproc_main(NULL, argc, argv);
}
