// The posted requests of a QP: how they are cut into packets (6.2.2) and completed in order (6.2.1).
#pragma once

#include <deque>

#include "reference/endpoint/context.hpp"
#include "reference/endpoint/scoreboard.hpp"

namespace mrc::endpoint {

class SendQueue {
 public:
  explicit SendQueue(Context& context);

  /// `data` is the request's local memory.
  void post(const SendRequest& request, Bytes data);

  /// Whether packet `index` is posted, and the responder has room for its immediate, if any (10.2.1).
  bool can_send(Index index) const;
  /// Sets the opcode and body of packet `index`, which belongs to a request that is not complete.
  void fill(wire::Packet& packet, Index index, std::optional<wire::Tseth> tseth) const;
  /// The first and the last packet of the oldest request.
  std::optional<Index> oldest_start() const;
  std::optional<Index> oldest_end() const;

  /// Completes, with success, each request that ends before `end`.
  void complete_before(Index end);
  /// The same, but no further than a responder that counts `msn` completed messages.
  void complete_before(Index end, std::uint32_t msn);
  /// Completes the oldest request with `status`, and flushes the rest.
  void fail(Status status);

 private:
  struct Message {
    SendRequest request;
    Bytes data;
    Index first;
    Index end;
    std::int64_t number;             ///< Messages before this one.
    std::int64_t immediates_before;  ///< WriteIMMs before this one.
  };

  const Message& message_of(Index index) const;
  void complete_oldest(Status status);

  Context& context_;
  std::uint32_t pmtu_;
  std::uint16_t max_wimm_;
  std::deque<Message> messages_;
  Index end_ = 0;
  std::int64_t posted_ = 0;
  std::int64_t immediates_posted_ = 0;
};

}  // namespace mrc::endpoint
