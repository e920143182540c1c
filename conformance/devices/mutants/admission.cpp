// Defects in which packets a device lets in: legal ones that it drops, and broken ones that it takes.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

template <class Body>
Alteration skips_icrc() {
  return on_ingress<Body>([](Transit& t, Body& /*body*/) { t.repair_icrc = true; });
}

template <class Body>
Alteration drops(const auto& unwanted) {
  return on_ingress<Body>([unwanted](Transit& t, Body& body) { t.drop = unwanted(t, body); });
}

Alteration needs_a_qp() {
  const auto qps = std::make_shared<int>(0);
  return on_call<tester::ConnectQp>([qps](tester::ConnectQp& /*call*/) { ++*qps; }) +
         on_call<tester::DestroyQp>([qps](tester::DestroyQp& /*call*/) { *qps = std::max(*qps - 1, 0); }) +
         drops<Erth>([qps](const Transit& /*t*/, const Erth& /*erth*/) { return *qps == 0; });
}

}  // namespace

std::vector<Mutant> admission_mutants() {
  return {
      {"ack-icrc-not-checked", "MRC-6.2.4-3", "An ACK with a wrong iCRC counts.", skips_icrc<Aeth>()},
      {"sack-icrc-not-checked", "MRC-6.2.4-3", "A SACK with a wrong iCRC counts.", skips_icrc<Sack>()},
      {"nack-icrc-not-checked", "MRC-6.2.4-3", "A NACK with a wrong iCRC counts.", skips_icrc<Neth>()},
      {"probe-icrc-not-checked", "MRC-6.3.1-1", "A probe with a wrong iCRC is answered.", skips_icrc<Peth>()},
      {"erth-icrc-not-checked", "MRC-6.3.1-1", "An endpoint request with a wrong iCRC is answered.",
       skips_icrc<Erth>()},
      {"ack-p-key-not-checked", "MRC-6.2.4-3", "An ACK of another partition counts.",
       on_ingress<Aeth>([](Transit& t, Aeth& /*aeth*/) { t.packet.bth.p_key = 0xFFFF; })},
      {"short-trim-dropped",
       "MRC-7.5.3-3",
       "A trimmed packet that has lost its RETH is dropped.",
       drops<Trimmed>([](const Transit& /*t*/, const Trimmed& body) { return !body.reth; }),
       {"MRC-7.5.3-4"}},
      {"trimmed-duplicate-dropped", "MRC-7.5.3-3",
       "A trimmed copy of a packet that has arrived gets no NACK.",
       drops<Trimmed>(
           [](const Transit& t, const Trimmed& /*body*/) { return t.qp.arrived.contains(t.position()); })},
      {"stamped-probe-dropped", "MRC-7.4.6-1", "A probe with a timestamp is dropped.",
       drops<Peth>([](const Transit& /*t*/, const Peth& probe) { return probe.ftype == ftype_timestamp; })},
      {"marked-probe-dropped", "MRC-7.4.6-1", "A probe with a CE mark is dropped.",
       drops<Peth>([](const Transit& t, const Peth& /*probe*/) { return is_marked(t.packet); })},
      {"no-trim-class-dropped", "MRC-6.3.1-3", "A write with DSCP_NO_TRIM is dropped.",
       drops<Write>([](const Transit& t, const Write& /*write*/) {
         return t.packet.ip.dscp == t.codepoints.no_trim;
       })},
      {"data-class-ev-probe-dropped", "MRC-7.4.7-1", "An EV probe outside the control class is dropped.",
       drops<Erth>(
           [](const Transit& t, const Erth& /*erth*/) { return t.packet.ip.dscp != t.codepoints.control; })},
      {"operations-need-a-qp", "MRC-7.3-4", "Endpoint operations are answered only while a QP exists.",
       per_device(needs_a_qp)},
      {"rqmsn-in-write-checked", "MRC-6.3.1-3", "A Write Only whose RQMSN is not 0 is dropped.",
       drops<Write>([](const Transit& t, const Write& write) {
         return t.packet.bth.opcode == Opcode::write_only && write.meth.rqmsn != Msn();
       })},
      {"null-key-refused", "MRC-6.3.1-3", "An empty WriteIMM with a null key gets a NAK.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (write.immdt && write.reth.dmalen == 0 && write.reth.r_key == MemoryKey{}) {
           t.scratch.resize(write.reth.dmalen = 4);
           write.payload = t.scratch;
           t.packet.bth.pad = 0;
         }
       })},
      {"duplicate-placed-again", "MRC-6.3.1-5", "A duplicate is written to memory again, over newer data.",
       on_ingress<Write>([](Transit& t, Write& write) {
         if (t.sound && t.qp.arrived.contains(t.position()) && !write.payload.empty()) {
           try {
             t.device.call(
                 tester::WriteMemory{write.reth.va, Buffer(write.payload.begin(), write.payload.end())});
           } catch (const Refused&) {
             // The host has no memory there.
           }
         }
       })},
  };
}

}  // namespace mrc::devices
