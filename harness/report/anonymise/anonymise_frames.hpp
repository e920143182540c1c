// A frame is built anew from the header fields that are safe to publish. All else becomes zeros.
#pragma once

#include "harness/io/capture/unwrap.hpp"
#include "harness/report/anonymise/stand_ins.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::site {

class FrameAnonymiser {
 public:
  explicit FrameAnonymiser(StandIns& stand_ins) : stand_ins_(stand_ins) {}

  struct Frame {
    Buffer bytes;  ///< Ethernet, without any mirror's tunnel.
    std::uint32_t length = 0;
  };
  /// A right iCRC, IPv4 checksum or FCS stays right, and a wrong one wrong. A frame that is not MRC keeps
  /// only its Ethernet header.
  Frame apply(const capture::Record& record);

 private:
  /// Virtual addresses within a message's reach of each other move together.
  struct Region {
    std::uint64_t latest;
    std::uint64_t shift;
  };

  Buffer ethernet_header(const capture::Unwrapped& link, std::uint16_t type);
  void copy_network(Bytes from, MutableBytes to, const wire::Envelope& envelope, const wire::Offsets& at);
  /// Each returns where the headers end.
  std::size_t copy_transport(Bytes from, MutableBytes to, const wire::Offsets& at);
  std::size_t copy_write(Bytes from, MutableBytes to, const wire::Offsets& at, const wire::Bth& bth);
  std::uint64_t moved(std::uint64_t va, Qpn qpn);

  StandIns& stand_ins_;
  std::set<std::uint16_t> ports_{wire::default_udp_port, wire::roce_udp_port};
  std::map<std::uint64_t, std::uint32_t> segments_;
  std::map<std::uint64_t, std::uint32_t> partitions_;
  std::map<std::uint64_t, std::uint32_t> keys_;
  std::map<std::uint64_t, std::uint32_t> immediates_;
  std::map<Qpn, std::vector<Region>> regions_;
};

}  // namespace mrc::site
