// Raw Ethernet frames on a real port, in bursts and with no copy of our own. libpcap and DPDK stand behind
// it.
#pragma once

#include <memory>

#include "conformance/tester/fixture.hpp"

namespace mrc::ports {

/// A frame exceeds its interface's MTU.
class FrameTooLong : public tester::RigError {
 public:
  using RigError::RigError;
};

/// With room to spare: the largest PMTU under SRv6, in a VLAN. Shorter slots let a ring hold more frames.
inline constexpr std::size_t longest_mrc_frame = 4480;

struct PortOptions {
  /// How long a full queue may keep a frame waiting. After that the link is taken for dead, and the frame for
  /// lost.
  Duration patience = std::chrono::milliseconds(5);
  /// A port that only sends is faster.
  bool receives = true;
  std::size_t longest_frame = 9216;
};

struct Received {
  Instant time;
  Bytes frame;
};

/// Any call may throw RigError if the port fails.
class RawPort {
 public:
  static constexpr std::size_t burst = 32;

  RawPort(const RawPort&) = delete;
  RawPort& operator=(const RawPort&) = delete;
  virtual ~RawPort() = default;

  const std::string& name() const { return name_; }
  virtual MacAddress mac() const = 0;
  virtual bool has_link() const = 0;
  /// How long its link may take to come up.
  virtual Duration link_timeout() const { return std::chrono::seconds(3); }

  /// Room for the next frame, to be filled before the next call. It leaves with its burst, or at flush().
  MutableBytes claim(std::size_t size);
  // GCC 12's ranges::copy would move constant bytes one at a time.
  void queue(Bytes frame) { std::copy(frame.begin(), frame.end(), claim(frame.size()).begin()); }
  /// Sends what is queued. Then throws FrameTooLong, if any frame since the last call was.
  void flush();
  void send(Bytes frame) {
    queue(frame);
    flush();
  }

  /// Returns at once. The bytes are valid until the next call.
  virtual std::optional<Received> receive() = 0;
  /// Readable when receive() may have a frame. Negative if the port must be polled.
  virtual int descriptor() const = 0;
  /// The most by which a frame's time may have been late, since the last call.
  virtual Duration take_blur() { return {}; }

  /// How many frames this port itself has dropped, on the way out and on the way in.
  std::uint64_t unsent() const { return unsent_; }
  virtual std::uint64_t missed() = 0;
  std::uint64_t lost() { return unsent() + missed(); }

 protected:
  RawPort(std::string name, const PortOptions& options)
      : name_(std::move(name)), patience_(options.patience) {}

  /// Room for the burst's frame number `index`.
  virtual MutableBytes place(std::size_t index, std::size_t size) = 0;
  /// Offers the burst's frames from `first` up to `end`, and returns how many were taken or rejected.
  virtual std::size_t transmit(std::size_t first, std::size_t end) = 0;
  virtual void discard(std::size_t /*first*/, std::size_t /*end*/) {}
  void reject_as_too_long(std::size_t size);

 private:
  void send_burst();

  std::string name_;
  Duration patience_;
  std::size_t queued_ = 0;
  std::uint64_t unsent_ = 0;
  std::optional<std::size_t> too_long_;
};

using RawPorts = std::vector<std::unique_ptr<RawPort>>;

}  // namespace mrc::ports
