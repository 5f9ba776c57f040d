#include "src/cli/standard_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// A stream remembers that a write failed, but not why, and errno has long changed by the end of a
// run. So `stdout` is replaced with a stream that keeps the errno of its first failure here.
static int first_failure;

static ssize_t write_noting_failure(void *cookie, const char *bytes, size_t size) {
    (void)cookie;
    size_t done = 0;
    while (done < size && !first_failure) {
        ssize_t written = write(STDOUT_FILENO, bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            first_failure = errno;
    }
    if (first_failure)
        errno = first_failure;
    return (ssize_t)done;
}

// The next file to be opened would take a closed descriptor's number, and be printed into. One
// that is open only for reading holds the place, and fails each write as a closed one does.
static bool occupy_closed_descriptors(void) {
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return false;
    return true;
}

bool standard_output_start(Error *error) {
    const cookie_io_functions_t functions = {.write = write_noting_failure};
    FILE *stream = occupy_closed_descriptors() ? fopencookie(NULL, "w", functions) : NULL;
    if (!stream || setvbuf(stream, NULL, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, BUFSIZ) != 0)
        return error_fail(error, "cannot set up standard output: %s", strerror(errno));
    stdout = stream;
    return true;
}

bool standard_output_finish(Error *error) {
    (void)fflush(stdout); // A failure sets `first_failure`.
    return !first_failure ||
           error_fail(error, "cannot write to standard output: %s; redirect it to a file with room",
                      strerror(first_failure));
}
