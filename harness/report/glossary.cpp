#include "harness/report/glossary.hpp"

#include <array>
#include <cctype>

namespace mrc::report {
namespace {

constexpr auto glossary = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PASS", "Every check held. It covers only what was exercised."},
    {"FAIL", "A binding requirement was broken, data did not arrive intact, or a threshold was missed."},
    {"WARN", "A requirement that does not bind was broken. The exit code stays 0."},
    {"INCONCLUSIVE", "It was tried, and the evidence cannot decide."},
    {"ERROR", "The rig or the tester broke. This says nothing about the device."},
    {"NOT_APPLICABLE", "The device, its API or the rig lacks something that the test needs."},
    {"NOT_TESTED", "Nothing exercised it."},
    {"MISSING", "A part of the job was planned, but its result was not among the inputs."},
    {"ALERT", "A health signal has crossed the operator's upper threshold."},
    {"WARNING", "A health signal has crossed the operator's lower threshold."},
    {"BASELINE", "Every health signal is within the operator's thresholds."},
    {"MUST", "A level that binds: the specification demands it."},
    {"FORMAT",
     "A level that binds by this suite's policy: a table of the specification fixes it, or interoperation "
     "needs it."},
    {"SHOULD", "A level that does not bind: the specification recommends it."},
    {"INFO", "A level that does not bind: the specification only describes it."},
    {"waived",
     "The device's profile expects this failure. It is still a failure, but does not set the exit code."},
    {"known deviation", "The device's profile labels this failure. It still sets the exit code."},
    {"open point", "A place where the specification can be read in two ways. They are numbered A1 to A19."},
    {"shard", "One of several parts into which a job was split."},
    {"suspect", "A set of paths whose packets fare worse than the others. It breaks no requirement."},
    {"(withheld)", "Text that anonymising removed, since it could name a device, a host or a person."},
    {"(hidden)", "A key, an address or data that anonymising removed."},
    {"requestor", "The end of a connection that sends the writes."},
    {"responder", "The end of a connection that is written to, and acknowledges."},
    {"plane", "One of the parallel networks, each joined to its own port of a NIC."},
    {"trimmed",
     "Cut down to its headers by a congested switch, so that the receiver learns of the loss at once."},
    {"ACK", "An acknowledgement that messages are complete."},
    {"ack_psn_offset", "In a SACK, the packet that it answers, counted from cack_psn."},
    {"AETH", "The header of an ACK or a NAK."},
    {"AR", "The bit with which a packet asks for an acknowledgement."},
    {"ber", "Bit error rate."},
    {"bitmap", "In a SACK, a bit for each of 64 PSNs. They start at cack_psn plus the number after \"at\"."},
    {"BTH", "The base transport header, which every packet has."},
    {"cack_psn", "In a SACK, the PSN up to which every packet has arrived."},
    {"CE", "Congestion experienced: a switch's ECN mark."},
    {"DCQCN", "RoCEv2's usual congestion control."},
    {"dmalen", "The length of the whole message that a packet belongs to."},
    {"DSCP", "The IP header's traffic class. MRC uses it to tell data, control and trimmed packets apart."},
    {"EETH", "The header of the answer to an EV probe or a port status update."},
    {"EV", "Entropy value: the header bits that choose a packet's path."},
    {"flaps", "How often a link went down and came up again."},
    {"goodput", "The rate of payload, without headers or retransmissions."},
    {"iCRC", "The checksum at the end of each packet."},
    {"MPR", "Maximum PSN range: how far ahead a requestor may send, in units of 128 packets."},
    {"MSN", "Message sequence number."},
    {"NACK", "A reply that asks for one packet again, as after a trim."},
    {"NAK", "A reply that refuses a request."},
    {"NSCC", "The congestion control of MRC and Ultra Ethernet."},
    {"ooo", "In a SACK, the number of packets that have arrived out of order."},
    {"P_Key", "Partition key."},
    {"PFC", "Priority flow control: a switch pauses its neighbour in place of dropping."},
    {"PMTU", "The largest payload of one packet."},
    {"PSN", "Packet sequence number."},
    {"QP", "Queue pair: one end of a connection."},
    {"RQMSN", "The sequence number of a WriteIMM, which says what receive it completes."},
    {"RTX", "The bit that marks a retransmission."},
    {"SACK", "Selective acknowledgement. Its bitmap names packets that have arrived."},
    {"spdcid", "In a SACK or NACK, spdcid and dpdcid name the two QPs of the connection."},
    {"SRv6", "Source routing over IPv6: the outer destination address lists the hops, as uSIDs of 16 bits."},
    {"UET", "The Ultra Ethernet Transport."},
    {"WriteIMM", "An RDMA Write with an immediate value, which completes a receive at the responder."},
});

bool is_word_character(std::string_view text, std::size_t at) {
  return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
}

/// As a whole word, or its plural.
bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if (!is_word_character(text, at - 1) &&
        !is_word_character(text, text.substr(end).starts_with('s') ? end + 1 : end)) {
      return true;
    }
  }
  return false;
}

}  // namespace

Facts terms_in(std::string_view text) {
  // A frame's summary spells its fields in small letters, as in "psn=7".
  const std::string small = lowered(text);
  Facts terms;
  for (const auto& [term, meaning] : glossary) {
    const bool is_plain_word = term == lowered(term);
    if (has_word(is_plain_word ? small : text, term) ||
        small.find(" " + lowered(term) + "=") != std::string::npos) {
      terms.emplace_back(term, meaning);
    }
  }
  return terms;
}

}  // namespace mrc::report
