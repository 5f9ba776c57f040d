#include "io/formats/hdf5/util.h"

#include "core/hash.h"
#include "io/formats/hdf5/kept.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The innermost entry is the cause. Where it quotes a system call, errno says it better.
static herr_t note_cause(unsigned depth, const H5E_error2_t *entry, void *context) {
    (void)depth;
    Text *cause = context;
    if (!entry->desc || entry->maj_num == H5E_PLUGIN)
        return 0;
    const char *code = strstr(entry->desc, "errno = ");
    int number = code ? (int)strtol(code + strlen("errno = "), NULL, 10) : 0;
    const char *words = number ? strerror(number) : entry->desc;
    snprintf(cause->text, sizeof cause->text, "%.*s", (int)strcspn(words, "\n"), words);
    return 1;
}

Text hdf5_cause(void) {
    Text cause = {"HDF5 gave no reason"};
    (void)H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, &cause);
    return cause;
}

void hdf5_release(hid_t id) {
    if (id > 0)
        (void)H5Idec_ref(id);
}

// Built by hand, since HDF5 names it only from 1.14.4.
static hid_t make_float16(H5T_order_t order) {
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    if (type >= 0 && H5Tset_fields(type, 15, 10, 5, 0, 10) >= 0 && H5Tset_size(type, 2) >= 0 &&
        H5Tset_ebias(type, 15) >= 0 && H5Tset_order(type, order) >= 0 && H5Tlock(type) >= 0)
        return type;
    hdf5_release(type);
    return H5I_INVALID_HID;
}

hid_t hdf5_type_of(DType type) {
    static hid_t float16 = H5I_INVALID_HID;
    if (type == DTYPE_F16 && float16 < 0)
        hdf5_keep(&float16, make_float16(H5Tget_order(H5T_NATIVE_FLOAT)));
    const hid_t types[DTYPE_COUNT] = {H5T_NATIVE_UINT8,  H5T_NATIVE_INT8,   H5T_NATIVE_UINT16,
                                      H5T_NATIVE_INT16,  H5T_NATIVE_UINT32, H5T_NATIVE_INT32,
                                      H5T_NATIVE_UINT64, H5T_NATIVE_INT64,  float16,
                                      H5T_NATIVE_FLOAT,  H5T_NATIVE_DOUBLE};
    return types[type];
}

static bool classify_number(hid_t stored, DType *type) {
    H5T_class_t kind = H5Tget_class(stored);
    if (kind != H5T_INTEGER && kind != H5T_FLOAT)
        return false;
    bool is_float = kind == H5T_FLOAT;
    bool is_signed = is_float || H5Tget_sign(stored) == H5T_SGN_2;
    size_t size = H5Tget_size(stored);
    for (*type = 0; *type < DTYPE_COUNT; ++*type)
        if (dtype_is_float(*type) == is_float && dtype_is_signed(*type) == is_signed &&
            (size_t)dtype_size(*type) == size)
            // The bias tells float16 from bfloat16, whose values it could not hold.
            return *type != DTYPE_F16 || H5Tget_ebias(stored) == 15;
    return false;
}

// As h5py stores numpy.bool_.
static bool enum_is_bool(hid_t stored) {
    signed char no = -1, yes = -1;
    return H5Tget_size(stored) == 1 && H5Tget_nmembers(stored) == 2 &&
           H5Tenum_valueof(stored, "FALSE", &no) >= 0 &&
           H5Tenum_valueof(stored, "TRUE", &yes) >= 0 && no == 0 && yes == 1;
}

bool hdf5_classify_type(hid_t stored, DType *type, LabelKind *label) {
    *label = LABEL_NONE;
    if (H5Tget_class(stored) != H5T_ENUM)
        return classify_number(stored, type);
    if (enum_is_bool(stored)) {
        *label = LABEL_BOOL;
        *type = DTYPE_U8;
        return true;
    }
    *label = LABEL_ENUM;
    hid_t base = H5Tget_super(stored);
    bool known = base >= 0 && classify_number(base, type);
    hdf5_release(base);
    return known;
}

static const char *class_name(H5T_class_t kind) {
    switch (kind) {
    case H5T_INTEGER: return "integer";
    case H5T_FLOAT: return "non-standard float";
    case H5T_TIME: return "time";
    case H5T_STRING: return "string";
    case H5T_BITFIELD: return "bitfield";
    case H5T_OPAQUE: return "opaque";
    case H5T_COMPOUND: return "compound";
    case H5T_REFERENCE: return "reference";
    case H5T_ENUM: return "enum";
    case H5T_VLEN: return "variable-length";
    case H5T_ARRAY: return "array";
    default: return "complex or unknown";
    }
}

Text hdf5_type_name(hid_t stored) {
    Text name;
    DType type;
    LabelKind label;
    H5T_class_t kind = H5Tget_class(stored);
    if (hdf5_classify_type(stored, &type, &label))
        snprintf(name.text, sizeof name.text, "%s%s", label == LABEL_ENUM ? "enum of " : "",
                 label == LABEL_BOOL ? "bool" : dtype_name(type));
    else if (kind == H5T_INTEGER || kind == H5T_FLOAT)
        snprintf(name.text, sizeof name.text, "%zu-bit %s", 8 * H5Tget_size(stored),
                 class_name(kind));
    else
        snprintf(name.text, sizeof name.text, "%s", class_name(kind));
    return name;
}

void hdf5_dims(const int64_t values[AXES], int rank, hsize_t *dims) {
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = (hsize_t)values[AXES - rank + axis];
}

hid_t hdf5_space_of_box(const Box *box, int rank) {
    hsize_t dims[AXES];
    hdf5_dims(box->count, rank, dims);
    return H5Screate_simple(rank, dims, NULL);
}

bool hdf5_select_box(hid_t space, int rank, const Box *box) {
    if (rank == 0)
        return H5Sselect_all(space) >= 0;
    hsize_t start[AXES], count[AXES];
    hdf5_dims(box->start, rank, start);
    hdf5_dims(box->count, rank, count);
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL) >= 0;
}

bool hdf5_read_chunk(hid_t dataset, const hsize_t *corner, void *stored, int64_t bytes,
                     uint32_t *skipped) {
#if H5_VERSION_GE(2, 0, 0)
    size_t size = (size_t)bytes;
    return H5Dread_chunk2(dataset, H5P_DEFAULT, corner, skipped, stored, &size) >= 0;
#else
    (void)bytes;
    return H5Dread_chunk(dataset, H5P_DEFAULT, corner, skipped, stored) >= 0;
#endif
}

const char *hdf5_normalise(const char *path, Arena *arena, Error *error) {
    char *name = arena_new(arena, strlen(path) + 2, 1, error);
    size_t used = 0;
    for (const char *part = path; name && *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (length != 1 || *part != '.') {
            name[used++] = '/';
            memcpy(name + used, part, length);
            used += length;
        }
        part += length;
    }
    return name && used == 0 ? "/" : name;
}

// By the file's name, since its number changes whenever an external link opens it anew.
bool object_identify(hid_t object, Identity *identity) {
    char file[PATH_MAX] = "";
    if (H5Fget_name(object, file, sizeof file) < 0)
        return false;
    identity->file = hash_add(HASH_START, file, strlen(file));
    return H5Rcreate(&identity->address, object, ".", H5R_OBJECT, -1) >= 0;
}
