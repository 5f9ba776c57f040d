#include "io/array/folder_ranges.h"

#include "io/array/format_writing.h"
#include "io/file/file.h"
#include "io/resume/partial_files.h"

// The partial folder is gone if an earlier run was killed just after it published the output.
bool folder_record_ranges(const OutputSpec *spec, const Ranks *ranks, Error *error) {
    const FolderWriting *folder = spec->format->writing->folder;
    const MetadataSpec *metadata = spec->arrays->metadata;
    if (!folder || !folder->describe || !metadata || !metadata->ranges)
        return true;
    Path root = partial_data(spec->file);
    bool ok = ranks->rank == 0 && file_exists(root.text, error)
                  ? folder->describe(spec, root.text, error)
                  : error->status == STATUS_DONE;
    return ranks_agree(ranks, ok, error);
}
