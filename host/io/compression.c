/* A block is a tag of 3 bytes, the sizes after and before compression (3 bytes each), and data. */
#include "host/io/compression.h"

#include "device/portable/compiler.h"

#include <lz4.h>
#include <lzma.h>
#include <xxhash.h>
#include <zlib.h>
#include <zstd.h>

enum { TAG_SIZE = 3, BLOCK_HEADER_SIZE = 9, LZMA_MAX_MEMORY = 128 << 20 };

/* Each succeeds only if exactly `out_size` bytes come out. */
typedef bool Decoder(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size);

static bool decode_zlib(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  uLongf written = out_size;
  return uncompress(out, &written, in, in_size) == Z_OK && written == out_size;
}

static bool decode_lzma(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  uint64_t memory = LZMA_MAX_MEMORY;
  size_t used = 0, written = 0;
  return lzma_stream_buffer_decode(&memory, 0, NULL, in, &used, in_size, out, &written, out_size) ==
             LZMA_OK &&
         written == out_size;
}

/* A big-endian XXH64 of the LZ4 block comes before it. */
static bool decode_lz4(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  XXH64_canonical_t stored;
  if (in_size < sizeof stored) return false;
  memcpy(&stored, in, sizeof stored);
  const char *block = (const char *)in + sizeof stored;
  const size_t size = in_size - sizeof stored;
  return XXH64_hashFromCanonical(&stored) == XXH64(block, size, 0) &&
         LZ4_decompress_safe(block, (char *)out, (int)size, (int)out_size) == (int)out_size;
}

static bool decode_zstd(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size) {
  return ZSTD_decompress(out, out_size, in, in_size) == out_size;
}

/* Each returns the size of the result, or 0 if that is more than `room`. */
typedef size_t Encoder(const uint8_t *in, size_t size, uint8_t *out, size_t room);

static size_t encode_zlib(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
  uLongf written = room;
  return compress2(out, &written, in, size, COMPRESSION_LEVEL) == Z_OK ? written : 0;
}

static size_t encode_lzma(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
  size_t written = 0;
  return lzma_easy_buffer_encode(COMPRESSION_LEVEL, LZMA_CHECK_CRC32, NULL, in, size, out, &written,
                                 room) == LZMA_OK
             ? written
             : 0;
}

static size_t encode_lz4(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
  XXH64_canonical_t hash;
  if (room <= sizeof hash) return 0;
  char *block = (char *)out + sizeof hash;
  const size_t written =
      (size_t)LZ4_compress_default((const char *)in, block, (int)size, (int)(room - sizeof hash));
  XXH64_canonicalFromHash(&hash, XXH64(block, written, 0));
  memcpy(out, &hash, sizeof hash);
  return written ? sizeof hash + written : 0;
}

static size_t encode_zstd(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
  const size_t written = ZSTD_compress(out, room, in, size, COMPRESSION_LEVEL);
  return ZSTD_isError(written) ? 0 : written;
}

static const struct Codec {
  const char *tag, *name, *option;
  Decoder *decode;
  Encoder *encode;
} CODECS[] = {
    {"ZL\x08", "zlib", "zlib", decode_zlib, encode_zlib},
    {"XZ\x00", "LZMA", "lzma", decode_lzma, encode_lzma},
    {"L4\x01", "LZ4", "lz4", decode_lz4, encode_lz4},
    {"ZS\x01", "Zstandard", "zstd", decode_zstd, encode_zstd},
};

static size_t load_u24(const uint8_t *bytes) { return load_u16(bytes) | (size_t)bytes[2] << 16; }
static size_t stored_size(const uint8_t *block) { return load_u24(block + TAG_SIZE); }
static size_t original_size(const uint8_t *block) { return load_u24(block + TAG_SIZE + 3); }

size_t decompressed_size(const uint8_t *body, size_t size) {
  size_t total = 0, offset = 0;
  for (; offset + BLOCK_HEADER_SIZE <= size;
       offset += BLOCK_HEADER_SIZE + stored_size(body + offset))
    total += original_size(body + offset);
  return offset == size ? total : 0;
}

static bool decode_block(const uint8_t *block, uint8_t *out, Error *error) {
  for (size_t i = 0; i < COUNT_OF(CODECS); i++) {
    if (memcmp(block, CODECS[i].tag, TAG_SIZE) != 0) continue;
    return CODECS[i].decode(block + BLOCK_HEADER_SIZE, stored_size(block), out,
                            original_size(block)) ||
           FAIL(error, "the %s data are corrupt", CODECS[i].name);
  }
  return FAIL(error, "unknown compression codec %02X %02X %02X", block[0], block[1], block[2]);
}

bool decompress(const uint8_t *body, size_t size, size_t max_size, Buffer *out, Error *error) {
  const size_t total = decompressed_size(body, size);
  if (!total) return FAIL(error, "the sizes of the compressed blocks do not fit the record");
  if (total > max_size)
    return FAIL(error, "%zu bytes once decompressed, above the limit of %zu", total, max_size);
  /* Memory grows block by block, so that sizes which are only claimed cost none. */
  const size_t size_before = out->size;
  for (const uint8_t *block = body; block < body + size;
       block += BLOCK_HEADER_SIZE + stored_size(block)) {
    if (decode_block(block, buffer_extend(out, original_size(block)), error)) continue;
    out->size = size_before;
    return false;
  }
  return true;
}

const Codec *codec_find(const char *name, Error *error) {
  for (size_t i = 0; i < COUNT_OF(CODECS); i++)
    if (strcmp(CODECS[i].option, name) == 0) return &CODECS[i];
  error_set(error, "there is no codec '%s': choose zstd, lz4, zlib or lzma", name);
  return NULL;
}

size_t compress_block(const Codec *codec, const uint8_t *body, size_t size, Buffer *out) {
  enum { SIZE_BYTES = 3 };
  if (size >> 8 * SIZE_BYTES) return 0;
  uint8_t *block = buffer_reserve(out, BLOCK_HEADER_SIZE + size);
  const size_t stored = codec->encode(body, size, block + BLOCK_HEADER_SIZE, size);
  memcpy(block, codec->tag, TAG_SIZE);
  memcpy(block + TAG_SIZE, &stored, SIZE_BYTES);
  memcpy(block + TAG_SIZE + SIZE_BYTES, &size, SIZE_BYTES);
  return stored ? BLOCK_HEADER_SIZE + stored : 0;
}
