#include <archive.h>

#include "harness/io/capture/byte_source.hpp"

namespace mrc::capture {
namespace {

class Decompressor {
 public:
  explicit Decompressor(ByteSource source) : source_(std::move(source)) {
    archive_read_support_filter_all(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
    archive_entry* entry = nullptr;
    expect(archive_read_open(archive_.get(), this, nullptr, feed, nullptr) == ARCHIVE_OK &&
           archive_read_next_header(archive_.get(), &entry) >= ARCHIVE_OK);
  }

  std::size_t read(MutableBytes room) {
    const la_ssize_t count = archive_read_data(archive_.get(), room.data(), room.size());
    expect(count >= 0);
    return static_cast<std::size_t>(count);
  }

 private:
  static la_ssize_t feed(archive* reader, void* client, const void** bytes) try {
    auto& self = *static_cast<Decompressor*>(client);
    const Bytes next = self.source_.take(self.source_.peek(16 << 10).size());
    self.has_ended_ = next.empty();
    *bytes = next.data();
    return std::ssize(next);
  } catch (const Unreadable& error) {
    archive_set_error(reader, EIO, "%s", error.what());
    return -1;
  }

  void expect(bool holds) const {
    if (!holds && has_ended_) {
      throw EndsEarly("its compressed stream stops short, or is damaged");
    }
    if (!holds) {
      const char* cause = archive_error_string(archive_.get());
      throw Unreadable(std::string("it cannot be decompressed: ") + (cause != nullptr ? cause : "damaged"));
    }
  }

  ByteSource source_;
  bool has_ended_ = false;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace

ByteSource decompressed(ByteSource source) {
  return ByteSource([stream = std::make_shared<Decompressor>(std::move(source))](MutableBytes room) {
    return stream->read(room);
  });
}

}  // namespace mrc::capture
