#include "harness/io/capture/byte_source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace mrc::capture {
namespace {

/// Small enough to be still in the cache when its frames are judged.
constexpr std::size_t piece = 128 << 10;

[[noreturn]] void fail() {
  throw Unreadable(std::string("cannot read it: ") + std::strerror(errno));
}

}  // namespace

void ByteSource::fill(std::size_t count) {
  if (start_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= start_;
    start_ = 0;
  }
  buffer_.resize(std::max({buffer_.size(), count, piece}));
  for (std::size_t added = 1; end_ < count && added > 0; end_ += added) {
    added = producer_(MutableBytes(buffer_).subspan(end_));
  }
}

Bytes ByteSource::take(std::size_t count) {
  const Bytes bytes = peek(count);
  if (bytes.size() < count) {
    throw EndsEarly("it ends in the middle of a record");
  }
  start_ += count;
  return bytes;
}

void ByteSource::skip(std::size_t count) {
  while (count > 0) {
    count -= take(std::min(count, piece)).size();
  }
}

Producer from_file(const std::string& path, std::uint64_t& bytes_read,
                   const std::function<bool()>& should_stop) {
  // Without O_NONBLOCK, opening a FIFO that has no writer yet would wait through Ctrl-C.
  const int opened = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (opened < 0) {
    fail();
  }
  const std::shared_ptr<void> closer(nullptr, [opened](void* /*none*/) { close(opened); });
  if (isatty(opened) == 1) {
    throw Unreadable("it is a terminal; name a file, or pipe a capture in");
  }
  return [opened, closer, should_stop, &bytes_read](MutableBytes room) -> std::size_t {
    // No wait is long, because a signal that comes just before one would not end it.
    constexpr int longest_wait_ms = 100;
    for (pollfd wanted{.fd = opened, .events = POLLIN}; poll(&wanted, 1, longest_wait_ms) <= 0;) {
      if (should_stop && should_stop()) {
        return 0;
      }
    }
    const ssize_t count = read(opened, room.data(), room.size());
    if (count < 0) {
      fail();
    }
    bytes_read += static_cast<std::size_t>(count);
    return static_cast<std::size_t>(count);
  };
}

Input file_input(const std::string& path, std::uint64_t& bytes_read,
                 const std::function<bool()>& should_stop) {
  std::error_code unknown;
  if (path == "-" || !std::filesystem::is_regular_file(path, unknown)) {
    return {path == "-" ? "standard input" : path, from_file(path, bytes_read, should_stop),
            /*is_pipe=*/true};
  }
  return {path, [path, &bytes_read, opened = Producer()](MutableBytes room) mutable {
            if (!opened) {
              opened = from_file(path, bytes_read);
            }
            return opened(room);
          }};
}

Producer from_memory(Bytes bytes) {
  return [bytes](MutableBytes room) mutable {
    const std::size_t count = std::min(bytes.size(), room.size());
    std::copy_n(bytes.begin(), count, room.begin());
    bytes = bytes.subspan(count);
    return count;
  };
}

}  // namespace mrc::capture
