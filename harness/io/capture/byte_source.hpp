// A stream of bytes that is read in large pieces and handed out without a copy.
#pragma once

#include <functional>
#include <memory>

#include "harness/io/capture/record.hpp"

namespace mrc::capture {

/// Fills a part of its argument and returns how much, or 0 at the end. Throws Unreadable.
using Producer = std::function<std::size_t(MutableBytes)>;

class ByteSource {
 public:
  explicit ByteSource(Producer producer) : producer_(std::move(producer)) {}

  /// The next `count` bytes, or fewer at the end. They are valid until the next peek().
  Bytes peek(std::size_t count) {
    if (end_ - start_ < count) {
      fill(count);
    }
    return {buffer_.data() + start_, std::min(count, end_ - start_)};
  }
  /// Like peek(), and moves past them. Throws EndsEarly if there are fewer.
  Bytes take(std::size_t count);
  /// Any amount, in bounded memory. Throws EndsEarly.
  void skip(std::size_t count);

 private:
  void fill(std::size_t count);

  Producer producer_;
  Buffer buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
};

/// `path` may be "-" for standard input. `bytes_read` outlives the producer. The wait for a silent pipe ends
/// the input once `should_stop` holds. Throws Unreadable.
Producer from_file(const std::string& path, std::uint64_t& bytes_read,
                   const std::function<bool()>& should_stop = {});
Producer from_memory(Bytes bytes);

/// One capture. A copy that is made before the first read starts at the beginning, unless it `is_pipe`.
struct Input {
  std::string name;
  Producer producer;
  bool is_pipe = false;
};
/// Like from_file(), but a plain file is open only from the first read on.
Input file_input(const std::string& path, std::uint64_t& bytes_read,
                 const std::function<bool()>& should_stop = {});

/// What `source` holds, in any compression that libarchive knows, or in none. Throws Unreadable.
ByteSource decompressed(ByteSource source);

}  // namespace mrc::capture
