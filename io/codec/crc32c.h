// The CRC-32C (Castagnoli) checksum, which Zarr puts after chunks and shards' indices. None of the
// codecs' libraries exports it. Any thread may call this.
#pragma once

#include <stddef.h>
#include <stdint.h>

uint32_t crc32c(const void *data, size_t size);
