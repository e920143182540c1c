// The variants that mixtures are made of. Private to this folder.
#pragma once

#include "conformance/devices/models.hpp"

namespace mrc::devices {

/// The group of variants that would hide the rest of a mixture, or whose hooks assume the first readings.
inline constexpr std::string_view alone = "alone";

const std::vector<Variant>& single_variants();

/// Those that were written without sight of the cases, to differ as silicon and firmware would.
std::vector<Variant> hardware_variants();

}  // namespace mrc::devices
