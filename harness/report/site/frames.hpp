// The frames of a failure's capture, as a ladder.
#pragma once

#include "harness/io/capture/annotated.hpp"
#include "harness/report/site/failures.hpp"

namespace mrc::site {

/// The frames of the findings and those around them or, with no finding, the last ones. Every header field of
/// the findings' frames follows.
Document frames_of(const capture::Annotated& file, const Evidence& evidence);

}  // namespace mrc::site
