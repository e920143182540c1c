// The operands and options that `mrc check` and `mrc decode` share.
#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/io/capture/merger.hpp"

namespace mrc::cli {

/// `bytes_read` outlives the inputs. Throws InputError.
std::vector<capture::Input> open_captures(const Arguments& arguments, std::uint64_t& bytes_read);

Option port_option();
std::vector<std::uint16_t> ports_given(const Arguments& arguments);

}  // namespace mrc::cli
