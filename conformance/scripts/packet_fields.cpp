#include "conformance/scripts/packet_fields.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "reference/wire/fields.hpp"

namespace mrc::scripts {
namespace {

using namespace wire;
using Constants = std::vector<std::pair<std::string, int>>;

/// Null if the field's values have no names.
const Constants* constants_of(std::string_view field) {
  static const Constants ecn{{"not_ect", 0}, {"ect1", 1}, {"ect0", 2}, {"ce", 3}};
  static const Constants op{{"port_status", raw(EndpointOp::port_status)},
                            {"ev_probe", raw(EndpointOp::ev_probe)}};
  static const std::map<std::string_view, Constants> all{
      {"bth.opcode",
       {{"write_first", raw(Opcode::write_first)},
        {"write_middle", raw(Opcode::write_middle)},
        {"write_last", raw(Opcode::write_last)},
        {"write_last_imm", raw(Opcode::write_last_imm)},
        {"write_only", raw(Opcode::write_only)},
        {"write_only_imm", raw(Opcode::write_only_imm)},
        {"ack", raw(Opcode::ack)},
        {"sack", raw(Opcode::sack)},
        {"nack", raw(Opcode::nack)},
        {"probe", raw(Opcode::probe)},
        {"endpoint_request", raw(Opcode::endpoint_request)},
        {"endpoint_response", raw(Opcode::endpoint_response)}}},
      {"aeth.syndrome",
       {{"ack", raw(Syndrome::ack)},
        {"sequence_error", raw(Syndrome::sequence_error)},
        {"invalid_request", raw(Syndrome::invalid_request)},
        {"remote_access", raw(Syndrome::remote_access)},
        {"remote_operational", raw(Syndrome::remote_operational)}}},
      {"neth.nack_reason",
       {{"trimmed", raw(NackReason::trimmed)},
        {"trimmed_lasthop", raw(NackReason::trimmed_lasthop)},
        {"no_bitmap", raw(NackReason::no_bitmap)},
        {"no_packet_buffer", raw(NackReason::no_packet_buffer)},
        {"no_resource", raw(NackReason::no_resource)},
        {"psn_out_of_window", raw(NackReason::psn_out_of_window)},
        {"unexpected_event", raw(NackReason::unexpected_event)}}},
      {"ip.ecn", ecn},
      {"outer.ecn", ecn},
      {"erth.op", op},
      {"eeth.op", op}};
  return all.contains(field) ? &all.at(field) : nullptr;
}

Body fullest_body(Opcode opcode) {
  const std::map<Opcode, Body> bodies{
      {Opcode::ack, Aeth{}},   {Opcode::sack, Sack{.pr = true}},   {Opcode::nack, Neth{}},
      {Opcode::probe, Peth{}}, {Opcode::endpoint_request, Erth{}}, {Opcode::endpoint_response, Eeth{}}};
  return bodies.contains(opcode) ? bodies.at(opcode) : Write{.tseth = Tseth{}, .immdt = ImmDt{}};
}

Packet fullest_packet(Opcode opcode) {
  return {{.ethernet = {.vlan = VlanTag{}}, .outer = Srv6{.srh = Srh{}}}, {}, fullest_body(opcode)};
}

std::vector<std::string> names_for(Opcode opcode) {
  Packet packet = fullest_packet(opcode);
  std::set<std::string> names;
  for (const char* address : {"::", "0.0.0.0"}) {
    packet.ip.src = *IpAddress::parse(address);
    for (const wire::Field& field : fields(packet)) {
      names.emplace(field.name);
    }
  }
  return {names.begin(), names.end()};
}

bool is_address(std::string_view name) {
  return name.ends_with(".src") || name.ends_with(".dst");
}

template <class Address>
Address address_in(std::string_view name, const Value& value) {
  const std::optional<Address> address = Address::parse(value.text(name));
  if (!address) {
    value.refuse(name, "an address");
  }
  return *address;
}

std::string shown(std::string_view field, const Value& value) {
  const auto* number = value.get_if<std::int64_t>();
  return number != nullptr && (field == "reth.va" || field == "seth.sack_bitmap")
             ? fmt::format("{:#x}", static_cast<std::uint64_t>(*number))
             : value.show();
}

/// Sets one field, in whichever header has it.
class Setter {
 public:
  Setter(std::string_view name, const Value& value, std::deque<Buffer>& storage)
      : name_(name), value_(value), storage_(storage) {}

  /// In bits, once it has been applied to a number.
  unsigned width() const { return width_; }

  /// False if the field follows from others.
  bool apply(Packet& packet) {
    if (name_.starts_with("outer.") || name_.starts_with("srh.")) {
      if (!packet.outer) {
        throw Mistake(
            fmt::format(R"(this packet has no outer header; set {} only if encapsulation ~= "ip")", name_));
      }
      visit(*packet.outer);
    }
    visit(packet.ethernet);
    visit("ip.", packet.ip);
    number("udp.sport", packet.udp.sport, 16);
    number("udp.dport", packet.udp.dport, 16);
    number("udp.checksum", packet.udp.checksum, 16);
    if (name_ == "udp.length") {
      number(name_, packet.udp.stated_length.emplace(), 16);
    }
    visit(packet.bth);
    std::visit([this](auto& body) { visit(body); }, packet.body);
    if (const auto* write = packet.as<Write>(); write != nullptr && name_.starts_with("tseth.")) {
      packet.bth.ts = true;
    } else if (write != nullptr && name_ == "payload.length") {
      packet.bth.pad = pad_for(write->payload.size());
    }
    return is_set_;
  }

 private:
  template <class T>
  void number(std::string_view name, T& member, unsigned width) {
    if (name == name_) {
      const std::int64_t span = width < 64 ? std::int64_t{1} << width : 0;
      const std::int64_t least = std::is_signed_v<T> ? -span / 2 : 0;
      member =
          from_raw<T>(static_cast<std::uint64_t>(width < 64 ? value_.integer(name, least, least + span - 1)
                                                            : value_.integer(name, INT64_MIN, INT64_MAX)));
      width_ = width;
      is_set_ = true;
    }
  }

  template <class Address>
  void address(std::string_view name, Address& member) {
    if (name == name_) {
      const auto given = address_in<Address>(name, value_);
      if constexpr (std::is_same_v<Address, IpAddress>) {
        if (given.is_v4() != member.is_v4()) {
          value_.refuse(name, "of the header's IP version");
        }
      }
      member = given;
      is_set_ = true;
    }
  }

  template <class Header>
  void visit(std::string_view prefix, std::optional<Header>& header) {
    if (name_.starts_with(prefix)) {
      visit(header ? *header : header.emplace());
    }
  }

  void visit(Ethernet& ethernet) {
    address("eth.dst", ethernet.dst);
    address("eth.src", ethernet.src);
    visit("vlan.", ethernet.vlan);
  }

  void visit(VlanTag& tag) {
    number("vlan.priority", tag.priority, 3);
    number("vlan.dei", tag.drop_eligible, 1);
    number("vlan.id", tag.id, 12);
  }

  void visit(const std::string& prefix, IpHeader& ip) {
    number(prefix + "dscp", ip.dscp, 6);
    number(prefix + "ecn", ip.ecn, 2);
    number(prefix + "flow_label", ip.flow_label, 20);
    number(prefix + (prefix == "ip." ? "ttl" : "hop_limit"), ip.ttl, 8);
    number(prefix + "id", ip.identification, 16);
    number(prefix + "df", ip.dont_fragment, 1);
    address(prefix + "src", ip.src);
    address(prefix + "dst", ip.dst);
  }

  void visit(Srv6& outer) {
    visit("outer.", outer.ip);
    visit("srh.", outer.srh);
    if (outer.srh && outer.srh->segments.empty()) {
      const Bytes own = outer.ip.dst.octets();
      outer.srh->segments = storage_.emplace_back(own.begin(), own.end());
    }
  }

  void visit(Srh& srh) {
    constexpr std::size_t most_segments = 16;
    number("srh.segments_left", srh.segments_left, 8);
    number("srh.flags", srh.flags, 8);
    number("srh.tag", srh.tag, 16);
    if (name_ == "srh.segments") {
      Buffer& list = storage_.emplace_back();
      for (const Value& segment : value_.each()) {
        const auto given = address_in<IpAddress>(name_, segment);
        if (given.is_v4() || list.size() == most_segments * Srh::segment_size) {
          value_.refuse(name_, "a list of up to 16 IPv6 addresses");
        }
        std::ranges::copy(given.octets(), std::back_inserter(list));
      }
      srh.segments = list;
      is_set_ = true;
    }
  }

  void visit(Write& write) {
    constexpr std::int64_t longest_payload = 8192;
    visit(write.meth);
    visit("tseth.", write.tseth);
    visit(write.reth);
    visit("immdt.", write.immdt);
    if (name_ == "payload.length") {
      Buffer& payload = storage_.emplace_back(write.payload.begin(), write.payload.end());
      payload.resize(value_.number<std::size_t>(name_, 0, longest_payload));
      write.payload = payload;
      is_set_ = true;
    }
  }

  template <class Header>
  void visit(Header& header) {
    if constexpr (!std::is_same_v<Header, Opaque> && !std::is_same_v<Header, Trimmed>) {
      Header::layout(header, [this]<class At>(std::string_view name, At /*bits*/, auto& member) {
        this->number(name, member, At::width);
      });
    }
  }

  std::string_view name_;
  const Value& value_;
  std::deque<Buffer>& storage_;
  unsigned width_ = 0;
  bool is_set_ = false;
};

/// Throws a Mistake if the field cannot hold `value`. Returns its width in bits, or 0 if that is not known.
unsigned try_number(Opcode opcode, std::string_view name, const Value& value) {
  if (is_address(name) || name == "srh.segments") {
    return 0;
  }
  Packet packet = fullest_packet(opcode);
  std::deque<Buffer> storage;
  Setter setter(name, value, storage);
  setter.apply(packet);
  return setter.width();
}

}  // namespace

std::string full_name(Opcode opcode, std::string_view key) {
  if (key == "ar") {
    return "bth.a";
  }
  std::vector<std::string> names = names_for(opcode);
  std::vector<std::string> fitting;
  std::ranges::copy_if(names, std::back_inserter(fitting), [&](std::string_view name) {
    return name == key || name.substr(name.find('.') + 1) == key;
  });
  if (const std::string inner = fmt::format("ip.{}", key);
      key != "id" && std::ranges::count(fitting, inner) != 0) {
    return inner;
  }
  if (fitting.size() > 1) {
    throw Mistake(fmt::format(R"('{}' could be {}; write it like ["{}"])", key, fmt::join(fitting, " or "),
                              fitting.back()));
  }
  if (fitting.empty()) {
    for (std::string& name : names) {
      name = key.find('.') == std::string_view::npos ? name.substr(name.find('.') + 1) : name;
    }
    throw Mistake(fmt::format("such a packet has no field '{}'; {}", key,
                              suggest(key, names, "mrc decode --json shows the fields of each kind")));
  }
  return fitting.front();
}

Value field_of(const Packet& packet, std::string_view name) {
  for (const wire::Field& field : fields(packet)) {
    if (field.name == name) {
      return std::visit(Overloaded{[](std::int64_t number) { return Value(number); },
                                   [&](const std::string& text) { return plain_value(name, text); },
                                   [](const std::vector<std::string>& list) {
                                     return Value(Table{.list = {list.begin(), list.end()}});
                                   }},
                        field.value);
    }
  }
  return {};
}

bool is_flag(Opcode opcode, std::string_view name) {
  return try_number(opcode, name, 0) == 1;
}

Opcode opcode_named(const Value& name) {
  return Opcode{
      plain_value("bth.opcode", name.text("the packet's kind")).number<std::uint8_t>("an opcode", 0, 255)};
}

Value plain_value(std::string_view name, const Value& value) {
  if (const auto* flag = value.get_if<bool>()) {
    return *flag ? 1 : 0;
  }
  if (is_address(name)) {
    return name.starts_with("eth.") ? to_string(address_in<MacAddress>(name, value))
                                    : to_string(address_in<IpAddress>(name, value));
  }
  const auto* text = value.get_if<std::string>();
  if (std::uint64_t wide = 0; text != nullptr && text->starts_with("0x") &&
                              std::from_chars(text->data() + 2, text->data() + text->size(), wide, 16).ptr ==
                                  text->data() + text->size()) {
    return wide;
  }
  if (const Constants* constants = constants_of(name); constants != nullptr && text != nullptr) {
    std::vector<std::string> names(constants->size());
    std::ranges::transform(*constants, names.begin(), &Constants::value_type::first);
    return constants->at(value.choice(name, names)).second;
  }
  return value;
}

void set_fields(Packet& packet, const Table& fields, std::deque<Buffer>& storage) {
  if (!fields.list.empty()) {
    fields.expect_no_more({"rtx"});
  }
  const Opcode kind = packet.as<Write>() != nullptr ? Opcode::write_only : packet.bth.opcode;
  // The BTH comes last, so that what is said of it stands against what follows from the others.
  for (const bool of_bth : {false, true}) {
    for (const auto& [key, value] : fields.keys) {
      const std::string name = full_name(kind, key);
      if (name.starts_with("bth.") == of_bth &&
          !Setter(name, plain_value(name, value), storage).apply(packet)) {
        throw Mistake(
            fmt::format("{} follows from other fields; to change it, edit the packet's bytes()", name));
      }
    }
  }
}

Pattern::Pattern(Opcode opcode, const Table& fields) {
  if (!fields.list.empty()) {
    fields.expect_no_more({"rtx"});
  }
  for (const auto& [key, value] : fields.keys) {
    Wish& wish = wishes_.emplace_back(Wish{full_name(opcode, key)});
    if (wish.field == "srh.segments") {
      wish.allowed = {value};
    } else if (const auto* table = value.get_if<Table>(); table != nullptr && table->list.empty()) {
      Table bounds = *table;
      const auto bound = [&](const char* name, std::int64_t otherwise) {
        const Value given = bounds.take(name);
        return given.is_nil() ? otherwise : given.integer(name, INT64_MIN, INT64_MAX);
      };
      wish.range = {bound("min", INT64_MIN), bound("max", INT64_MAX)};
      bounds.expect_no_more({"min", "max"});
      if (table->keys.empty() || wish.range->first > wish.range->second) {
        value.refuse(wish.field, "a value, a list of values, or a range like { min = 2, max = 4 }");
      }
    } else {
      for (const Value& one : value.each()) {
        const Value& plain = wish.allowed.emplace_back(plain_value(wish.field, one));
        if (!is_address(wish.field)) {
          plain.integer(wish.field, INT64_MIN, INT64_MAX);
          try_number(opcode, wish.field, plain);
        }
      }
    }
  }
}

std::string Pattern::Wish::show() const {
  std::vector<std::string> parts(allowed.size());
  std::ranges::transform(allowed, parts.begin(), [this](const Value& one) { return shown(field, one); });
  if (range && range->first != INT64_MIN) {
    parts.push_back(fmt::format("at least {}", range->first));
  }
  if (range && range->second != INT64_MAX) {
    parts.push_back(fmt::format("at most {}", range->second));
  }
  return fmt::to_string(fmt::join(parts, range ? " and " : " or "));
}

std::vector<Pattern::Mismatch> Pattern::mismatches(const Packet& packet) const {
  std::vector<Mismatch> found;
  for (const Wish& wish : wishes_) {
    const Value seen = field_of(packet, wish.field);
    const auto* number = seen.get_if<std::int64_t>();
    const bool fits = wish.range
                          ? number != nullptr && *number >= wish.range->first && *number <= wish.range->second
                          : std::ranges::count(wish.allowed, seen) != 0;
    if (!fits) {
      found.push_back({wish.field, wish.show(), seen.is_nil() ? "no such header" : shown(wish.field, seen)});
    }
  }
  return found;
}

std::string Pattern::show() const {
  std::string text;
  for (const Wish& wish : wishes_) {
    text += fmt::format("{} {} = {}", text.empty() ? " with" : ",", wish.field, wish.show());
  }
  return text;
}

}  // namespace mrc::scripts
