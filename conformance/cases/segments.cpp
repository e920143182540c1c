#include "conformance/cases/segments.hpp"

namespace mrc::cases {

void check_segments(Bench& bench, const Work& work, const Records& packets, std::uint32_t pmtu) {
  bench.check_equal("MRC-6.2.2.2-1",
                    fmt::format("Packets of a {}-byte message at PMTU {}", work.data.size(), pmtu),
                    static_cast<std::size_t>(work.count), packets.size(), packets.back()->number);
  Buffer joined;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const Write& write = *packets[i]->as<Write>();
    const FrameNumber frame = packets[i]->number;
    const Opcode opcode = write_opcode(i, packets.size(), work.request.immediate.has_value());
    bench.check(
        "MRC-6.2.2-1", packets[i]->opcode == opcode,
        conclusive({"Opcode of a write packet", to_string(opcode), to_string(packets[i]->opcode), frame}));
    if (i + 1 < packets.size() || write.payload.size() > pmtu) {
      bench.check_equal("MRC-6.2.2.2-1", "Payload bytes of a packet that should fill the PMTU", pmtu,
                        write.payload.size(), frame);
    }
    // As in RC, address and key mean nothing in a write of no bytes.
    if (!work.data.empty()) {
      const std::uint64_t va = work.request.remote_address + i * pmtu;
      bench.check(
          "MRC-6.2.2.2-2", write.reth.va == va,
          conclusive({"reth.va", fmt::format("{:#x}", va), fmt::format("{:#x}", write.reth.va), frame}));
      bench.check_equal("MRC-6.2.2.2-3", "reth.r_key", work.request.r_key, write.reth.r_key, frame);
    }
    bench.check_equal("MRC-6.2.2.2-3", "reth.dmalen, which is the whole message's length",
                      work.request.length, write.reth.dmalen, frame);
    if (write.immdt && work.request.immediate) {
      bench.check_equal("MRC-6.2.2-1", "immdt.value", *work.request.immediate, write.immdt->value, frame);
    }
    joined.insert(joined.end(), write.payload.begin(), write.payload.end());
  }
  bench.check("MRC-6.2.2.2-1", std::equal(joined.begin(), joined.end(), work.data.begin(), work.data.end()),
              conclusive({"The payloads of a message, joined",
                          fmt::format("the {} bytes that were posted", work.data.size()),
                          fmt::format("{} bytes that differ", joined.size()), packets.back()->number}));
}

}  // namespace mrc::cases
