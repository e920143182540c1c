-- SPDX-License-Identifier: GPL-2.0-or-later
--
-- Wireshark dissector for MRC 1.0 (Multipath Reliable Connection), the OCP extension of RoCEv2. It needs no
-- compiler, has the packet fields of the C plugin, and does nothing when that plugin is loaded.
--
-- Install: copy this file to the "Personal Lua Plugins" folder (Help > About Wireshark > Folders), or run
--     tshark -X lua_script:mrc.lua -o udp.ignore_ipv6_zero_checksum:TRUE -r FILE
-- Add `-o udp.try_heuristic_first:TRUE` if source ports that carry entropy collide with other protocols.
--
-- Limitations:
--  * No flow analysis or statistics.
--  * Written for Wireshark 3.6 to 4.6, but run only on 4.0 (Lua 5.2) and 4.4 (Lua 5.4).
--  * The layouts follow the specification's field tables. Its bit diagrams and MRC hardware were not seen.
--  * A stale trim (shorter than its IP length) looks like a mirror's cut. Set mrc.trimmed_dscps, or the
--    answer is a guess from the frames before.
--  * UDP still reports the length of a trim or a NACK as bad, and passes on nothing if it is 8 or less.
--  * Plain RoCEv2 on a listed port is decoded by InfiniBand, but frame.protocols names mrc as well.
--    Disabling this protocol does not give 4791 back to InfiniBand; taking it out of mrc.ports does.
--  * GRE 0x8949 mirrors are unwrapped only around MRC on a listed port.
--  * IP fragments get no iCRC check, trim detection, uSIDs or flow label in mrc.ev.
--  * Lua reaches the IP headers only through field extractors, which make Wireshark build a tree for every
--    frame of any capture. That and the iCRC (mrc.check_icrc) cost time on large files.

local created, mrc = pcall(function() return Proto("mrc", "Multipath Reliable Connection") end)
if not created then return end -- The name is taken.

local floor, min, max, format = math.floor, math.min, math.max, string.format
local band, bxor, rshift = bit.band, bit.bxor, bit.rshift

local UDP_SIZE, BTH_SIZE, ICRC_SIZE, FCS_SIZE = 8, 12, 4, 4
local PSN_SPACE, UINT32_SPACE = 0x1000000, 0x100000000
local BAD, GOOD, UNVERIFIED, NOT_PRESENT = 0, 1, 2, 3

-- Wire format -----------------------------------------------------------------------------------------------

local WRITE, WRITE_IMM = { "meth", "tseth", "reth" }, { "meth", "tseth", "reth", "immdt" }
local OPCODES = { -- Table 6-2
    [0xC6] = { name = "Write First", headers = WRITE, write = true, trimmable = true },
    [0xC7] = { name = "Write Middle", headers = WRITE, write = true, trimmable = true },
    [0xC8] = { name = "Write Last", headers = WRITE, write = true, trimmable = true },
    [0xC9] = { name = "Write Last with Immediate", headers = WRITE_IMM, write = true, trimmable = true },
    [0xCA] = { name = "Write Only", headers = WRITE, write = true, trimmable = true },
    [0xCB] = { name = "Write Only with Immediate", headers = WRITE_IMM, write = true, trimmable = true },
    [0xD1] = { name = "Acknowledge", headers = { "aeth" } },
    [0xD8] = { name = "Endpoint Request", headers = { "erth" }, trimmable = true },
    [0xD9] = { name = "Endpoint Response", headers = { "eeth" } },
    [0xDC] = { name = "SACK", headers = { "seth", "cc_state" } },
    [0xDD] = { name = "NACK", headers = { "neth" } },
    [0xDE] = { name = "Reliability Probe", headers = { "peth" }, trimmable = true },
}
local UNDEFINED = { name = "Undefined opcode", headers = {} }

local OPCODE_NAMES = {}
for code, opcode in pairs(OPCODES) do OPCODE_NAMES[code] = opcode.name end
local SYNDROMES = { [0x1F] = "ACK", [0x60] = "NAK PSN sequence error", [0x61] = "NAK invalid request",
    [0x62] = "NAK remote access error", [0x63] = "NAK remote operational error" }
local NACK_REASONS = { [0x01] = "TRIMMED", [0x02] = "TRIMMED_LASTHOP", [0x06] = "NO_BITMAP",
    [0x07] = "NO_PKT_BUFFER", [0x0A] = "NO_RESOURCE", [0x0B] = "PSN_OOR_WINDOW", [0x19] = "UNEXP_EVENT" }
local MARKS = { [0] = "None", "Skip once", "Always skip", "Reserved" }
local OPERATIONS = { [0] = "Port status update", "EV probe" }
local RESOLUTIONS = { "Implementation defined", "128 ns" } -- Set, then clear.
local CC_TYPES = { [0] = "CC_STATE", [2] = "Timestamp" }
local FTYPES = { [0] = "No timestamp", "Timestamp" }
local STATUSES = { [BAD] = "Bad", [GOOD] = "Good", [UNVERIFIED] = "Unverified",
    [NOT_PRESENT] = "Not present" }

-- A row is { name, byte offset, type, label }. `info` is its format in the Info column, where a clear flag
-- is left out and a named value shows its name. `scale` and `unit` give its scaled value.
local HEADERS = {
    bth = { title = "Base Transport Header", size = BTH_SIZE,
        { "opcode", 0, "uint8", "Opcode", hex = true, names = OPCODE_NAMES },
        { "se", 1, "bool", "Solicited event", mask = 0x80 },
        { "m", 1, "bool", "Migration request", mask = 0x40 },
        { "pad", 1, "uint8", "Pad count", mask = 0x30 },
        { "tver", 1, "uint8", "Header version", mask = 0x0F },
        { "p_key", 2, "uint16", "Partition key", hex = true },
        { "var_res", 4, "uint8", "Reserved (variant)", hex = true },
        { "dqp", 5, "uint24", "Destination QP", hex = true, info = "QP=0x%06x" },
        { "a", 8, "bool", "Acknowledge request", mask = 0x80, info = "AR" },
        { "r", 8, "bool", "Reserved", mask = 0x40 },
        { "rtx", 8, "bool", "Retransmission", mask = 0x20, info = "RTX" },
        { "ts", 8, "bool", "TSETH present", mask = 0x10 },
        { "inv_res", 8, "uint8", "Reserved (invariant)", mask = 0x0F, hex = true },
        { "psn", 9, "uint24", "PSN", info = "PSN=%d" } },
    meth = { title = "Message Extended Transport Header", size = 4,
        { "rqmsn", 0, "uint16", "Receive queue MSN" },
        { "msn", 2, "uint16", "MSN", info = "MSN=%d" } },
    tseth = { title = "Timestamp Extended Transport Header", size = 4,
        { "tx_timestamp", 0, "uint16", "Transmit timestamp", scale = 128, unit = "ns" },
        { "tsr", 2, "bool", "Timestamp resolution", mask = 0x80, names = RESOLUTIONS },
        { "ftype", 3, "uint8", "Type", mask = 0x0F, names = FTYPES } },
    reth = { title = "RDMA Extended Transport Header", size = 16,
        { "va", 0, "uint64", "Virtual address", hex = true },
        { "r_key", 8, "uint32", "Remote key", hex = true },
        { "dmalen", 12, "uint32", "DMA length" } },
    immdt = { title = "Immediate Data", size = 4,
        { "value", 0, "uint32", "Value", hex = true } },
    aeth = { title = "ACK Extended Transport Header", size = 4,
        { "syndrome", 0, "uint8", "Syndrome", hex = true, names = SYNDROMES, info = "Syndrome=0x%02x" },
        { "msn", 1, "uint24", "MSN", info = "MSN=%d" } },
    seth = { title = "SACK Header", size = 28,
        { "m", 1, "uint8", "Path mark", mask = 0x60, names = MARKS },
        { "pr", 1, "bool", "Probe response", mask = 0x02 },
        { "ack_psn_offset", 2, "int16", "Acknowledged PSN offset" },
        { "entropy", 4, "uint32", "Reflected entropy", hex = true },
        { "spdcid", 8, "uint16", "Source PDC ID", hex = true },
        { "dpdcid", 10, "uint16", "Destination PDC ID", hex = true },
        { "cack_psn", 13, "uint24", "Cumulative ACK PSN", info = "Cack=%d" },
        { "cc_type", 16, "uint8", "CC type", mask = 0xF0, names = CC_TYPES },
        { "cc_fl", 16, "uint8", "CC flags", mask = 0x0F, hex = true },
        { "mpr", 17, "uint8", "Maximum PSN range", scale = 128, unit = "packets" },
        { "sack_offset", 18, "int16", "SACK offset" },
        { "sack_bitmap", 20, "uint64", "SACK bitmap", hex = true } },
    cc_state = { title = "Congestion Control State", size = 8,
        { "tx_timestamp", 0, "uint16", "Reflected timestamp or service time" },
        { "ooo_count", 2, "uint16", "Out-of-order count", mask = 0x7FFF },
        { "r_c", 4, "bool", "Restore window", mask = 0x80 },
        { "rcv_cwnd_pen", 4, "uint8", "Window penalty", mask = 0x7F },
        { "rcvd_bytes", 5, "uint24", "Received bytes", scale = 256, unit = "bytes" } },
    neth = { title = "NACK Header", size = 20,
        { "nack_reason", 2, "uint8", "Reason", hex = true, names = NACK_REASONS, info = "Reason=0x%02x" },
        { "vendor_info", 3, "uint8", "Vendor information", hex = true },
        { "entropy", 4, "uint32", "Reflected entropy", hex = true },
        { "spdcid", 8, "uint16", "Source PDC ID", hex = true },
        { "dpdcid", 10, "uint16", "Destination PDC ID", hex = true },
        { "nack_psn", 13, "uint24", "NACK PSN", info = "Nack=%d" },
        { "cc_type", 16, "uint8", "CC type", mask = 0xF0, names = CC_TYPES },
        { "cc_fl", 16, "uint8", "CC flags", mask = 0x0F, hex = true },
        { "tx_timestamp", 18, "uint16", "Reflected timestamp or service time" } },
    peth = { title = "Probe Request Header", size = 16,
        { "vendor_info", 3, "uint8", "Vendor information", hex = true },
        { "probe_id", 4, "uint16", "Probe ID", info = "Probe=%d" },
        { "spdcid", 8, "uint16", "Source PDC ID", hex = true },
        { "dpdcid", 10, "uint16", "Destination PDC ID", hex = true },
        { "tx_timestamp", 12, "uint16", "Transmit timestamp", scale = 128, unit = "ns" },
        { "tsr", 14, "bool", "Timestamp resolution", mask = 0x80, names = RESOLUTIONS },
        { "ftype", 15, "uint8", "Type", mask = 0x0F, names = FTYPES } },
    erth = { title = "Endpoint Request Header", size = 16,
        { "op", 1, "uint8", "Operation", mask = 0x03, names = OPERATIONS, info = "Op=%d" },
        { "vendor_info", 3, "uint8", "Vendor information", hex = true },
        { "port_status_mask", 4, "uint32", "Port status mask", hex = true },
        { "tx_timestamp", 12, "uint16", "Transmit timestamp", scale = 128, unit = "ns" },
        { "tsr", 14, "bool", "Timestamp resolution", mask = 0x80, names = RESOLUTIONS },
        { "ftype", 15, "uint8", "Type", mask = 0x0F, names = FTYPES } },
    eeth = { title = "Endpoint Response Header", size = 36,
        { "op", 1, "uint8", "Operation", mask = 0x0C, names = OPERATIONS, info = "Op=%d" },
        { "tx_timestamp", 28, "uint16", "Reflected timestamp or service time" } },
}
-- Table 7-23 does not add up to whole words, and can also be read as 32 bytes.
local SHORT_EETH = { size = 32, HEADERS.eeth[1], { "tx_timestamp", 24, "uint16" } }
local TYPE_SIZES = { bool = 1, uint8 = 1, uint16 = 2, int16 = 2, uint24 = 3, uint32 = 4, uint64 = 8 }

local OTHER_FIELDS = { -- { name, type, label, base, value names }
    { "payload", "bytes", "Payload" }, { "payload.length", "uint32", "Payload length" },
    { "body", "bytes", "Body" }, { "body.length", "uint32", "Body length" }, { "pad", "bytes", "Pad" },
    { "icrc", "uint32", "Invariant CRC", base.HEX },
    { "icrc.calculated", "uint32", "Calculated iCRC", base.HEX },
    { "icrc.status", "uint8", "iCRC status", base.DEC, STATUSES },
    { "trimmed", "bool", "Trimmed" }, { "trimmed.guessed", "bool", "Guessed from earlier frames" },
    { "cut", "bool", "Cut by the capture" }, { "original_length", "uint32", "UDP length before trimming" },
    { "seth.probe_id", "uint16", "Probe ID" }, { "seth.ack_psn", "uint24", "Acknowledged PSN" },
    { "seth.sack_base", "uint24", "SACK base PSN" },
    { "seth.range", "string", "Received" }, { "seth.hole", "string", "Missing" },
    { "seth.range.first", "uint24", "First PSN" }, { "seth.range.last", "uint24", "Last PSN" },
    { "seth.hole.first", "uint24", "First PSN" }, { "seth.hole.last", "uint24", "Last PSN" },
    { "ev", "uint32", "Entropy value", base.HEX }, { "ev.hop", "uint32", "Hop" },
    { "entropy.hop", "uint32", "Hop" }, { "usid.path", "string", "uSID path" },
    { "usid.block", "uint32", "uSID block", base.HEX }, { "usid.hop", "uint16", "uSID", base.HEX },
}

-- Registration ----------------------------------------------------------------------------------------------

local fields, registered = {}, {}

---Defines the field `mrc.<name>`. The other arguments are those of the ProtoField constructor.
---@param name string
---@param kind string
local function define(name, kind, ...)
    fields[name] = ProtoField[kind]("mrc." .. name, ...)
    registered[#registered + 1] = fields[name]
end

---Gives a header `reserved`: for each of its bytes, the bits that no row defines.
---@param header table
local function find_reserved(header)
    header.reserved = {}
    for i = 1, header.size do header.reserved[i] = 0xFF end
    for _, row in ipairs(header) do
        local size = TYPE_SIZES[row[3]]
        for i = 1, size do
            local defined = row.mask and rshift(row.mask, 8 * (size - i)) % 256 or 0xFF
            header.reserved[row[2] + i] = header.reserved[row[2] + i] - defined
        end
    end
end

for name, header in pairs(HEADERS) do
    define(name, "none", format("%s (%s)", header.title, name:upper()))
    for _, row in ipairs(header) do
        local display = row[3] == "bool" and 8 or row.hex and base.HEX or base.DEC
        define(name .. "." .. row[1], row[3], row[4], display, row.names, row.mask)
    end
    find_reserved(header)
    if max(table.unpack(header.reserved)) > 0 then define(name .. ".reserved", "bytes", "Reserved bits") end
end
find_reserved(SHORT_EETH)
for _, row in ipairs(OTHER_FIELDS) do define(row[1], row[2], table.unpack(row, 3)) end
mrc.fields = registered

local group, severity = expert.group, expert.severity
local bad_icrc = ProtoExpert.new("mrc.expert.bad_icrc", "MRC-6.2.2.1-1: Bad iCRC", group.CHECKSUM,
    severity.ERROR)
local bad_length = ProtoExpert.new("mrc.expert.length", "MRC-6.2.2-1: Wrong length", group.MALFORMED,
    severity.ERROR)
local trim_note = ProtoExpert.new("mrc.expert.trimmed", "Trimmed by a switch", group.SEQUENCE, severity.NOTE)
local joined_note = ProtoExpert.new("mrc.expert.joined", "Datagrams joined by a receive offload",
    group.PROTOCOL, severity.NOTE)
mrc.experts = { bad_icrc, bad_length, trim_note, joined_note }

mrc.prefs.ports = Pref.range("UDP ports", "4791,4971", "Destination ports that carry MRC", 65535)
mrc.prefs.check_icrc = Pref.bool("Check the iCRC", true, "Calculate the invariant CRC of whole packets")
mrc.prefs.trimmed_dscps = Pref.range("Trimmed DSCPs", "", "DSCPs that mark a trim, outer or inner", 63)
mrc.prefs.bitmap_msb_first = Pref.bool("SACK bitmap starts at its top bit", false,
    "The most significant bit of the 64 stands for the lowest PSN")
mrc.prefs.ev_hop_widths = Pref.string("Structured EV hop widths", "", "Bits for each hop, such as 10,8,4")
mrc.prefs.usid_format = Pref.enum("uSID format", 4, "Bits in the block and in each uSID",
    { { 1, "f3216", 4 }, { 2, "f1616", 2 } }, false) -- The value is the block's size in bytes.

local udp_length, eth_dst = Field.new("udp.length"), Field.new("eth.dst")
local ipv4_header_length, ipv6_version = Field.new("ip.hdr_len"), Field.new("ipv6.version")

local ports, trimmed_dscps, hop_widths = {}, {}, {} -- The preferences, parsed.

-- Bytes -----------------------------------------------------------------------------------------------------

---Reads a big-endian number of up to 4 bytes. Offsets count from 0, as in a Tvb.
---@param bytes string
---@param at integer
---@param size integer
---@return integer
local function uint(bytes, at, size)
    local value = 0
    for i = at + 1, at + size do value = value * 256 + bytes:byte(i) end
    return value
end

local CRC_TABLE = {}
for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = bxor(rshift(crc, 1), crc % 2 * 0xEDB88320) end
    CRC_TABLE[byte] = crc
end

---Calculates Ethernet's CRC-32 of all but the last 4 bytes, and reads those as the stored one.
---@param bytes string
---@return integer calculated, integer stored
local function crc32(bytes)
    local crc, byte = -1, string.byte
    for i = 1, #bytes - 4 do crc = bxor(CRC_TABLE[bxor(crc, byte(bytes, i)) % 256], rshift(crc, 8)) end
    return bxor(crc, -1) % UINT32_SPACE, uint(bytes:sub(-4):reverse(), 0, 4) -- `bit` gives signed results.
end

-- The packet's extent, and what happened to it --------------------------------------------------------------

---@class IpHeader
---@field start integer
---@field stop integer       Where its length says the packet ends
---@field payload integer    Where the next protocol starts, after any extension headers
---@field protocol integer?  Nil in a fragment
---@field version integer
---@field dscp integer
---@field srh integer?       Where its Segment Routing Header starts

---@class Packet             Offsets are into `tvb`, which holds the lower layers too if `ip` is set.
---@field tvb Tvb
---@field bytes string       What was captured of `tvb`
---@field opcode table
---@field start integer      Where the BTH starts
---@field stop integer       Where the packet ends by its IP lengths; in a stale trim, on the wire
---@field wire integer       Where the bytes that reached the capture point end
---@field ip IpHeader?
---@field outer IpHeader?
---@field udp_length integer?
---@field quoted boolean?    What carries it (an ICMP error, a mirror's tunnel) is known to be incomplete
---@field calculated integer?
---@field stored integer?
---@field trimmed boolean?
---@field guessed boolean?

local IPV4, IPV6, UDP, ROUTING, SRH_TYPE = 4, 41, 17, 43, 4
local EXTENSION_HEADERS = { [0] = true, [ROUTING] = true, [60] = true }

---@param bytes string
---@param at integer
---@return IpHeader? header Nil if there is none at that offset
local function read_ip(bytes, at)
    local version = at + 20 <= #bytes and rshift(uint(bytes, at, 1), 4)
    local ip = { start = at, version = version }
    if version == 4 then
        local length = uint(bytes, at + 2, 2) -- Segmentation offload leaves 0.
        ip.stop, ip.dscp = length > 0 and at + length or #bytes, rshift(uint(bytes, at + 1, 1), 2)
        ip.payload = at + uint(bytes, at, 1) % 16 * 4
        if uint(bytes, at + 6, 2) % 0x4000 == 0 then ip.protocol = uint(bytes, at + 9, 1) end
        return ip
    elseif version == 6 then
        ip.stop, ip.dscp = at + 40 + uint(bytes, at + 4, 2), rshift(uint(bytes, at, 2), 6) % 64
        ip.payload, ip.protocol = at + 40, uint(bytes, at + 6, 1)
        while EXTENSION_HEADERS[ip.protocol] and ip.payload + 8 <= #bytes do
            local next_header, length, kind = bytes:byte(ip.payload + 1, ip.payload + 3)
            if ip.protocol == ROUTING and kind == SRH_TYPE then ip.srh = ip.srh or ip.payload end
            ip.payload, ip.protocol = ip.payload + 8 + 8 * length, next_header
        end
        return ip
    end
end

---Finds the packet in its frame. UDP's own Tvb will not do: it lacks the IP header, which the iCRC covers,
---and ends where the UDP length says, which in a NACK is another packet's.
---@param tvb Tvb
---@param pinfo Pinfo
---@return Packet
local function locate(tvb, pinfo)
    local lengths, start = { udp_length() }, tvb:offset()
    local udp, p = lengths[#lengths], { opcode = OPCODES[tvb(0, 1):uint()] or UNDEFINED, start = start }
    local layers = {} -- IP headers, by where their payload starts
    if udp and udp.offset == start - 4 then
        p.tvb, p.udp_length = udp.source, udp.value
        p.bytes = p.tvb:raw()
        for _, extractor in ipairs({ ipv4_header_length, ipv6_version }) do
            for _, field in ipairs({ extractor() }) do
                local ip = read_ip(p.bytes, field.offset)
                if ip then layers[ip.payload] = ip end
            end
        end
    end
    local ip = layers[start - UDP_SIZE]
    if not (ip and ip.protocol == UDP and ip.stop > start) then
        local stop = max(tvb:reported_len(), (p.udp_length or 0) - UDP_SIZE)
        return { tvb = tvb, bytes = tvb:raw(), opcode = p.opcode, start = 0, stop = stop, wire = stop }
    end
    local outer = layers[ip.start]
    if outer and (outer.protocol == IPV4 or outer.protocol == IPV6) and outer.stop > start then
        p.outer = outer
    end
    p.ip, p.stop, p.quoted = ip, min(ip.stop, (p.outer or ip).stop), pinfo.in_error_pkt
    p.wire = p.tvb:reported_len()
    for _, carrier in pairs(layers) do
        if carrier.start < (p.outer or ip).start and carrier.stop > start then
            p.quoted = p.quoted or carrier.stop > p.tvb:reported_len()
            p.wire = min(p.wire, carrier.stop)
        end
    end
    -- If UDP was given less than its length, the layers below have taken off the trailers they know of.
    -- An end at the snap length says nothing: a Tvb that Lua makes (see `mirror`) forgets what lay beyond.
    local given = start + tvb:reported_len()
    if given < start - UDP_SIZE + p.udp_length and given ~= #p.bytes then p.wire = given end
    return p
end

---@param p Packet
---@return boolean
local function is_whole(p)
    return p.ip ~= nil and p.stop <= min(p.wire, #p.bytes) and p.stop - p.start >= BTH_SIZE + ICRC_SIZE
end

---Tells whether the packet is whole and its iCRC right, and leaves both values in it.
---@param p Packet
---@return boolean
local function has_good_icrc(p)
    if not is_whole(p) then return false end
    if not p.calculated then
        local ip = p.bytes:sub(p.ip.start + 1, p.start - UDP_SIZE)
        local udp = p.bytes:sub(p.start - UDP_SIZE + 1, p.stop)
        ip = p.ip.version == 4 and ip:sub(1, 1) .. "\xFF" .. ip:sub(3, 8) .. "\xFF\x11\xFF\xFF" .. ip:sub(13)
            or "\x6F\xFF\xFF\xFF" .. ip:sub(5, 7) .. "\xFF" .. ip:sub(9)
        udp = udp:sub(1, 6) .. "\xFF\xFF" .. udp:sub(9, 12) .. "\xFF" .. udp:sub(14)
        p.calculated, p.stored = crc32(("\xFF"):rep(8) .. ip .. udp)
    end
    return p.calculated == p.stored
end

---Takes off an Ethernet FCS that stands where the IP length expects more of the packet.
---@param p Packet
local function drop_fcs(p)
    if p.wire > #p.bytes or p.wire - FCS_SIZE >= p.stop or p.wire - FCS_SIZE <= p.start then return end
    if p.wire >= p.stop and (not mrc.prefs.check_icrc or has_good_icrc(p)) then return end
    for _, ethernet in ipairs({ eth_dst() }) do
        if ethernet.offset < p.start then
            local calculated, stored = crc32(p.bytes:sub(ethernet.offset + 1, p.wire))
            if calculated == stored then p.wire = p.wire - FCS_SIZE end
        end
    end
end

local seen -- What earlier frames say of DSCPs. `short` counts frames by BTH.rtx, then by DSCP.

---Forgets the previous capture.
local function reset()
    seen = { whole = {}, longest_whole = 0, trims = {}, short = { [false] = {}, [true] = {} }, guesses = {},
        first_mrc_frames = {} }
end

---@param counts table<integer, integer>
---@param dscp integer
---@return boolean
local function is_commonest(counts, dscp)
    for _, count in pairs(counts) do
        if count > (counts[dscp] or 0) then return false end
    end
    return counts[dscp] ~= nil
end

---Guesses whether a frame that is shorter than its IP length was trimmed, or else cut by a mirror.
---@param p Packet
---@param dscp integer
---@return boolean trimmed
local function guess_trim(p, dscp)
    local rtx = p.start + 9 <= min(p.wire, #p.bytes) and band(uint(p.bytes, p.start + 8, 1), 0x20) ~= 0
    local counts = seen.short[rtx]
    if seen.whole[dscp] then return false end
    if seen.longest_whole > p.wire - p.start then return true end -- A mirror would have cut that one too.
    local usual = is_commonest(seen.short[false], dscp) or is_commonest(counts, dscp)
    if rtx and not usual and seen.trims[dscp] then return true end
    local has_rival = next(counts) ~= nil or (not rtx and next(seen.whole) ~= nil)
    counts[dscp] = (counts[dscp] or 0) + 1
    return has_rival and not usual
end

---Whether a whole write's payload and DMA length can go with its opcode, for any PMTU.
---@param p Packet
---@return boolean
local function lengths_fit(p)
    local opcode, flags = uint(p.bytes, p.start, 1), uint(p.bytes, p.start + 8, 1)
    local reth = p.start + BTH_SIZE + 4 + (band(flags, 0x10) ~= 0 and 4 or 0)
    local pad = rshift(uint(p.bytes, p.start + 1, 1), 4) % 4
    local payload = p.stop - ICRC_SIZE - pad - reth - 16 - (p.opcode.headers == WRITE_IMM and 4 or 0)
    if payload < 0 then return false end
    local before = uint(p.bytes, reth + 12, 4) - payload
    if opcode >= 0xCA then return before == 0 end
    if opcode >= 0xC8 then return before > 0 and before % 256 == 0 end
    return before > 0 and payload >= 256 and payload <= 4096 and band(payload, payload - 1) == 0
end

---A switch or a replay tool may mend every length of a trim. Its DSCP and its size still tell.
---@param p Packet
---@param dscp integer
---@return boolean
local function is_mended_trim(p, dscp)
    return p.opcode.write == true and is_whole(p) and next(seen.whole) ~= nil and not seen.whole[dscp]
        and not lengths_fit(p) and not has_good_icrc(p)
end

---Decides whether the packet was trimmed, and if so where it ends.
---@param p Packet
---@param pinfo Pinfo
local function classify(p, pinfo)
    if not p.ip then return end
    drop_fcs(p)
    if not p.opcode.trimmable then return end
    local dscp, short = (p.outer or p.ip).dscp, p.wire < p.stop and not p.quoted
    local shortened = max(p.start - UDP_SIZE + p.udp_length, p.ip.stop) > p.stop
    -- The first pass of `tshark -2` may have no tree, and so no IP headers: then the second pass learns.
    local first_sight = not pinfo.visited or seen.guesses[pinfo.number] == nil
    p.trimmed = trimmed_dscps[dscp] or trimmed_dscps[p.ip.dscp] or (shortened and not has_good_icrc(p))
    if first_sight then
        local guessed = not p.trimmed and next(trimmed_dscps) == nil
            and (short and guess_trim(p, dscp) or is_mended_trim(p, dscp))
        seen.guesses[pinfo.number] = guessed
        if p.trimmed or guessed then
            seen.trims[dscp] = true
        elseif p.opcode.write and p.wire >= p.stop and not p.quoted then
            seen.whole[dscp], seen.longest_whole = true, max(seen.longest_whole, p.stop - p.start)
        end
    end
    p.guessed = not p.trimmed and seen.guesses[pinfo.number]
    p.trimmed = p.trimmed or p.guessed
    -- A switch that corrected an IP length left a packet that long, so what else is missing was cut.
    if p.trimmed and short and not shortened then p.stop = p.wire end
end

---Looks for a second BTH for the same QP in a datagram whose iCRC is wrong.
---@param p Packet
---@return boolean
local function is_joined(p)
    if p.trimmed or not is_whole(p) or (mrc.prefs.check_icrc and has_good_icrc(p)) then return false end
    local dqp = p.bytes:sub(p.start + 6, p.start + 8)
    for at = p.start + BTH_SIZE + ICRC_SIZE, p.stop - BTH_SIZE - ICRC_SIZE, 4 do
        if OPCODES[p.bytes:byte(at + 1)] and p.bytes:sub(at + 6, at + 8) == dqp then
            return not has_good_icrc(p)
        end
    end
    return false
end

-- The tree --------------------------------------------------------------------------------------------------

---@param tree TreeItem
---@param name string
---@param range TvbRange
---@param value integer|string|boolean
---@return TreeItem
local function generate(tree, name, range, value)
    local item = tree:add(fields[name], range, value)
    item:set_generated()
    return item
end

---Splits a structured EV (9.1), taking the first hop from the most significant bits.
---@param tree TreeItem
---@param name string
---@param range TvbRange
---@param ev integer
local function add_hops(tree, name, range, ev)
    local shift = 32
    for i, width in ipairs(hop_widths) do
        shift = shift - width
        generate(tree, name, range, floor(ev / 2 ^ shift % 2 ^ width)):append_text(format(" (hop%d)", i - 1))
    end
end

---Adds the PSNs that a SACK's offsets and bitmap stand for (7.5.2.2).
---@param tree TreeItem
---@param range TvbRange The SETH
---@param seth table<string, integer>
---@param info string[]
local function add_sack(tree, range, seth, info)
    if seth.pr == 1 then
        tree:add(fields["seth.probe_id"], range:range(2, 2))
        info[#info + 1] = format("Probe=%d", seth.ack_psn_offset % 0x10000)
    else
        local ack_psn = (seth.cack_psn + seth.ack_psn_offset) % PSN_SPACE
        generate(tree, "seth.ack_psn", range:range(2, 2), ack_psn)
        info[#info + 1] = format("Ack=%d", ack_psn)
    end
    local sack_base, bitmap = seth.cack_psn + seth.sack_offset, range:range(20, 8)
    generate(tree, "seth.sack_base", range:range(18, 2), sack_base % PSN_SPACE)
    local bytes, msb_first, bits, holes = bitmap:bytes():raw(), mrc.prefs.bitmap_msb_first, {}, 0
    for i = 0, 63 do
        bits[msb_first and 63 - i or i] = rshift(bytes:byte(8 - rshift(i, 3)), i % 8) % 2
    end
    local first = 0
    for last = 0, 63 do
        if bits[last] ~= bits[last + 1] then
            local is_hole = bits[last] == 0
            if is_hole then first = max(first, 1 - seth.sack_offset) end
            if not is_hole or (first <= last and last < 63) then
                local name = is_hole and "seth.hole" or "seth.range"
                local a, b = (sack_base + first) % PSN_SPACE, (sack_base + last) % PSN_SPACE
                local item = generate(tree, name, bitmap, format(a == b and "%d" or "%d-%d", a, b))
                generate(item, name .. ".first", bitmap, a)
                generate(item, name .. ".last", bitmap, b)
                if is_hole then holes = holes + 1 end
            end
            first = last + 1
        end
    end
    if holes > 0 then info[#info + 1] = format("Holes=%d", holes) end
    if seth.m ~= 0 then info[#info + 1] = format("(%s)", MARKS[seth.m]) end
end

---@param tree TreeItem
---@param p Packet
---@param at integer
---@param name string
---@param header table
---@param info string[]
---@return table<string, integer> values Of the fields of up to 32 bits
local function add_header(tree, p, at, name, header, info)
    local range, values = p.tvb(at, header.size), {}
    local subtree = tree:add(fields[name], range)
    for _, row in ipairs(header) do
        if row[3] ~= "uint64" then
            local value = uint(p.bytes, at + row[2], TYPE_SIZES[row[3]])
            if row.mask then value = floor(band(value, row.mask) / band(row.mask, -row.mask)) end
            values[row[1]] = row[3] == "int16" and (value + 0x8000) % 0x10000 - 0x8000 or value
        end
    end
    for _, row in ipairs(header) do
        local key, value, part = row[1], values[row[1]], p.tvb(at + row[2], TYPE_SIZES[row[3]])
        local item = subtree:add(fields[name .. "." .. key], part)
        if row.scale and values.tsr ~= 1 then
            item:append_text(format(" (%.0f %s)", value * row.scale, row.unit))
        end
        if row.info and (row[3] ~= "bool" or value == 1) then
            local meaning = row.names and row.names[value]
            info[#info + 1] = meaning and format("(%s)", meaning) or format(row.info, value)
        end
        if key == "ack_psn_offset" and values.pr == 1 then item:set_hidden() end
        if key == "entropy" then add_hops(item, "entropy.hop", part, value) end
    end
    if name == "seth" then add_sack(subtree, range, values, info) end
    local reserved = {}
    for i, mask in ipairs(header.reserved) do reserved[i] = band(p.bytes:byte(at + i), mask) end
    if max(table.unpack(reserved)) > 0 then
        subtree:add(fields[name .. ".reserved"], range, string.char(table.unpack(reserved)))
    end
    return values
end

---Adds the headers and what follows them, up to the iCRC.
---@param tree TreeItem
---@param p Packet
---@param present integer Where the captured part of the packet ends
---@param info string[]
---@return boolean fits Whether the packet's length suits its opcode, as far as can be told
local function add_contents(tree, p, present, info)
    local at, stop = p.start + BTH_SIZE, p.trimmed and p.stop or p.stop - ICRC_SIZE
    if at > present then
        tree:add(fields["bth.opcode"], p.tvb(p.start, 1))
        return at <= stop
    end
    local bth = add_header(tree, p, p.start, "bth", HEADERS.bth, info)
    for _, name in ipairs(p.opcode.headers) do
        local header = name == "eeth" and stop - at == SHORT_EETH.size and SHORT_EETH or HEADERS[name]
        if name ~= "tseth" or bth.ts == 1 then
            if at + header.size <= min(stop, present) then add_header(tree, p, at, name, header, info) end
            at = at + header.size
        end
    end
    if not p.opcode.write and p.opcode ~= UNDEFINED then return at == stop end

    local name = p.opcode.write and "payload" or "body"
    local pad = p.opcode.write and not p.trimmed and bth.pad or 0
    local length = stop - pad - at
    if length < 0 then return false end
    local captured = min(length, present - at)
    local range = captured > 0 and p.tvb(at, captured) or p.tvb(p.start, 0)
    if captured > 0 then tree:add(fields[name], range) end
    if not p.trimmed then
        generate(tree, name .. ".length", range, length)
        info[#info + 1] = format("Len=%d", length)
    end
    if pad > 0 and stop <= present then tree:add(fields.pad, p.tvb(stop - pad, pad)) end
    return not p.opcode.write or (length + pad) % 4 == 0
end

---@param tree TreeItem
---@param p Packet
---@param present integer Where the captured part of the packet ends
---@param joined boolean
---@return integer status
local function add_icrc(tree, p, present, joined)
    local has_no_room = present == p.stop and p.stop - p.start < BTH_SIZE + ICRC_SIZE
    local status, range = (p.trimmed or has_no_room) and NOT_PRESENT or UNVERIFIED, p.tvb(p.start, 0)
    if not p.trimmed and present == p.stop and p.stop - p.start >= BTH_SIZE + ICRC_SIZE then
        range = p.tvb(p.stop - ICRC_SIZE, ICRC_SIZE)
        local item = tree:add_le(fields.icrc, range)
        if mrc.prefs.check_icrc and is_whole(p) and not joined then
            status = has_good_icrc(p) and GOOD or BAD
            generate(tree, "icrc.calculated", range, p.calculated)
        end
        if status == BAD then
            item:add_proto_expert_info(bad_icrc,
                format("MRC-6.2.2.1-1: Bad iCRC 0x%08x, should be 0x%08x", p.stored, p.calculated))
        end
    end
    generate(tree, "icrc.status", range, status)
    return status
end

---Adds the uSIDs of the outer destination and of the SRH's segments that are still to come (9.2).
---@param tree TreeItem
---@param p Packet
local function add_usids(tree, p)
    local containers, srh, block_size = { p.outer.start + 24 }, p.outer.srh, mrc.prefs.usid_format
    if srh then
        local room, left = rshift(uint(p.bytes, srh + 1, 1), 1), uint(p.bytes, srh + 3, 1)
        for i = min(left, room) - 1, 0, -1 do containers[#containers + 1] = srh + 8 + 16 * i end
    end
    local path = {}
    for _, start in ipairs(containers) do
        local item = generate(tree, "usid.block", p.tvb(start, block_size), uint(p.bytes, start, block_size))
        for at = start + block_size, start + 14, 2 do
            local usid = uint(p.bytes, at, 2)
            if usid == 0 then break end
            generate(item, "usid.hop", p.tvb(at, 2), usid)
            path[#path + 1] = format("%04x", usid)
        end
    end
    if #path > 0 then generate(tree, "usid.path", p.tvb(containers[1], 16), table.concat(path, " > ")) end
end

---@param p Packet
---@param pinfo Pinfo
---@param root TreeItem
local function dissect(p, pinfo, root)
    classify(p, pinfo)
    local present, joined = min(p.stop, p.wire, #p.bytes), is_joined(p)
    local tree, nowhere = root:add(mrc, p.tvb(p.start, present - p.start)), p.tvb(p.start, 0)
    local info = { p.opcode.name }
    tree:append_text(", " .. p.opcode.name)

    local fits = add_contents(tree, p, present, info)
    if add_icrc(tree, p, present, joined) == BAD then info[#info + 1] = "[Bad iCRC]" end
    if p.trimmed then
        local item = generate(tree, "trimmed", nowhere, true)
        item:add_proto_expert_info(trim_note)
        if p.guessed then generate(item, "trimmed.guessed", nowhere, true) end
        info[#info + 1] = p.guessed and "[Trimmed?]" or "[Trimmed]"
    elseif joined then
        tree:add_proto_expert_info(joined_note)
        info[#info + 1] = "[Joined]"
    elseif not fits then
        tree:add_proto_expert_info(bad_length,
            format("MRC-6.2.2-1: Wrong length for %s: %d bytes after UDP", p.opcode.name, p.stop - p.start))
        info[#info + 1] = "[Wrong length]"
    end
    if present < p.stop then
        generate(tree, "cut", nowhere, true)
        info[#info + 1] = "[Cut]"
    end
    local excess = p.ip and p.udp_length - UDP_SIZE - (p.stop - p.start) or 0
    if (p.trimmed and excess > 0) or (p.opcode == OPCODES[0xDD] and excess ~= 0) then
        generate(tree, "original_length", p.tvb(p.start - 4, 2), p.udp_length)
    end

    local label = p.ip and p.ip.version == 6 and uint(p.bytes, p.ip.start + 2, 2) or 0
    local ev, port = label * 0x10000 + pinfo.src_port, p.ip and p.tvb(p.start - UDP_SIZE, 2) or nowhere
    add_hops(generate(tree, "ev", port, ev), "ev.hop", port, ev)
    if p.outer and p.outer.version == 6 then add_usids(tree, p) end

    pinfo.cols.protocol:set("MRC")
    pinfo.cols.info:set(table.concat(info, " "))
end

-- Which datagrams -------------------------------------------------------------------------------------------

local udp_ports = DissectorTable.get("udp.port")
local displaced = {} -- By port, the dissector that had it before: InfiniBand on 4791.

---@param tvb Tvb
---@param at integer
---@return boolean
local function has_mrc_opcode(tvb, at)
    return tvb:len() > at and band(tvb(at, 1):uint(), 0xE0) == 0xC0
end

local ROCE_PORT, MDNS_PORT = 4791, 5353

---A client of DNS may happen to have MRC's port, and other manufacturers use MRC's block of RoCE opcodes.
---@param p Packet
---@param pinfo Pinfo
---@return boolean
local function is_other_traffic(p, pinfo)
    local has_checksum = p.ip and uint(p.bytes, p.start - 2, 2) ~= 0
    if has_checksum and (pinfo.src_port < 1024 or pinfo.src_port == MDNS_PORT) and not has_good_icrc(p) then
        return true
    end
    if pinfo.dst_port ~= ROCE_PORT then return false end
    local src, dst = tostring(pinfo.src), tostring(pinfo.dst)
    local hosts = src < dst and src .. " " .. dst or dst .. " " .. src
    local first = seen.first_mrc_frames[hosts]
    if p.opcode ~= UNDEFINED then
        seen.first_mrc_frames[hosts] = first or pinfo.number
        return false
    end
    return not first or first > pinfo.number
end

---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
---@return integer consumed
function mrc.dissector(tvb, pinfo, root)
    if (ports[pinfo.dst_port] or pinfo.match_uint == pinfo.dst_port) and has_mrc_opcode(tvb, 0) then
        local p = locate(tvb, pinfo)
        if not is_other_traffic(p, pinfo) then
            dissect(p, pinfo, root)
            return tvb:len()
        end
    end
    local other = displaced[pinfo.match_uint]
    if not other then return 0 end
    -- Wireshark shows the other dissector's exception itself, and then raises it again as a Lua error.
    local ok, consumed = pcall(other.call, other, tvb, pinfo, root)
    return ok and consumed or tvb:len()
end

---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
---@return boolean taken
local function heuristic(tvb, pinfo, root)
    if not has_mrc_opcode(tvb, 0) then return false end
    local p = locate(tvb, pinfo)
    if not (ports[pinfo.dst_port] or (p.opcode ~= UNDEFINED and has_good_icrc(p))) then return false end
    if is_other_traffic(p, pinfo) then return false end
    dissect(p, pinfo, root)
    return true
end

local MIRROR_GRE_TYPE, MIRROR_HEADER_SIZE = 0x8949, 22
local VLAN_TYPES = { [0x8100] = true, [0x88A8] = true }
local mirror, ethernet = Proto("mrc_mirror", "MRC in a GRE 0x8949 mirror"), Dissector.get("eth_withoutfcs")

---Unwraps a frame mirrored by a Spectrum switch, which Wireshark shows as data, if it holds MRC.
---@param tvb Tvb
---@param pinfo Pinfo
---@param root TreeItem
---@return integer consumed
function mirror.dissector(tvb, pinfo, root)
    local bytes, at = tvb:len() > 0 and tvb:raw() or "", MIRROR_HEADER_SIZE + 12
    while at + 2 <= #bytes and VLAN_TYPES[uint(bytes, at, 2)] do at = at + 4 end
    local ip = read_ip(bytes, at + 2)
    if ip and (ip.protocol == IPV4 or ip.protocol == IPV6) then ip = read_ip(bytes, ip.payload) end
    if not (ip and ip.protocol == UDP and ip.payload + UDP_SIZE < #bytes) then return 0 end
    if not (ports[uint(bytes, ip.payload + 2, 2)] and has_mrc_opcode(tvb, ip.payload + UDP_SIZE)) then
        return 0
    end
    root:add(mirror, tvb(0, MIRROR_HEADER_SIZE))
    pcall(ethernet.call, ethernet, tvb(MIRROR_HEADER_SIZE):tvb(), pinfo, root)
    return tvb:len()
end

---@param text string? A range as Wireshark writes it, such as "1,5-7"
---@return table<integer, true>
local function parse_range(text)
    local set = {}
    for first, last in (text or ""):gmatch("(%d+)%-?(%d*)") do
        for value = tonumber(first), tonumber(last) or tonumber(first) do set[value] = true end
    end
    return set
end

---@param text string
---@return integer[]? widths Nil if the text is no list of widths that fit in an EV
local function parse_widths(text)
    local widths, total = {}, 0
    if not text:find("%S") then return widths end
    for part in (text .. ","):gmatch("(.-),") do
        local width = tonumber(part:match("^%s*(%d%d?)%s*$") or "0")
        if width == 0 or total + width > 32 then return nil end
        widths[#widths + 1], total = width, total + width
    end
    return widths
end

---Parses the preferences, takes the ports that are newly listed and gives back those that no longer are.
local function apply_preferences()
    local listed = parse_range(mrc.prefs.ports)
    for port in pairs(ports) do
        if not listed[port] then
            udp_ports:remove(port, mrc)
            if displaced[port] then udp_ports:add(port, displaced[port]) end
            displaced[port] = nil
        end
    end
    for port in pairs(listed) do
        if not ports[port] then
            local other = udp_ports:get_dissector(port) -- Decode As may have given it to us already.
            udp_ports:add(port, mrc)
            if tostring(other) ~= tostring(udp_ports:get_dissector(port)) then displaced[port] = other end
        end
    end
    local widths = parse_widths(mrc.prefs.ev_hop_widths)
    ports, trimmed_dscps, hop_widths = listed, parse_range(mrc.prefs.trimmed_dscps), widths or {}
    if not widths then
        report_failure(format('mrc.ev_hop_widths: "%s" is not a list of bit widths such as 10,8,4, each at '
            .. "least 1 and together at most 32. No hops are shown.", mrc.prefs.ev_hop_widths))
    end
end

mrc.init, mrc.prefs_changed = reset, apply_preferences
reset()
apply_preferences()
udp_ports:add_for_decode_as(mrc)
mrc:register_heuristic("udp", heuristic)
local gre_types = DissectorTable.get("gre.proto")
if not gre_types:get_dissector(MIRROR_GRE_TYPE) then gre_types:add(MIRROR_GRE_TYPE, mirror) end
