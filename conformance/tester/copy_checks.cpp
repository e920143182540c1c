#include "conformance/tester/copy_checks.hpp"

#include <fmt/format.h>

#include "conformance/tester/records.hpp"

namespace mrc::tester {
namespace {

/// The first thing that differs between two writes, leaving out the METH and what a retransmission may
/// change.
std::optional<std::string_view> difference(const Record& a, const Record& b) {
  const wire::Write& x = *a.as<wire::Write>();
  const wire::Write& y = *b.as<wire::Write>();
  if (a.bth().opcode != b.bth().opcode) {
    return "opcode";
  }
  if (x.reth.va != y.reth.va || x.reth.r_key != y.reth.r_key || x.reth.dmalen != y.reth.dmalen) {
    return "RETH";
  }
  if (x.immdt && x.immdt->value != y.immdt->value) {
    return "immediate";
  }
  if (!std::equal(x.payload.begin(), x.payload.end(), y.payload.begin(), y.payload.end())) {
    return "payload";
  }
  return std::nullopt;
}

}  // namespace

void check_copy(Bench& bench, const Record& earlier, const Record& record) {
  const bool is_exact = std::ranges::equal((*record.parsed)->inner.last(wire::icrc_size),
                                           (*earlier.parsed)->inner.last(wire::icrc_size));
  // An exact copy on the heels of the first may be the network's, and not the device's.
  if (is_exact && !record.bth().rtx && record.time - earlier.time < bench.profile().timing.settle) {
    bench.doubt_everything(fmt::format("The network seems to duplicate frames: frame {} repeats frame {}",
                                       raw(record.number), raw(earlier.number)));
    return;
  }
  bench.check_equal("MRC-7.4.4-1", "bth.rtx of a retransmission", true, record.bth().rtx || earlier.bth().rtx,
                    record.number, is_exact ? Evidence::circumstantial : Evidence::conclusive);
  const auto changed = difference(earlier, record);
  bench.check("MRC-7.4.4-12", !changed,
              conclusive({"Content of a retransmission", fmt::format("that of frame {}", raw(earlier.number)),
                          fmt::format("another {}", changed.value_or("")), record.number}));
  const wire::Write& original = *earlier.as<wire::Write>();
  const wire::Meth& meth = record.as<wire::Write>()->meth;
  for (const RequirementId requirement : {RequirementId("MRC-7.4.4-12"), RequirementId("MRC-6.2.2.4-1")}) {
    bench.check_equal(requirement, "meth.msn of a retransmission", original.meth.msn, meth.msn,
                      record.number);
  }
  // RQMSN is undefined outside a WriteIMM, which only its last packet shows it to be.
  if (original.immdt) {
    for (const RequirementId requirement : {RequirementId("MRC-7.4.4-12"), RequirementId("MRC-6.2.2.4-2")}) {
      bench.check_equal(requirement, "meth.rqmsn of a retransmission", original.meth.rqmsn, meth.rqmsn,
                        record.number);
    }
  }
}

}  // namespace mrc::tester
