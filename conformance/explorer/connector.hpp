// Makes the QPs that steps ask for, and knows which choices the device, its agent and the rig allow.
#pragma once

#include "conformance/explorer/qp.hpp"

namespace mrc::explorer {

bool is_possible(const tester::Bench& bench, Choice choice);

class Connector {
 public:
  /// `steady` is the CC profile for the choice cc=steady.
  Connector(tester::Bench& bench, Arena& arena, std::optional<NsccConfig> steady)
      : bench_(bench), arena_(arena), steady_(steady) {}

  /// Choices that are not possible count as plain. Throws Refused as the device does, and then leaves no QP.
  Qp connect(Step step, const tester::CreateQp& call = {});

 private:
  RetryPolicy retry_for_silence(const Step& step) const;
  Qpn draw_peer_qpn(const Step& step, Qpn own);
  std::optional<EvProfile> profile_for(const Step& step, tester::Encapsulation form);

  tester::Bench& bench_;
  Arena& arena_;
  std::optional<NsccConfig> steady_;
  std::set<Qpn> peer_qpns_;
  Qpn last_peer_qpn_{};
  Psn last_first_psn_;
  /// A device has few profiles, so QPs share them.
  std::map<EvFormat, EvProfile> profiles_;
};

}  // namespace mrc::explorer
