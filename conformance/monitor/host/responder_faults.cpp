// The requests that a responder must or may refuse (Tables 6-14 and 6-15), and its NAKs.
#include <fmt/format.h>

#include "conformance/monitor/host/responder_model.hpp"
#include "reference/wire/text.hpp"

namespace mrc::monitor {
namespace {

using wire::Syndrome;

/// By the opcode alone, or for an Only packet by dmalen too.
bool has_legal_size(wire::Opcode opcode, const wire::Write& write, std::uint32_t pmtu) {
  const std::size_t size = write.payload.size();
  if (!ends_message(opcode)) {
    return size == pmtu;
  }
  return size <= pmtu && (starts_message(opcode) ? size == write.reth.dmalen : size > 0);
}

/// A responder that keeps nothing for a message can check this too, and need not.
bool agrees_with_dmalen(wire::Opcode opcode, const wire::Write& write, std::uint32_t pmtu) {
  const std::uint32_t dmalen = write.reth.dmalen;
  if (!ends_message(opcode)) {
    return dmalen > (starts_message(opcode) ? pmtu : 2 * pmtu);
  }
  return starts_message(opcode) || (dmalen > pmtu && write.payload.size() == (dmalen - 1) % pmtu + 1);
}

}  // namespace

void ResponderModel::add_fault(Fault fault, const ObservedPacket& request, Index index) {
  fault.index = index;
  fault.frame = request.origin.frame;
  fault.is_due = index == in_order_ + 1 && refused_.empty();
  faults_.push_back(fault);
  qp_.may_fail = qp_.may_fail_otherwise = true;
  qp_.excuse();
}

bool ResponderModel::find_faults(const ObservedPacket& request, Index index) {
  const std::size_t known = faults_.size();
  const auto add = [&](const Fault& fault) { add_fault(fault, request, index); };
  const auto* write = request.as<wire::Write>();
  if (write == nullptr) {
    // RC's responses to reads and atomics are no requests, and a QP drops them.
    const std::uint8_t code = raw(request.bth().opcode);
    add({"MRC-6.3.5-1", Syndrome::invalid_request, "an unsupported opcode",
         (code < 0xCD || code > 0xD2) && is_mrc(request.bth().opcode)});
    return false;
  }
  const wire::Opcode opcode = request.bth().opcode;
  if (!has_legal_size(opcode, *write, qp_.terms.pmtu)) {
    add({"MRC-6.3.5-3", Syndrome::invalid_request, "a payload that does not fit its opcode or dmalen"});
  } else if (!agrees_with_dmalen(opcode, *write, qp_.terms.pmtu)) {
    add({"MRC-6.3.5-3", Syndrome::invalid_request, "a dmalen that does not fit its payload",
         /*is_sure=*/false});
  }

  // As in RC, a write of no bytes needs no valid key.
  const MemoryModel::Region* region = qp_.memory.find_remote(write->reth.r_key);
  std::optional<Fault> denial;
  if (write->payload.empty()) {
    if (!qp_.remote_write) {
      denial = {"MRC-6.3.5-8", Syndrome::remote_access, "no right on its QP", /*is_sure=*/false};
    }
  } else if (region == nullptr) {
    denial = qp_.memory.was_removed(write->reth.r_key)
                 ? Fault{"MRC-6.3.5-8", Syndrome::remote_access, "a deregistered r_key"}
                 : Fault{"MRC-6.3.5-2", Syndrome::remote_access, "an unknown r_key"};
  } else if (!region->call.remote_write) {
    denial = {"MRC-6.3.5-2", Syndrome::remote_access, "a key that lacks the remote write right"};
  } else if (region->call.other_domain || !qp_.remote_write) {
    denial = {"MRC-6.3.5-8", Syndrome::remote_access,
              qp_.remote_write ? "a key of another protection domain" : "no right on its QP"};
  } else if (!region->covers(write->reth.va, write->payload.size())) {
    add({"MRC-6.2.2.2-4", Syndrome::remote_access, "bytes outside its region"});
  } else if (starts_message(opcode) && !region->covers(write->reth.va, write->reth.dmalen)) {
    add({"MRC-6.2.2.2-4", Syndrome::remote_access, "a message that ends outside its region",
         /*is_sure=*/false});
  }
  if (denial) {
    add(*denial);
  } else if (faults_.size() > known && region != nullptr) {
    qp_.memory.allow(*write, *region);
  }
  if (faults_.size() > known) {
    qp_.memory.forbid(request, {faults_.back().requirement, "must be refused", request.origin.frame});
  }
  // Another copy of the PSN may be the one that counts.
  const Slot* earlier = flow_.history.find(index);
  for (Fault& fault : faults_) {
    const bool has_good_copy = faults_.size() == known || (earlier != nullptr && earlier->arrived);
    fault.is_sure = fault.is_sure && (fault.index != index || !has_good_copy ||
                                      fault.syndrome == Syndrome::remote_operational);
  }
  return faults_.size() == known;
}

void ResponderModel::handle_deregistration(MemoryKey r_key) {
  for (Index index = acked_ + 1; index <= highest_; ++index) {
    if (const Slot* slot = flow_.history.find(index);
        slot != nullptr && slot->request && slot->request->r_key == r_key) {
      faults_.push_back({"MRC-6.3.5-8", Syndrome::remote_access, "a deregistered r_key", /*is_sure=*/false,
                         index, slot->arrived_in});
      qp_.may_fail = qp_.may_fail_otherwise = true;
      qp_.excuse();
      return;
    }
  }
}

void ResponderModel::handle_event() {
  has_told_software_ = true;
  if (nak_) {
    qp_.hold("MRC-6.3.5-9");
  }
}

const ResponderModel::Fault* ResponderModel::due_fault() const {
  const auto due =
      std::ranges::find_if(faults_, [](const Fault& fault) { return fault.is_sure && fault.is_due; });
  return due != faults_.end() && !nak_ && !qp_.doom ? &*due : nullptr;
}

void ResponderModel::handle_nak(const ObservedPacket& reply, Syndrome syndrome) {
  // The rules report these two.
  if (syndrome == Syndrome::sequence_error) {
    return;
  }
  if (is_rnr_nak(syndrome)) {
    qp_.spoil();
    return;
  }
  const FrameNumber frame = reply.origin.frame;
  if (faults_.empty() && void_ && (is_void_fresh_ || flow_.index_of(reply.bth().psn) == void_index_)) {
    qp_.blame(*void_, fmt::format("{}, in frame {}", to_string(syndrome), raw(frame)));
  }
  // A QP that has failed for another cause may refuse anything.
  if (faults_.empty() && (qp_.may_fail || !qp_.require("MRC-6.3.1-3", false, [&] {
        return Claim{"Answer to valid writes", "no NAK", to_string(syndrome), frame, Evidence::conclusive};
      }))) {
    return;
  }
  const auto match = std::ranges::find(faults_, syndrome, &Fault::syndrome);
  const Fault& fault = match != faults_.end() ? *match : faults_.front();
  if (!qp_.require(fault.requirement, match != faults_.end(), [&] {
        return Claim{fmt::format("Answer to a request with {}", fault.what), to_string(fault.syndrome),
                     to_string(syndrome), frame, Evidence::conclusive};
      })) {
    return;
  }
  // RC has a NAK name the offending PSN, and Table 7-6 can be read to ask for the one before.
  if (const Index named = flow_.index_of(reply.bth().psn);
      faults_.size() == 1 && fault.is_sure && fault.is_due) {
    qp_.check(fault.requirement, named == fault.index || named == fault.index - 1, [&] {
      return Claim{fmt::format("bth.psn of the NAK for a request with {}", fault.what), "the request's",
                   fmt::format("{:+} from that", named - fault.index), frame};
    });
  }
  nak_ = nak_.value_or(frame);
  qp_.doom_by("MRC-6.3.5-6", frame);
}

}  // namespace mrc::monitor
