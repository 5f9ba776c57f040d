#include "io/formats/tiff/read/library.h"

#include "io/formats/tiff/handlers.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

// The handle that this thread has open. libtiff before 4.5 has one error handler for the whole
// process, and does not always tell it which file is meant.
static _Thread_local LibtiffHandle *current;

__attribute__((format(printf, 2, 0))) static void note_error(const char *module, const char *format,
                                                             va_list arguments) {
    (void)module;
    if (current && errno == ENOMEM) // Otherwise a sound file would be called corrupt.
        error_set(current->error, STATUS_FAILED, "out of host memory while decoding '%s'",
                  current->input->file->path);
    if (current && !current->complaint.text[0])
        (void)vsnprintf(current->complaint.text, sizeof current->complaint.text, format, arguments);
}

// Most warnings are about tags that libtiff does not know. But libjpeg only warns of a damaged
// stream, and then makes up the pixels.
__attribute__((format(printf, 2, 0))) static void
note_warning(const char *module, const char *format, va_list arguments) {
    if (module && strcmp(module, "JPEGLib") == 0)
        note_error(module, format, arguments);
}

LibtiffHandlers libtiff_set_handlers(const LibtiffHandlers *handlers) {
    return (LibtiffHandlers){TIFFSetErrorHandler(handlers ? handlers->error : note_error),
                             TIFFSetWarningHandler(handlers ? handlers->warning : note_warning)};
}

static tmsize_t read_bytes(thandle_t context, void *data, tmsize_t bytes) {
    LibtiffHandle *handle = context;
    if (!tiff_read_bytes(handle->input, data, bytes, handle->position, "the end of a page",
                         handle->error))
        return 0;
    handle->position += bytes;
    return bytes;
}

static tmsize_t write_nothing(thandle_t context, void *data, tmsize_t bytes) {
    (void)context, (void)data, (void)bytes;
    return 0;
}

static toff_t file_bytes(thandle_t context) {
    return (toff_t)((LibtiffHandle *)context)->input->file->size;
}

static toff_t seek(thandle_t context, toff_t offset, int whence) {
    LibtiffHandle *handle = context;
    if (whence != SEEK_SET)
        offset += whence == SEEK_CUR ? (toff_t)handle->position : file_bytes(context);
    handle->position = (int64_t)offset;
    return offset;
}

static int leave_open(thandle_t context) {
    (void)context;
    return 0;
}

bool libtiff_open(LibtiffHandle *handle, const TiffInput *input, int64_t directory, Error *error) {
    *handle = (LibtiffHandle){.input = input, .error = error};
    current = handle;
    errno = 0;
    // The mode asks for the header only, for no mapping, and for strips as the file has them.
    handle->tiff = TIFFClientOpen("TIFF", "rhmc", handle, read_bytes, write_nothing, seek,
                                  leave_open, file_bytes, NULL, NULL);
    if (!handle->tiff || !TIFFSetSubDirectory(handle->tiff, (uint64_t)directory))
        return error_refuse(error, "cannot read a page of '%s': %s; restore it from a good copy",
                            input->file->path, handle->complaint.text);
    handle->complaint = (Text){""};
    return error->status == STATUS_DONE;
}

void libtiff_close(LibtiffHandle *handle) {
    if (handle->tiff)
        TIFFClose(handle->tiff);
    current = NULL;
}

// Beside the other codecs the tag is unknown to libtiff, or has an anonymous entry.
void libtiff_disable_predictor(LibtiffHandle *handle) {
    const TIFFField *field = TIFFFindField(handle->tiff, TIFFTAG_PREDICTOR, TIFF_ANY);
    if (field && !TIFFFieldPassCount(field))
        (void)TIFFSetField(handle->tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
}
