// A packet's fields by their public names, such as "seth.cack_psn": to read, to set and to match.
#pragma once

#include <deque>

#include "conformance/scripts/value.hpp"
#include "reference/wire/packet.hpp"

namespace mrc::scripts {

/// The whole name of a field that a packet with this opcode can have. `key` may leave the header out, if that
/// leaves one choice or the inner IP header's.
std::string full_name(wire::Opcode opcode, std::string_view key);
/// Nil if this packet lacks it. A flag is 0 or 1, and an address text.
Value field_of(const wire::Packet& packet, std::string_view name);
/// It has one bit.
bool is_flag(wire::Opcode opcode, std::string_view name);
wire::Opcode opcode_named(const Value& name);
/// The number that a flag, or a name such as "no_resource", stands for in that field. Any other value stays.
Value plain_value(std::string_view name, const Value& value);

/// A header that is optional is added with its first field. Bytes that the packet points to go into
/// `storage`.
void set_fields(wire::Packet& packet, const Table& fields, std::deque<Buffer>& storage);

/// What some fields should be. Each is a value, a list of values, or a table with `min` and `max`.
class Pattern {
 public:
  Pattern(wire::Opcode opcode, const Table& fields);

  struct Mismatch {
    std::string field;
    std::string expected;
    std::string observed;
  };
  std::vector<Mismatch> mismatches(const wire::Packet& packet) const;
  /// For example " with bth.rtx = 1". Empty if it has no field.
  std::string show() const;

 private:
  struct Wish {
    std::string field;
    std::vector<Value> allowed;
    std::optional<std::pair<std::int64_t, std::int64_t>> range;

    std::string show() const;
  };
  std::vector<Wish> wishes_;
};

}  // namespace mrc::scripts
