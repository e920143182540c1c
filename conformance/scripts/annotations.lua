---@meta
-- The names of docs/scripts.md, for the Lua language server. Add this file to its `workspace.library`.

---@alias Time string With its unit, like "50ms".
---@alias Fields table<string, any> By the names of `mrc decode --json`, or the part after the dot.
---@alias Syndrome integer|"ack"|"sequence_error"|"invalid_request"|"remote_access"|"remote_operational"
---@alias NackReason integer|"trimmed"|"trimmed_lasthop"|"no_bitmap"|"no_packet_buffer"|"no_resource"|"psn_out_of_window"|"unexpected_event"
---@alias Packets Message|Packet|integer|(Message|Packet|integer)[]

---The expectations that follow are about this requirement.
---@param requirement string Written out, like "MRC-6.3-1".
function tests(requirement) end

---The expectations that follow can fail this requirement, which the script does not claim to test.
---@param requirement string
function assumes(requirement) end

---Fixes the script's seed.
---@param digits string
function seed(digits) end

---Lets time pass: by default, the profile's timing.settle_ms.
---@param time? Time
function wait(time) end

---Adds a note to the report.
function print(...) end

---Ends as NOT_APPLICABLE.
---@param reason string
function skip(reason) end

---@param observed any
---@param expected any
---@param name? string
function expect_equal(observed, expected, name) end

---From the run's seed: 1 to a, a to b, or a fraction.
---@param a? integer
---@param b? integer
---@return integer
function random(a, b) end

---@type "ip"|"srv6"|"srv6_srh"
encapsulation = nil

---The profile's.
---@type integer
pmtu = nil

---@type { no_trim: integer, trimmable: integer, trimmable_retx: integer, trimmed: integer, trimmed_lasthop: integer, control: integer }
dscp = nil

---@type Device
device = nil

---@type Switch
switch = nil

---@class QpOptions
---@field pmtu? 256|512|1024|2048|4096
---@field window? integer At least so many packets may be in flight.
---@field first_psn? integer
---@field max_wimm? integer
---@field timeout? integer The ACK timeout is 1.024 us * 2^timeout.
---@field retry_linear? integer
---@field retry_exponential? integer
---@field trim_nack? boolean
---@field dynamic_mpr? boolean
---@field service_time? boolean
---@field room? integer Bytes of memory for a responder's messages.

---@class Device
---@field name string
---@field firmware string
---@field planes integer
---@field max_wimm integer
---@field max_wimm_dest integer
---@field requestor fun(self: Device, options?: QpOptions): Requestor A QP on which the device sends.
---@field responder fun(self: Device, options?: QpOptions): Responder A QP on which the device receives.
---@field explorer fun(self: Device, case: string): Walk Steps of one of the explorer's cases.
---@field has fun(self: Device, capability: string): boolean
---@field needs fun(self: Device, capability: string) Ends as NOT_APPLICABLE without it.
---@field call fun(self: Device, op: string, arguments?: table): table A call of the agent protocol.
---@field send fun(self: Device, bytes: string, plane?: integer): integer Sends a frame as it is.

---One kind of packet, and any fields: a value, a list of values, or { min = , max = }.
---@class Wish
---@field write? integer|true
---@field sack? integer|true It acknowledges everything up to this packet, or more.
---@field ack? integer|true
---@field answer? integer|true A probe's answer.
---@field nack? integer|true
---@field nak? true
---@field probe? true
---@field request? true An endpoint request.
---@field response? true An endpoint response.
---@field within? Time
---@field after? integer A frame's number.
---@field [string] any

---Its packets count from 1, across messages.
---@class Qp
---@field qpn integer
---@field peer_qpn integer
---@field pmtu integer
---@field window integer
---@field psn fun(self: Qp, packet: integer): integer
---@field expect fun(self: Qp, wish: Wish): Packet Waits for a packet that no earlier expect has taken.
---@field expect_no fun(self: Qp, wish: Wish)
---@field expect_state fun(self: Qp, state: string)
---@field expect_no_completion fun(self: Qp)
---@field completions fun(self: Qp): { wr_id: integer, status: string, immediate: integer? }[]
---@field close fun(self: Qp)

---Replies of the tester's, counted from 1 for each kind.
---@class Replies
---@field sack? integer|integer[]
---@field ack? integer|integer[]
---@field nack? integer|integer[]
---@field [string] any

---@class Requestor: Qp
---@field write fun(self: Requestor, bytes: integer): Request
---@field write_imm fun(self: Requestor, bytes: integer): Request
---@field trim fun(self: Requestor, ...: integer) The next copy of each packet is trimmed.
---@field lose fun(self: Requestor, ...: integer) The next copy of each packet is lost.
---@field mark fun(self: Requestor, ...: integer) Each arrives with CE.
---@field drop fun(self: Requestor, replies: Replies) These replies are lost.
---@field edit fun(self: Requestor, replies: Replies) These replies go out with the other fields given.
---@field answer fun(self: Requestor, what: "everything"|"sacks_only"|"probes_only"|"nothing")
---@field await fun(self: Requestor, packet?: integer): Packet Without a packet, waits until the device stops.
---@field deliver fun(self: Requestor, ...: integer) Takes these packets in, and answers them.
---@field ack fun(self: Requestor, packet: integer): integer
---@field nak fun(self: Requestor, packet: integer, syndrome: Syndrome): integer
---@field nack fun(self: Requestor, packet: integer, reason: NackReason): integer
---@field send fun(self: Requestor, fields: Fields): integer The SACK for the packet `sack`, with other fields.

---@class Request
---@field first integer
---@field last integer
---@field count integer
---@field address integer
---@field r_key integer
---@field immediate integer?
---@field expect_complete fun(self: Request, status?: string) By default, success. "error" is any other.

---@class Responder: Qp
---@field address integer
---@field length integer
---@field write fun(self: Responder, bytes: integer): Message Makes a message, and sends nothing yet.
---@field write_imm fun(self: Responder, bytes: integer, options?: { receive: boolean }): Message
---@field packet fun(self: Responder, which: integer|"probe"|"endpoint_request"): Packet
---@field send fun(self: Responder, ...: Packets|Fields): integer A last table sets fields in all of them.
---@field probe fun(self: Responder, fields?: Fields): Packet Sends a probe, and returns its answer.
---@field is_placed fun(self: Responder, ...: Packets): boolean
---@field expect_placed fun(self: Responder, ...: Packets)
---@field expect_untouched fun(self: Responder, ...: Packets)

---@class Message
---@field [integer] Packet
---@field first integer
---@field last integer
---@field count integer
---@field address integer
---@field immediate integer?
---@field expect_ack fun(self: Message)
---@field expect_placed fun(self: Message)
---@field expect_complete fun(self: Message) It is acknowledged, placed and, as a WriteIMM, delivered.

---@class Packet
---@field [string] any Its fields.
---@field frame integer?
---@field plane integer
---@field with fun(self: Packet, fields: Fields): Packet A copy. It also takes ce, trimmed, bad_icrc and plane.
---@field expect fun(self: Packet, fields: Fields)
---@field bytes fun(self: Packet): string

---Each step of docs/explorer.md is a method, with its number and a table of choices.
---@class Walk
---@field [string] fun(self: Walk, ...)
---@field run fun(self: Walk)

---@class Switch
---@field outputs integer
---@field trim_size integer?
---@field packet fun(self: Switch, opcode: string, fields?: Fields): Packet
---@field pass fun(self: Switch, packet: Packet): Passage Sends it through the idle switch.
---@field congest fun(self: Switch, packet: Packet, extras?: Packet[]): Congestion Overfills a queue with it.

---@class Congestion
---@field extras Passage[]
---@field whole Passage[]
---@field trimmed Passage[]
---@field lost integer

---@class Passage
---@field arrived boolean
---@field output integer?
---@field size integer?
---@field packet Packet?
---@field expect fun(self: Passage, fields: Fields)
---@field expect_intact fun(self: Passage, output?: integer)
---@field expect_dropped fun(self: Passage)
