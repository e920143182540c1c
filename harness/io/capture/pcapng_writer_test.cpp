#include "harness/io/capture/pcapng_writer.hpp"

#include <gtest/gtest.h>
#include <pcap/pcap.h>

namespace mrc::capture {
namespace {

TEST(PcapngWriter, LibpcapReadsBackEveryFrameAndNanosecond) {
  const std::vector<Buffer> frames{Buffer(61, 0xAB), Buffer(4200, 0xCD)};
  const Instant start(Duration(1'800'000'000'123'456'789));
  PcapngWriter writer("a run");
  writer.add(start, writer.add_interface("plane0"), PcapngWriter::Direction::outbound, frames[0],
             "odd-length comment!");
  writer.add(start, writer.add_interface("plane1"), PcapngWriter::Direction::inbound, frames[1]);

  std::string bytes = writer.take_bytes();
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  pcap* reader = pcap_fopen_offline_with_tstamp_precision(fmemopen(bytes.data(), bytes.size(), "r"),
                                                          PCAP_TSTAMP_PRECISION_NANO, error.data());
  ASSERT_NE(reader, nullptr) << error.data();
  EXPECT_EQ(pcap_datalink(reader), DLT_EN10MB);
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  for (const Buffer& frame : frames) {
    ASSERT_EQ(pcap_next_ex(reader, &header, &data), 1) << pcap_geterr(reader);
    EXPECT_EQ(Buffer(data, data + header->caplen), frame);
    EXPECT_EQ(header->ts.tv_sec, 1'800'000'000);
    EXPECT_EQ(header->ts.tv_usec, 123'456'789);
  }
  EXPECT_EQ(pcap_next_ex(reader, &header, &data), PCAP_ERROR_BREAK);
  pcap_close(reader);
}

}  // namespace
}  // namespace mrc::capture
