#include "src/run/receipt.h"

#include "core/path.h"
#include "core/text.h"
#include "src/job/job.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static Path receipt_path(const char *output) {
    return path_printf("%s" RECEIPT_SUFFIX, output);
}

// One line: the format's version, the work, and the size and time of what is under the name.
static Text receipt_line(const char *output, uint64_t work) {
    struct stat status;
    if (stat(output, &status) != 0)
        status = (struct stat){0};
    Text line;
    snprintf(line.text, sizeof line.text, "volproc-batch-1 %016" PRIx64 ": %jd %jd.%09ld\n", work,
             (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return line;
}

bool receipt_write(const char *output, uint64_t work, Error *error) {
    Path path = receipt_path(output);
    FILE *file = fopen(path.text, "we");
    bool ok = file && fputs(receipt_line(output, work).text, file) >= 0;
    ok = file && fclose(file) == 0 && ok;
    return ok ||
           error_fail(error, "cannot write '%s': %s; check the folder's space and permissions",
                      path.text, strerror(errno));
}

bool receipt_shows_finished(const char *output, uint64_t work) {
    FILE *file = fopen(receipt_path(output).text, "re");
    if (!file)
        return false;
    Text then, now = receipt_line(output, work);
    bool is_whole = fgets(then.text, sizeof then.text, file) && strchr(then.text, '\n');
    (void)fclose(file);
    return is_whole && access(output, F_OK) == 0 &&
           strncmp(then.text, now.text, strcspn(now.text, ":")) == 0 &&
           strcmp(then.text, now.text) != 0;
}

bool receipt_remove(const char *output, Error *error) {
    Path path = receipt_path(output);
    if (access(path.text, F_OK) != 0 || unlink(path.text) == 0 || errno == ENOENT)
        return true;
    return error_fail(error, "cannot remove '%s': %s; remove it by hand", path.text,
                      strerror(errno));
}
