#include "conformance/bench/copy_checks.hpp"

#include <fmt/core.h>

namespace mrc::bench {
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

void check_copy(Bench& bench, const Record* first, const Record& record) {
  if (first == nullptr && record.bth().rtx && bench.has_changed_ports()) {
    bench.doubt_everything(fmt::format(
        "The first copy of frame {} seems to have died on a port that was down", raw(record.number)));
    return;
  }
  if (first == nullptr) {
    bench.check_equal("MRC-6.2.2.1-3", "bth.rtx of a first transmission", false, record.bth().rtx,
                      record.number);
    return;
  }
  // An exact copy on the heels of the first may be the network's, and not the device's.
  if (!record.bth().rtx && record.time - first->time < bench.profile().timing.settle &&
      std::ranges::equal((*record.parsed)->inner.last(wire::icrc_size),
                         (*first->parsed)->inner.last(wire::icrc_size))) {
    bench.doubt_everything(fmt::format("The network seems to duplicate frames: frame {} repeats frame {}",
                                       raw(record.number), raw(first->number)));
    return;
  }
  bench.check_equal("MRC-7.4.4-1", "bth.rtx of a retransmission", true, record.bth().rtx, record.number);
  const auto changed = difference(*first, record);
  bench.check("MRC-7.4.4-12", !changed,
              {"Content of a retransmission", fmt::format("that of frame {}", raw(first->number)),
               fmt::format("another {}", changed.value_or("")), record.number});

  const wire::Write& original = *first->as<wire::Write>();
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

}  // namespace mrc::bench
