// Lustre shows a file's layout as the extended attribute "lustre.lov", so reading it needs no
// Lustre library. The structures here name the fields that we need of those in Lustre's
// lustre_user.h.
#include "io/file/stripes.h"

#include "core/path.h"
#include "core/text.h"

#include <linux/limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/xattr.h>

// One target takes several seconds over this much.
static const int64_t LARGE_FILE_BYTES = INT64_C(4) << 30;

enum { MAGIC_PLAIN = 0x0bd10bd0, MAGIC_POOLED = 0x0bd30bd0, MAGIC_COMPOSITE = 0x0bd60bd0 };

// The start of lov_user_md_v1, and of _v3, which adds the name of a pool.
typedef struct {
    uint32_t magic;
    char unused[20];
    uint32_t stripe_bytes;
    uint16_t stripe_count;
} PlainLayout;

// lov_comp_md_v1. Its components follow it.
typedef struct {
    uint32_t magic;
    char unused[10];
    uint16_t component_count;
    char more_unused[16];
} CompositeLayout;

// lov_comp_md_entry_v1: a range of the file, and where in the attribute its plain layout is.
typedef struct {
    char unused[8];
    uint64_t start, end;
    uint32_t layout_offset;
    char more_unused[20];
} Component;

typedef struct {
    char bytes[XATTR_SIZE_MAX];
    ssize_t size; // Negative where there is no such attribute.
} LayoutAttribute;

static bool read_part(const LayoutAttribute *attribute, size_t offset, void *part, size_t size) {
    if ((ssize_t)(offset + size) > attribute->size)
        return false;
    memcpy(part, attribute->bytes + offset, size);
    return true;
}

static Stripes read_plain(const LayoutAttribute *attribute, size_t offset) {
    PlainLayout layout;
    if (!read_part(attribute, offset, &layout, sizeof layout) ||
        (layout.magic != MAGIC_PLAIN && layout.magic != MAGIC_POOLED))
        return (Stripes){0};
    return (Stripes){layout.stripe_count, layout.stripe_bytes};
}

Stripes stripes_of(const char *path, int64_t file_bytes) {
    LayoutAttribute attribute;
    attribute.size = getxattr(path, "lustre.lov", attribute.bytes, sizeof attribute.bytes);
    CompositeLayout layout;
    if (!read_part(&attribute, 0, &layout, sizeof layout) || layout.magic != MAGIC_COMPOSITE)
        return read_plain(&attribute, 0);
    Stripes widest = {0};
    for (size_t i = 0; i < layout.component_count; i++) {
        Component component;
        if (!read_part(&attribute, sizeof layout + i * sizeof component, &component,
                       sizeof component))
            return (Stripes){0};
        Stripes stripes = read_plain(&attribute, component.layout_offset);
        if (component.start < (uint64_t)file_bytes && stripes.count >= widest.count)
            widest = stripes;
    }
    return widest;
}

void stripes_warn_if_single(const char *path, int64_t file_bytes, Warnings *warnings) {
    if (file_bytes >= LARGE_FILE_BYTES && stripes_of(path, file_bytes).count == 1)
        warnings_add(warnings,
                     "'%s' takes %s of voxels on one Lustre stripe, so one storage target limits "
                     "its speed and size; give later files more with: lfs setstripe -c 16 '%s'",
                     path, size_text(file_bytes).text, path_folder(path).text);
}

int64_t stripes_alignment(int64_t stripe_bytes, int64_t voxel_bytes) {
    enum { MOST_WASTED_PART = 8, PAGE_ALIGNMENT = 4096, VOXEL_ALIGNMENT = 8 };
    int64_t affordable = voxel_bytes / MOST_WASTED_PART;
    if (stripe_bytes > 0 && stripe_bytes <= affordable)
        return stripe_bytes;
    return affordable >= PAGE_ALIGNMENT ? PAGE_ALIGNMENT : VOXEL_ALIGNMENT;
}
