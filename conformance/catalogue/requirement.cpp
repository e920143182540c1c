#include "conformance/catalogue/requirement.hpp"

namespace mrc {

constinit const std::array<Requirement, requirement_ids.size()> catalogue = std::to_array<Requirement>({
#include "requirements.inc"
});

}  // namespace mrc
