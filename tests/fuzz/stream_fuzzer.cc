// Whatever the bytes, the reader refuses them or hands out ids that can be followed.
#include "tests/support/stream_oracle.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  perfd::test::ReadInPieces(bytes, 1 + size / 3);

  // Few mutations survive a checksum, so the bytes are also tried as what lies inside it.
  for (uint32_t version = 1; version <= perfd::kStreamVersion; ++version) {
    perfd::BatchDecoder decoder(version);
    if (auto batch = decoder.Decode(bytes); batch.ok()) {
      perfd::TableBuilder builder;
      perfd::TableImporter(decoder.tables(), builder).Import(*batch);
    }
  }
  return 0;
}
