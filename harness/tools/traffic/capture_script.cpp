#include "harness/tools/traffic/capture_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

#include "harness/config/input_error.hpp"

namespace mrc::traffic {
namespace {

/// Packets count from 1, as in a script.
struct CapturedMessage {
  std::int32_t first;
  std::int32_t last;
  std::uint32_t length;
  bool has_immediate;
};

std::int32_t number_of(const RecordedRequest& write) {
  return static_cast<std::int32_t>(raw(write.packet.bth.psn)) + 1;
}

bool is_trimmed(const RecordedRequest& write) {
  return write.has_trim_nack || write.packet.as<wire::Trimmed>() != nullptr;
}

/// Each packet's RETH has the length of its whole message.
std::vector<CapturedMessage> messages_of(Recording& recording) {
  constexpr std::uint32_t longest = 4U << 20U;
  std::map<std::int32_t, RecordedRequest*> with_headers;
  for (RecordedRequest& request : recording.requests) {
    if (request.reth() != nullptr && request.meth() != nullptr && !request.has_bad_icrc) {
      with_headers.try_emplace(number_of(request), &request);
    }
  }
  std::vector<CapturedMessage> messages;
  for (std::int32_t first = 1; with_headers.lower_bound(first) != with_headers.end();
       first = messages.back().last + 1) {
    RecordedRequest& any = *with_headers.lower_bound(first)->second;
    const std::uint32_t length = any.reth()->dmalen;
    if (any.meth()->msn != Msn(static_cast<std::uint32_t>(messages.size())) || length > longest) {
      break;
    }
    messages.push_back({first,
                        first - 1 + static_cast<std::int32_t>(wire::packet_count(length, recording.pmtu)),
                        length, any.takes_receive});
  }
  if (messages.empty()) {
    throw config::InputError(
        "the connection has no message with its headers, and of at most 4 MiB; choose another with --qp");
  }
  return messages;
}

std::string post_line(const std::vector<CapturedMessage>& messages, std::size_t index) {
  const CapturedMessage& message = messages[index];
  const std::string call =
      fmt::format("m[{}] = qp:write{}({})", index + 1, message.has_immediate ? "_imm" : "", message.length);
  return message.first == message.last
             ? fmt::format("{:31} -- packet {}\n", call, message.first)
             : fmt::format("{:31} -- packets {} to {}\n", call, message.first, message.last);
}

/// So many may be open at once on any device's queues, and within its WriteIMM limit.
constexpr std::size_t most_open = 16;

std::string as_requestor(const Recording& recording, const std::vector<CapturedMessage>& messages) {
  // Each copy but the last has failed, and a first that is a retransmission had one before it.
  std::map<std::int32_t, std::vector<const RecordedRequest*>> copies;
  for (const RecordedRequest& request : recording.requests) {
    if (request.is_write() && number_of(request) <= messages.back().last) {
      copies[number_of(request)].push_back(&request);
    }
  }
  std::string text = fmt::format("local qp = device:requestor{{ pmtu = {}, first_psn = {} }}\n",
                                 recording.pmtu, raw(recording.first_psn));
  for (const auto& [number, all] : copies) {
    text += all.front()->packet.bth.rtx ? fmt::format("qp:lose({})\n", number) : "";
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (is_trimmed(*all[i])) {
        text += fmt::format("qp:trim({})\n", number);
      } else if (i + 1 < all.size() && all[i + 1]->packet.bth.rtx) {
        text += fmt::format("qp:lose({})\n", number);
      } else if (is_marked(all[i]->packet)) {
        text += fmt::format("qp:mark({})\n", number);
      }
    }
  }
  text += "local m = {}\n";
  for (std::size_t i = 0; i < messages.size(); ++i) {
    text += i >= most_open ? fmt::format("m[{}]:expect_complete()\n", i - most_open + 1) : "";
    text += post_line(messages, i);
  }
  return text;
}

std::string send_line(const RecordedRequest& write, const CapturedMessage& message) {
  std::vector<std::string> fields;
  for (const auto& [key, is_set] : {std::pair{"rtx", write.packet.bth.rtx},
                                    {"ce", is_marked(write.packet)},
                                    {"trimmed", is_trimmed(write)},
                                    {"bad_icrc", write.has_bad_icrc}}) {
    if (is_set) {
      fields.push_back(fmt::format("{} = true", key));
    }
  }
  if (write.packet.bth.a != (number_of(write) == message.last)) {
    fields.push_back(fmt::format("ar = {}", write.packet.bth.a));
  }
  return fields.empty() ? fmt::format("qp:send({})\n", number_of(write))
                        : fmt::format("qp:send({}, {{ {} }})\n", number_of(write), fmt::join(fields, ", "));
}

std::string as_responder(const Recording& recording, const std::vector<CapturedMessage>& messages) {
  constexpr Duration long_pause = std::chrono::milliseconds(1);
  std::string steps;
  std::set<std::int32_t> beyond;
  std::int32_t expected = 1;
  std::int32_t reach = 1;
  std::size_t made = 0;
  std::size_t done = 0;
  Duration last{};
  for (const RecordedRequest& request : recording.requests) {
    if (request.is_write() && number_of(request) > messages.back().last) {
      continue;
    }
    if (const Duration pause = request.due - std::exchange(last, request.due); pause >= long_pause) {
      steps += fmt::format("wait \"{}ms\"\n", std::min<std::int64_t>(pause / long_pause, 1000));
    }
    if (!request.is_write()) {
      steps += "qp:send(qp:packet \"probe\")\n";
      continue;
    }
    const std::int32_t number = number_of(request);
    for (; made == 0 || messages[made - 1].last < number; ++made) {
      for (; made - done >= most_open && messages[done].last < expected; ++done) {
        steps += fmt::format("m[{}]:expect_complete()\n", done + 1);
      }
      steps += post_line(messages, made);
    }
    steps += send_line(request, *std::ranges::lower_bound(messages, number, {}, &CapturedMessage::last));
    reach = std::max(reach, number - expected + 1);
    if (!is_trimmed(request) && !request.has_bad_icrc && number >= expected) {
      beyond.insert(number);
    }
    while (beyond.erase(expected) != 0) {
      ++expected;
    }
  }
  for (; expected <= messages.back().last; ++expected) {
    steps += beyond.contains(expected)
                 ? ""
                 : fmt::format("qp:send({}, {{ rtx = true }})  -- the capture lacks it\n", expected);
  }
  std::uint64_t room = 0;
  for (const CapturedMessage& message : messages) {
    room += message.length + recording.pmtu;
  }
  return fmt::format(
      "local qp = device:responder{{ pmtu = {}, first_psn = {}, window = {}, room = {} }}\nlocal m = "
      "{{}}\n{}",
      recording.pmtu, raw(recording.first_psn), std::max(reach, wire::mpr_unit), room, steps);
}

}  // namespace

std::string to_script(Recording& recording, ScriptRole role) {
  const std::vector<CapturedMessage> messages = messages_of(recording);
  return fmt::format(
      "-- From a capture: the device is the {} of {} message{}, with the same trims, losses and marks.\n{}"
      "for _, message in ipairs(m) do message:expect_complete() end\n",
      name(role), messages.size(), messages.size() == 1 ? "" : "s",
      role == ScriptRole::requestor ? as_requestor(recording, messages) : as_responder(recording, messages));
}

}  // namespace mrc::traffic
