// Raw frames on a network interface, through libpcap.
#pragma once

#include <memory>
#include <string>

#include "conformance/bench/fixture.hpp"

struct pcap;

namespace mrc::ports {

/// A frame exceeds its interface's MTU.
class FrameTooLong : public bench::RigError {
 public:
  using RigError::RigError;
};

class PcapPort : public bench::Port {
 public:
  /// Throws RigError, with a likely mend, if the interface cannot be opened.
  explicit PcapPort(std::string interface);

  void send(Bytes frame) override;
  std::optional<bench::Arrival> receive() override;
  std::uint64_t lost() override;

  /// Readable when receive() may have a frame.
  int descriptor() const;

 private:
  [[noreturn]] void fail(std::string_view doing) const;

  std::string interface_;
  std::unique_ptr<pcap, void (*)(pcap*)> handle_;
  std::uint64_t unsent_or_cut_ = 0;
};

}  // namespace mrc::ports
