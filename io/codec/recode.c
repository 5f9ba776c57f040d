#include "io/codec/recode.h"

static Codec compressor_of(const Encoding *encoding) {
    if (encoding->compression == COMPRESSION_BITSHUFFLE_LZ4)
        return (Codec){.kind = CODEC_BITSHUFFLE,
                       .element_bytes = (size_t)encoding->element_bytes,
                       .block_compressor = CODEC_LZ4};
    if (encoding->framing != FRAMING_USUAL)
        return (Codec){.kind = encoding->framing == FRAMING_BLOSC ? CODEC_BLOSC : CODEC_GZIP};
    return (Codec){.kind = encoding->compression == COMPRESSION_GZIP ? CODEC_ZLIB : CODEC_ZSTD};
}

static bool decompress(const Encoder *encoder, Bytes stream, Error *error) {
    const Encoding *encoding = &encoder->encoding;
    Codec codec = compressor_of(encoding);
    OutBytes plain = {encoder_input_buffer(encoder), (size_t)encoding->chunk_bytes};
    CodecFault fault = codec_decode(&codec, stream, &plain);
    if (fault == FAULT_NO_MEMORY)
        return error_fail(error, "out of host memory for a decompressor; lower run.threads");
    if (!fault && plain.size == (size_t)encoding->chunk_bytes)
        return true;
    return error_fail(error,
                      "the GPU made a bad chunk of '%s' (%s); please report this, and run again "
                      "with VOLPROC_CODECS=cores",
                      encoder->file, fault ? fault : "it is too short");
}

int64_t recoded_size(const Encoding *encoding, Bytes stream, void *workspace, const char *file,
                     Error *error) {
    // What the stream holds has been rearranged already, but decoding Blosc also undoes its
    // shuffle.
    Encoding compressing = *encoding;
    compressing.shuffle = encoding->shuffle && encoding->framing == FRAMING_BLOSC;
    compressing.predicted_row = 0;
    Encoder encoder;
    bool ok = encoder_open(&encoder, &compressing, 1, workspace, file, error) &&
              decompress(&encoder, stream, error) &&
              encoder_add(&encoder, 0, encoder_input_buffer(&encoder), error);
    int64_t bytes = ok ? encoder_take_batch(&encoder).bytes : 0;
    encoder_close(&encoder);
    return bytes;
}
