#include "conformance/cases/cases.hpp"

namespace mrc::cases {

std::string_view why_untestable(RequirementId requirement) {
  constexpr std::string_view no_shortage =
      "Nothing that a peer may send makes a correct device run out of bitmap or buffer, or meet an "
      "unexpected event.";
  constexpr std::string_view inner_rtt =
      "RTT samples never leave the device, and one that is misread moves the window no more than NSCC's own "
      "freedom does.";
  struct Entry {
    RequirementId id;
    std::string_view reason;
  };
  constexpr auto reasons = std::to_array<Entry>({
      {"MRC-7.4.4-7", no_shortage},
      {"MRC-7.4.7-2",
       "7.4.7 asks for the control class and Table 7-8 allows any, so no answer is wrong. Reports give the "
       "class under open point A9."},
      {"MRC-7.5.1-1",
       "The software API has no switch for it, and a penalty of 0 shows only that the responder was not "
       "congested."},
      {"MRC-7.5.3-2", no_shortage},
      {"MRC-8.4-1", inner_rtt},
      {"MRC-8.4-2", inner_rtt},
      {"MRC-8.7-1",
       "The moment at which a packet is charged is inside the device. One that never leaves looks like one "
       "that was lost."},
      {"MRC-10.2.1-2",
       "6.3.3 makes it the application's duty, so a device that sends whatever is posted is right."},
  });
  for (const auto& [id, reason] : reasons) {
    if (id == requirement) {
      return reason;
    }
  }
  return {};
}

}  // namespace mrc::cases
