// The explorer's steps as a script, and back.
#pragma once

#include "conformance/scripts/script.hpp"

namespace mrc::scripts {

/// A script that takes `steps` as the case `origin` does with the case's own `seed`. `finding` is its first
/// comment.
std::string to_script(const tester::Case& origin, Seed seed, const tester::Sequence& steps,
                      std::string_view finding);

/// What device:explorer() returns: a method for each kind of step, and run().
std::shared_ptr<Object> make_walk(const tester::Case& origin, tester::Bench& bench);

}  // namespace mrc::scripts
