/* packet-mrc-expert.c
 * What a single MRC frame proves to be wrong
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * Each item above a note names the requirement that is broken, by its id in the conformance suite's catalogue:
 * the specification's section, and a number. It is raised only if every reading of the specification agrees.
 */

#include "packet-mrc.h"

#include <epan/expert.h>
#include <wsutil/bits_count_ones.h>

#define ENDPOINT_QPN       2
#define SYNDROME_NO_CREDIT 0x1F
#define SYNDROME_SEQUENCE  0x60
#define MARK_RESERVED      3
#define SACK_CC_TYPE       0
#define NACK_CC_TYPE       2
#define FTYPE_TIMESTAMP    1

static expert_field ei_mrc_trimmed = EI_INIT;
static expert_field ei_mrc_joined = EI_INIT;
static expert_field ei_mrc_nack = EI_INIT;
static expert_field ei_mrc_nak = EI_INIT;
static expert_field ei_mrc_bad_icrc = EI_INIT;
static expert_field ei_mrc_opcode = EI_INIT;
static expert_field ei_mrc_length = EI_INIT;
static expert_field ei_mrc_pad = EI_INIT;
static expert_field ei_mrc_ts_flag = EI_INIT;
static expert_field ei_mrc_segment_size = EI_INIT;
static expert_field ei_mrc_dmalen = EI_INIT;
static expert_field ei_mrc_ftype = EI_INIT;
static expert_field ei_mrc_rnr_nak = EI_INIT;
static expert_field ei_mrc_sequence_nak = EI_INIT;
static expert_field ei_mrc_ack_credit = EI_INIT;
static expert_field ei_mrc_endpoint_qpn = EI_INIT;
static expert_field ei_mrc_cack_psn = EI_INIT;
static expert_field ei_mrc_pdcid = EI_INIT;
static expert_field ei_mrc_ooo_count = EI_INIT;
static expert_field ei_mrc_mark = EI_INIT;
static expert_field ei_mrc_control_psn = EI_INIT;
static expert_field ei_mrc_udp_checksum = EI_INIT;
static expert_field ei_mrc_trim_length = EI_INIT;
static expert_field ei_mrc_control_bth = EI_INIT;
static expert_field ei_mrc_cc_type = EI_INIT;
static expert_field ei_mrc_nack_reason = EI_INIT;
static expert_field ei_mrc_op = EI_INIT;
static expert_field ei_mrc_srh_count = EI_INIT;
static expert_field ei_mrc_reserved = EI_INIT;
static expert_field ei_mrc_tver = EI_INIT;
static expert_field ei_mrc_udp_length = EI_INIT;
static expert_field ei_mrc_trim_headers = EI_INIT;

/* The requirement that gives each header its layout. */
static const char *const layout_requirement[MRC_HEADER_COUNT] = {
    [MRC_BTH] = "MRC-6.2.2-1",          [MRC_METH] = "MRC-6.2.2-1",       [MRC_TSETH] = "MRC-6.2.2.3-1",
    [MRC_RETH] = "MRC-6.2.2-1",         [MRC_IMMDT] = "MRC-6.2.2-1",      [MRC_AETH] = "MRC-6.2.2-1",
    [MRC_SETH] = "MRC-7.5.5.5-1",       [MRC_CC_STATE] = "MRC-7.5.5.5-1", [MRC_NETH] = "MRC-7.5.5.6-2",
    [MRC_PETH] = "MRC-7.5.5.7-1",       [MRC_ERTH] = "MRC-7.5.6.1-1",     [MRC_EETH] = "MRC-7.5.6.2-1",
    [MRC_EETH_SHORT] = "MRC-7.5.6.2-1",
};

typedef struct {
    packet_info *pinfo;
    proto_tree *tree;
    const mrc_packet_t *packet;
} checker_t;

static void
report_if(const checker_t *checker, gboolean broken, expert_field *ei)
{
    if (broken) {
        proto_tree_add_expert(checker->tree, checker->pinfo, ei, checker->packet->tvb, 0, 0);
    }
}

/* For an item that several headers can raise, each under its own requirement. */
static void
report_header_if(const checker_t *checker, gboolean broken, expert_field *ei, mrc_header_t header, const char *fault)
{
    if (broken) {
        proto_tree_add_expert_format(checker->tree, checker->pinfo, ei, checker->packet->tvb,
                                     checker->packet->header_offset[header], mrc_layouts[header].length,
                                     "%s: the %s %s", layout_requirement[header], mrc_layouts[header].name, fault);
    }
}

static void
note(const checker_t *checker, expert_field *ei, const char *kind, const char *name)
{
    proto_tree_add_expert_format(checker->tree, checker->pinfo, ei, checker->packet->tvb, 0, 0, "%s: %s", kind, name);
}

/* The length of a cut frame is not judged: with no iCRC to tell, it could be several joined datagrams. */
static gboolean
is_whole(const mrc_packet_t *packet)
{
    return !packet->trimmed && !packet->cut && !packet->joined;
}

static gboolean
is_full_segment(guint8 opcode)
{
    return opcode == MRC_WRITE_FIRST || opcode == MRC_WRITE_MIDDLE;
}

static gboolean
is_only_segment(guint8 opcode)
{
    return opcode == MRC_WRITE_ONLY || opcode == MRC_WRITE_ONLY_IMM;
}

static gboolean
is_reliability_packet(guint8 opcode)
{
    return opcode == MRC_SACK || opcode == MRC_NACK || opcode == MRC_PROBE;
}

static gboolean
fits_pmtu(guint8 opcode, int payload)
{
    if (is_full_segment(opcode)) {
        return mrc_is_pmtu(payload);
    }
    return payload >= (is_only_segment(opcode) ? 0 : 1) && payload <= MRC_MAX_PMTU;
}

static gboolean
fits_message(guint8 opcode, int payload, guint32 dmalen)
{
    return is_only_segment(opcode) ? (guint32)payload == dmalen : (guint32)payload < dmalen;
}

/* Do a write's lengths fit if it has, or has not, a TSETH? */
static gboolean
fits_with_tseth(const mrc_packet_t *packet, gboolean tseth)
{
    int shift = tseth ? MRC_TSETH_LEN : 0;
    int payload = packet->payload_length + (packet->ts ? MRC_TSETH_LEN : 0) - shift;
    int dmalen = MRC_BTH_LEN + mrc_layouts[MRC_METH].length + shift + 12;

    return fits_pmtu(packet->opcode, payload) &&
           fits_message(packet->opcode, payload, tvb_get_ntohl(packet->tvb, dmalen));
}

/* A wrong BTH.ts shifts all that follows the METH. It shows when the other value explains the packet better. */
static gboolean
has_wrong_ts(const mrc_packet_t *packet)
{
    if (!mrc_is_write(packet->opcode) || !is_whole(packet) || !fits_with_tseth(packet, !packet->ts)) {
        return FALSE;
    }

    guint16 type = tvb_get_ntohs(packet->tvb, MRC_BTH_LEN + mrc_layouts[MRC_METH].length + 2);
    gboolean looks_present = (type & 0x7FFF) == FTYPE_TIMESTAMP;

    return looks_present != packet->ts && !fits_with_tseth(packet, packet->ts);
}

static void
check_network(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    const mrc_network_t *net = &packet->net;

    /* An offload that joins datagrams puts its own checksum in. */
    report_if(checker, net->udp_checksum != 0 && !packet->joined, &ei_mrc_udp_checksum);
    report_if(checker, net->outer.srh_count > 1 || net->inner.srh_count > 1, &ei_mrc_srh_count);
    report_if(checker,
              is_whole(packet) && packet->opcode != MRC_NACK && net->udp_length != MRC_UDP_LEN + packet->length,
              &ei_mrc_udp_length);
}

static void
check_trim(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    gboolean kept =
        mrc_has(packet, MRC_BTH) && (!mrc_is_write(packet->opcode) || !packet->ts || mrc_has(packet, MRC_TSETH));

    report_if(checker, TRUE, &ei_mrc_trimmed);
    report_if(checker, !kept && !packet->cut && !packet->guessed, &ei_mrc_trim_headers);
    report_if(checker,
              !packet->cut && !packet->guessed &&
                  packet->net.udp_length == MRC_UDP_LEN + (int)tvb_reported_length(packet->tvb) &&
                  !mrc_has_good_icrc(&packet->net),
              &ei_mrc_trim_length);
}

static void
check_bth(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    guint8 flags = tvb_get_uint8(packet->tvb, 1);
    guint8 variant = tvb_get_uint8(packet->tvb, 4);
    guint8 invariant = tvb_get_uint8(packet->tvb, 8);
    gboolean reserved = (invariant & 0x40) != 0;

    if (is_reliability_packet(packet->opcode)) {
        report_if(checker, flags != 0 || variant != 0 || (invariant & 0x0F) != 0, &ei_mrc_control_bth);
    } else {
        report_if(checker, (flags & 0x0F) != 0, &ei_mrc_tver);
        reserved |= variant != 0 || (invariant & 0x0F) != 0;
    }
    /* Table 7-11 allows ts on any request, so it may announce the timestamp in a PETH or ERTH. */
    reserved |= packet->ts && !mrc_is_request(packet->opcode);
    report_header_if(checker, reserved, &ei_mrc_reserved, MRC_BTH, "has reserved bits set");
    report_if(checker, mrc_is_endpoint_operation(packet->opcode) && packet->dqp != ENDPOINT_QPN, &ei_mrc_endpoint_qpn);
}

static void
check_length(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    int payload = packet->payload_length;

    if (!mrc_is_write(packet->opcode)) {
        /* With another cc_type, which has its own item, the size of CC_STATE is not known. */
        report_if(checker,
                  packet->length != packet->headers_length + MRC_ICRC_LEN &&
                      !(packet->opcode == MRC_SACK && packet->cc_type != SACK_CC_TYPE),
                  &ei_mrc_length);
    } else if (payload < 0) {
        report_if(checker, TRUE, &ei_mrc_length);
    } else {
        report_if(checker, (payload + packet->pad) % 4 != 0, &ei_mrc_pad);
        report_if(checker, !fits_pmtu(packet->opcode, payload), &ei_mrc_segment_size);
        report_if(checker, !fits_message(packet->opcode, payload, packet->dmalen), &ei_mrc_dmalen);
    }
}

static void
check_aeth(const checker_t *checker)
{
    guint8 syndrome = checker->packet->syndrome;
    const char *name = try_val_to_str(syndrome, mrc_syndrome_vals);

    if (MRC_SYNDROME_KIND(syndrome) == MRC_SYNDROME_ACK) {
        report_if(checker, syndrome != SYNDROME_NO_CREDIT, &ei_mrc_ack_credit);
    } else if (MRC_SYNDROME_KIND(syndrome) == MRC_SYNDROME_RNR) {
        report_if(checker, TRUE, &ei_mrc_rnr_nak);
    } else if (syndrome == SYNDROME_SEQUENCE) {
        report_if(checker, TRUE, &ei_mrc_sequence_nak);
    } else if (name != NULL) {
        note(checker, &ei_mrc_nak, "Request failed", name);
    } else {
        report_header_if(checker, TRUE, &ei_mrc_reserved, MRC_AETH, "has a reserved syndrome");
    }
}

static gboolean
names_destination(const mrc_packet_t *packet)
{
    return packet->spdcid == (guint16)packet->dqp || packet->dpdcid == (guint16)packet->dqp;
}

/* The part of a bitmap that is about PSNs after cack_psn. */
static guint64
beyond_cack(const mrc_packet_t *packet, guint64 bitmap)
{
    int skipped = MAX(0, 1 - packet->sack_offset);

    return skipped < MRC_BITMAP_BITS ? bitmap >> skipped : 0;
}

static void
check_seth(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    guint64 lsb_first = beyond_cack(packet, packet->bitmap);
    guint64 msb_first = lsb_first != 0 ? beyond_cack(packet, mrc_reverse_bitmap(packet->bitmap)) : 0;

    report_if(checker, packet->mark == MARK_RESERVED, &ei_mrc_mark);
    report_if(checker, packet->cc_type != SACK_CC_TYPE, &ei_mrc_cc_type);
    report_if(checker, !names_destination(packet), &ei_mrc_pdcid);
    report_if(checker, !packet->probe_response && packet->psn != packet->cack_psn, &ei_mrc_control_psn);
    report_if(checker, packet->sack_offset <= 1 && (lsb_first & msb_first & 1) != 0, &ei_mrc_cack_psn);
    if (mrc_has(packet, MRC_CC_STATE) && packet->cc_type == SACK_CC_TYPE) {
        int ooo_count = tvb_get_ntohs(packet->tvb, packet->header_offset[MRC_CC_STATE] + 2) & 0x7FFF;

        report_if(checker, ooo_count < ws_count_ones(lsb_first) && ooo_count < ws_count_ones(msb_first),
                  &ei_mrc_ooo_count);
    }
}

static void
check_neth(const checker_t *checker)
{
    const mrc_packet_t *packet = checker->packet;
    const char *reason = try_val_to_str(packet->nack_reason, mrc_nack_reason_vals);

    if (reason != NULL) {
        note(checker, &ei_mrc_nack, "NACK", reason);
    }
    report_if(checker, reason == NULL, &ei_mrc_nack_reason);
    report_header_if(checker, packet->cc_type != NACK_CC_TYPE, &ei_mrc_cc_type, MRC_NETH, "has a cc_type other than 2");
    report_if(checker, !names_destination(packet), &ei_mrc_pdcid);
    report_if(checker, packet->psn != packet->nack_psn, &ei_mrc_control_psn);
}

static void
check_header(const checker_t *checker, mrc_header_t header)
{
    const mrc_packet_t *packet = checker->packet;
    guint8 bits[MRC_MAX_HEADER];

    if (header == MRC_CC_STATE && packet->cc_type != SACK_CC_TYPE) {
        return;
    }
    report_header_if(checker, mrc_get_reserved(packet, header, bits), &ei_mrc_reserved, header,
                     "has reserved bits set");
    if (header == MRC_PETH || header == MRC_ERTH) {
        report_header_if(checker, packet->ftype > FTYPE_TIMESTAMP, &ei_mrc_reserved, header, "has a reserved ftype");
    }
    switch (header) {
    case MRC_TSETH:
        report_if(checker, packet->ftype != FTYPE_TIMESTAMP, &ei_mrc_ftype);
        break;
    case MRC_AETH:
        check_aeth(checker);
        break;
    case MRC_SETH:
        check_seth(checker);
        break;
    case MRC_NETH:
        check_neth(checker);
        break;
    case MRC_PETH:
        report_header_if(checker, !names_destination(packet), &ei_mrc_pdcid, header,
                         "does not carry the low 16 bits of the destination QP");
        break;
    case MRC_ERTH:
    case MRC_EETH:
    case MRC_EETH_SHORT:
        report_header_if(checker, try_val_to_str(packet->op, mrc_op_vals) == NULL, &ei_mrc_op, header,
                         "has a reserved op");
        break;
    default:
        break;
    }
}

void
mrc_check(packet_info *pinfo, proto_tree *tree, const mrc_packet_t *packet)
{
    const checker_t checker = { pinfo, tree, packet };

    /* Any other fault of such a packet may be the damage, and not the sender's. */
    if (packet->icrc_status == PROTO_CHECKSUM_E_BAD) {
        proto_tree_add_expert_format(
            tree, pinfo, &ei_mrc_bad_icrc, packet->tvb, packet->length - MRC_ICRC_LEN, MRC_ICRC_LEN,
            "MRC-6.2.2.1-1: the iCRC is wrong%s",
            packet->may_be_trimmed ? " (unless a trim rewrote the UDP length: set trimmed_dscps to tell)" : "");
        return;
    }
    report_if(&checker, packet->joined, &ei_mrc_joined);
    if (packet->trimmed) {
        check_trim(&checker);
    }
    check_network(&checker);
    if (!mrc_is_defined(packet->opcode)) {
        report_if(&checker, TRUE, &ei_mrc_opcode);
        return;
    }
    if (!mrc_has(packet, MRC_BTH)) {
        report_if(&checker, is_whole(packet), &ei_mrc_length);
        return;
    }
    check_bth(&checker);
    if (has_wrong_ts(packet)) {
        report_if(&checker, TRUE, &ei_mrc_ts_flag);
        return;
    }
    if (is_whole(packet)) {
        check_length(&checker);
    }
    for (mrc_header_t header = MRC_METH; header < MRC_HEADER_COUNT; header++) {
        if (mrc_has(packet, header)) {
            check_header(&checker, header);
        }
    }
}

void
mrc_register_expert(void)
{
    /* clang-format off */
    static ei_register_info ei[] = {
        { &ei_mrc_trimmed, { "mrc.expert.trimmed", PI_SEQUENCE, PI_NOTE,
            "A switch trimmed this packet", EXPFILL } },
        { &ei_mrc_joined, { "mrc.expert.joined", PI_UNDECODED, PI_NOTE,
            "A receive offload joined several datagrams; only the first one's headers are shown", EXPFILL } },
        { &ei_mrc_nack, { "mrc.expert.nack", PI_RESPONSE_CODE, PI_NOTE,
            "Reliability NACK", EXPFILL } },
        { &ei_mrc_nak, { "mrc.expert.nak", PI_RESPONSE_CODE, PI_NOTE,
            "Transport NAK", EXPFILL } },
        { &ei_mrc_bad_icrc, { "mrc.expert.bad_icrc", PI_CHECKSUM, PI_ERROR,
            "MRC-6.2.2.1-1: the iCRC is wrong", EXPFILL } },
        { &ei_mrc_opcode, { "mrc.expert.opcode", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2-1: Table 6-2 does not have this opcode", EXPFILL } },
        { &ei_mrc_length, { "mrc.expert.length", PI_MALFORMED, PI_ERROR,
            "MRC-6.2.2-1: the length does not fit the opcode", EXPFILL } },
        { &ei_mrc_pad, { "mrc.expert.pad", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2-1: the payload is not padded to four bytes", EXPFILL } },
        { &ei_mrc_ts_flag, { "mrc.expert.ts_flag", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2.1-2: BTH.ts does not tell whether there is a TSETH", EXPFILL } },
        { &ei_mrc_segment_size, { "mrc.expert.segment_size", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2.2-1: the payload does not fit any PMTU", EXPFILL } },
        { &ei_mrc_dmalen, { "mrc.expert.dmalen", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2.2-3: dmalen cannot be the length of this packet's message", EXPFILL } },
        { &ei_mrc_ftype, { "mrc.expert.ftype", PI_PROTOCOL, PI_ERROR,
            "MRC-6.2.2.3-1: the TSETH's ftype is not 1", EXPFILL } },
        { &ei_mrc_rnr_nak, { "mrc.expert.rnr_nak", PI_PROTOCOL, PI_ERROR,
            "MRC-6.3.3-2: MRC has no RNR NAK", EXPFILL } },
        { &ei_mrc_sequence_nak, { "mrc.expert.sequence_nak", PI_PROTOCOL, PI_ERROR,
            "MRC-6.3.5-5: MRC has no PSN sequence NAK", EXPFILL } },
        { &ei_mrc_ack_credit, { "mrc.expert.ack_credit", PI_PROTOCOL, PI_ERROR,
            "MRC-6.4-1: the credit field of an ACK is not 0x1F", EXPFILL } },
        { &ei_mrc_endpoint_qpn, { "mrc.expert.endpoint_qpn", PI_PROTOCOL, PI_ERROR,
            "MRC-7.3-1: an endpoint operation is not addressed to QPN 2", EXPFILL } },
        { &ei_mrc_cack_psn, { "mrc.expert.cack_psn", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.2.2-1 or MRC-7.5-2: the bitmap has the PSN after cack_psn in both bit orders", EXPFILL } },
        { &ei_mrc_pdcid, { "mrc.expert.pdcid", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.1.1-1: neither spdcid nor dpdcid is the low 16 bits of the destination QP", EXPFILL } },
        { &ei_mrc_ooo_count, { "mrc.expert.ooo_count", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.2.2-1 or MRC-7.5.2.2-3: ooo_count is below the bitmap's count in both bit orders", EXPFILL } },
        { &ei_mrc_mark, { "mrc.expert.mark", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.2.3-3: m has the reserved value 3", EXPFILL } },
        { &ei_mrc_control_psn, { "mrc.expert.control_psn", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.5-1: BTH.psn is not the SACK's cack_psn or the NACK's nack_psn", EXPFILL } },
        { &ei_mrc_udp_checksum, { "mrc.expert.udp_checksum", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.5.2-2: the UDP checksum is not 0", EXPFILL } },
        { &ei_mrc_trim_length, { "mrc.expert.trim_length", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.5.2-3: trimming did not leave the UDP length at its original value", EXPFILL } },
        { &ei_mrc_control_bth, { "mrc.expert.control_bth", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.5.3-1: se, m, pad, tver, byte 4 and bits 3:0 of byte 8 are not all 0 in this BTH", EXPFILL } },
        { &ei_mrc_cc_type, { "mrc.expert.cc_type", PI_PROTOCOL, PI_WARN,
            "MRC-7.5.5.5-2: the cc_type of a SACK is not 0", EXPFILL } },
        { &ei_mrc_nack_reason, { "mrc.expert.nack_reason", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.5.6-2: the NACK reason is reserved", EXPFILL } },
        { &ei_mrc_op, { "mrc.expert.op", PI_PROTOCOL, PI_ERROR,
            "MRC-7.5.6.1-1: the endpoint operation is reserved", EXPFILL } },
        { &ei_mrc_srh_count, { "mrc.expert.srh_count", PI_PROTOCOL, PI_ERROR,
            "MRC-9.2-1: there is more than one SRH", EXPFILL } },
        { &ei_mrc_reserved, { "mrc.expert.reserved", PI_PROTOCOL, PI_WARN,
            "Reserved bits or values are used", EXPFILL } },
        { &ei_mrc_tver, { "mrc.expert.tver", PI_PROTOCOL, PI_WARN,
            "MRC-6.3.1-1: the receiver must drop this packet, because its tver is not 0", EXPFILL } },
        { &ei_mrc_udp_length, { "mrc.expert.udp_length", PI_PROTOCOL, PI_WARN,
            "MRC-6.2.2-1: the UDP length disagrees with the IP length", EXPFILL } },
        { &ei_mrc_trim_headers, { "mrc.expert.trim_headers", PI_PROTOCOL, PI_WARN,
            "MRC-7.5.3-7: trimming did not keep the whole BTH and TSETH", EXPFILL } },
    };
    /* clang-format on */

    expert_register_field_array(expert_register_protocol(proto_mrc), ei, array_length(ei));
}

/*
 * Editor modelines  -  https://www.wireshark.org/tools/modelines.html
 *
 * Local variables:
 * c-basic-offset: 4
 * tab-width: 8
 * indent-tabs-mode: nil
 * End:
 *
 * vi: set shiftwidth=4 tabstop=8 expandtab:
 * :indentSize=4:tabSize=8:noTabs=true:
 */
