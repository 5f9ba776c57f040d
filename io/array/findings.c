#include "io/array/findings.h"

#include <string.h>

// Findings are held outside the memory budget. Beyond this, each rank opens the remaining files.
enum { MOST_BYTES = 256 << 20 };

void findings_add(Findings *findings, const char *kind, const char *path, const void *bytes,
                  size_t size) {
    if (!findings || findings->ranks->rank > 0 || findings->ranks->size == 1 ||
        findings->entries.size + size > MOST_BYTES)
        return;
    message_add_text(&findings->entries, kind);
    message_add_text(&findings->entries, path);
    message_add(&findings->entries, &size, sizeof size);
    if (size > 0)
        message_add(&findings->entries, bytes, size);
}

// Collective, though each rank may come to it at another point of its work.
static bool send_once(Findings *findings) {
    if (!findings->are_sent && findings->ranks->size > 1)
        (void)message_broadcast(&findings->entries, findings->ranks, &findings->failure);
    findings->are_sent = true;
    return findings->failure.status == STATUS_DONE;
}

const void *findings_take(Findings *findings, const char *kind, const char *path, size_t *size) {
    if (!findings || findings->ranks->rank == 0 || !send_once(findings) ||
        findings->taken == findings->entries.size)
        return NULL;
    const char *at = findings->entries.data + findings->taken;
    if (strcmp(message_take_text(&at), kind) != 0 || strcmp(message_take_text(&at), path) != 0)
        return NULL;
    message_take(&at, size, sizeof *size);
    findings->taken = (size_t)(at - findings->entries.data) + *size;
    return at;
}

bool findings_finish(Findings *findings, Error *error) {
    bool ok = send_once(findings);
    message_free(&findings->entries);
    return ok || error_fail(error, "%s", findings->failure.message);
}
