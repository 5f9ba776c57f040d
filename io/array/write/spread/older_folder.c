#include "io/array/write/spread/older_folder.h"

#include "core/path.h"
#include "io/file/cache.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

// Some file systems do not give the type in the listing.
static EntryKind kind_of(const struct dirent *entry, const char *path) {
    struct stat status;
    int type = entry->d_type;
    if (type == DT_UNKNOWN && lstat(path, &status) == 0)
        type = IFTODT(status.st_mode);
    return type == DT_REG ? ENTRY_FILE : type == DT_DIR ? ENTRY_FOLDER : ENTRY_OTHER;
}

static bool refuse_unlisted(const char *folder, Error *error) {
    return error_refuse(error,
                        "cannot list '%s', to see what --overwrite would remove: %s; choose "
                        "another output",
                        folder, strerror(errno));
}

static bool check_entries(DIR *listing, const char *folder, EntryCheck check, const void *context,
                          Error *error) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            return errno == 0 || refuse_unlisted(folder, error);
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        Path path = path_printf("%s/%s", folder, entry->d_name);
        if (!check(context, &(FolderEntry){entry->d_name, path.text, kind_of(entry, path.text)},
                   error))
            return false;
    }
}

bool older_folder_visit(const char *folder, EntryCheck check, const void *context, Error *error) {
    cache_forget_name(folder);
    DIR *listing = opendir(folder);
    if (!listing)
        return refuse_unlisted(folder, error);
    bool ok = check_entries(listing, folder, check, context, error);
    (void)closedir(listing); // Only read.
    return ok;
}

bool older_folder_refuse(const char *output, const char *path, const char *format, Error *error) {
    return error_refuse(error,
                        "--overwrite would remove '%s', which is no part of an older %s output; "
                        "move it out of '%s', or choose another output",
                        path, format, output);
}
