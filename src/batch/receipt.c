#include "src/batch/receipt.h"

#include "core/path.h"
#include "core/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define RECEIPT_START "volproc-batch-1 "

static const char *const PART_NAMES[] = {
    [RECEIPT_OUTPUT] = "output", [RECEIPT_PREVIEW] = "preview"};

// How a line ends that describes a name without a file.
static const char NO_FILE[] = ": 0 0.000000000\n";

static Path receipt_path(const char *output) {
    return path_printf("%s.partial.batch", output);
}

// A line of the receipt: the label, then the file's size and the time of its last change.
static Text describe_file(const char *label, const char *path) {
    // NFS answers stat() from its cache, but asks the server when a file is opened.
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if ((file >= 0 ? fstat(file, &status) : stat(path, &status)) != 0)
        status = (struct stat){.st_size = errno == ENOENT ? 0 : -1};
    if (file >= 0)
        (void)close(file); // Nothing was written.
    Text line;
    snprintf(line.text, sizeof line.text, "%.40s: %jd %jd.%09ld\n", label, (intmax_t)status.st_size,
             (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    return line;
}

static bool write_line(const char *output, const char *mode, const Text *line, Error *error) {
    Path path = receipt_path(output);
    FILE *file = fopen(path.text, mode);
    bool ok = file && fputs(line->text, file) >= 0;
    ok = file && fclose(file) == 0 && ok;
    return ok ||
           error_fail(error, "cannot write '%s': %s; check the folder's space and permissions",
                      path.text, strerror(errno));
}

Receipt receipt_read(const char *output) {
    FILE *file = fopen(receipt_path(output).text, "re");
    if (!file)
        return (Receipt){0};
    Receipt receipt = {.exists = true};
    Text line;
    if (fgets(line.text, sizeof line.text, file) && strchr(line.text, '\n') &&
        strncmp(line.text, RECEIPT_START, strlen(RECEIPT_START)) == 0) {
        char *rest = NULL;
        receipt.fingerprint = strtoull(line.text + strlen(RECEIPT_START), &rest, 16);
        receipt.name_was_free = strcmp(rest, NO_FILE) == 0;
    }
    (void)fclose(file); // Only read.
    return receipt;
}

bool receipt_begin(const char *output, uint64_t fingerprint, Error *error) {
    Receipt earlier = receipt_read(output);
    if (earlier.exists && earlier.fingerprint == fingerprint)
        return true;
    Text label;
    snprintf(label.text, sizeof label.text, RECEIPT_START "%016" PRIx64, fingerprint);
    Text line = describe_file(label.text, output);
    return write_line(output, "we", &line, error);
}

bool receipt_add(const char *output, ReceiptPart part, const char *file, Error *error) {
    Text line = describe_file(PART_NAMES[part], file);
    return write_line(output, "ae", &line, error);
}

bool receipt_lists(const char *output, ReceiptPart part, const char *file) {
    FILE *receipt = fopen(receipt_path(output).text, "re");
    if (!receipt)
        return false;
    Text line, wanted = describe_file(PART_NAMES[part], file);
    bool is_listed = false;
    while (!is_listed && fgets(line.text, sizeof line.text, receipt))
        is_listed = strcmp(line.text, wanted.text) == 0;
    (void)fclose(receipt); // Only read.
    return is_listed && access(file, F_OK) == 0;
}

bool receipt_remove(const char *output, Error *error) {
    Path path = receipt_path(output);
    if (access(path.text, F_OK) != 0 || unlink(path.text) == 0 || errno == ENOENT)
        return true;
    return error_fail(error, "cannot remove '%s': %s; remove it by hand", path.text,
                      strerror(errno));
}
