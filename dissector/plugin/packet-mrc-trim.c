/* packet-mrc-trim.c
 * Tells a whole MRC packet from one that was trimmed, cut by the capture or joined to the next
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

#include <epan/proto_data.h>

#define DSCP_COUNT 64

/* Keeps the guesses apart from the analysis, whose key is the packet's offset in the frame. */
#define GUESS_KEY 0x80000000U

enum {
    GUESS_CUT = 1,
    GUESS_TRIM
};

static int hf_mrc_icrc = -1;
static int hf_mrc_icrc_calculated = -1;
static int hf_mrc_icrc_status = -1;
static int hf_mrc_trimmed = -1;
static int hf_mrc_trimmed_guessed = -1;
static int hf_mrc_cut = -1;
static int hf_mrc_original_length = -1;

static mrc_bool_t pref_check_icrc = TRUE;
static range_t *pref_trimmed_dscps;

/* What the first pass has seen so far. A short frame is one that is shorter on the wire than its IP length. */
static struct {
    gboolean whole[DSCP_COUNT];
    gboolean guessed_trim[DSCP_COUNT];
    guint32 short_frames[DSCP_COUNT];
    guint32 most_short_frames;
    int longest_whole;
} seen;

static const value_string icrc_status_vals[] = {
    { PROTO_CHECKSUM_E_BAD, "Bad" },
    { PROTO_CHECKSUM_E_GOOD, "Good" },
    { PROTO_CHECKSUM_E_UNVERIFIED, "Unverified" },
    { PROTO_CHECKSUM_E_NOT_PRESENT, "Not present" },
    { 0, NULL },
};

static void
forget_frames(void)
{
    memset(&seen, 0, sizeof seen);
}

static guint8
outermost_dscp(const mrc_network_t *net)
{
    return net->outer.version != 0 ? net->outer.dscp : net->inner.dscp;
}

static gboolean
has_trimmed_dscp(const mrc_network_t *net)
{
    return value_is_in_range(pref_trimmed_dscps, net->inner.dscp) ||
           (net->outer.version != 0 && value_is_in_range(pref_trimmed_dscps, net->outer.dscp));
}

static gboolean
looks_trimmed(const mrc_packet_t *packet)
{
    guint8 dscp = outermost_dscp(&packet->net);
    gboolean rtx = tvb_bytes_exist(packet->tvb, 8, 1) && (tvb_get_uint8(packet->tvb, 8) & 0x20) != 0;

    if (seen.whole[dscp]) {
        return FALSE;
    }
    /* A mirror that let a longer frame through did not cut this one, however many are like it. */
    if (seen.longest_whole > packet->net.wire_end) {
        return TRUE;
    }
    if (seen.most_short_frames == 0) {
        return seen.longest_whole > 0 && !rtx;
    }
    if (seen.short_frames[dscp] == seen.most_short_frames) {
        return FALSE;
    }
    /* Retransmissions may have a DSCP of their own (Table 7-7). */
    return !rtx || seen.guessed_trim[dscp];
}

/* Is a short frame a trim that kept its IP length, rather than a mirror's cut? */
static gboolean
guess_trim(packet_info *pinfo, const mrc_packet_t *packet)
{
    guint32 key = GUESS_KEY | (guint32)packet->net.offset;

    if (!PINFO_FD_VISITED(pinfo)) {
        guint8 dscp = outermost_dscp(&packet->net);
        gboolean trim = looks_trimmed(packet);

        seen.guessed_trim[dscp] = trim;
        seen.short_frames[dscp]++;
        seen.most_short_frames = MAX(seen.most_short_frames, seen.short_frames[dscp]);
        p_add_proto_data(wmem_file_scope(), pinfo, proto_mrc, key, GINT_TO_POINTER(trim ? GUESS_TRIM : GUESS_CUT));
    }
    return GPOINTER_TO_INT(p_get_proto_data(wmem_file_scope(), pinfo, proto_mrc, key)) == GUESS_TRIM;
}

static void
find_trim(packet_info *pinfo, mrc_packet_t *packet)
{
    const mrc_network_t *net = &packet->net;
    gboolean is_short = net->wire_end < MIN(net->end, net->outer.end);
    gboolean shrunk = net->udp_length > MRC_UDP_LEN + packet->length || net->end > net->outer.end;

    if (!mrc_is_request(packet->opcode) || net->inner.version == 0) {
        packet->cut = net->wire_end < net->end;
    } else if (shrunk && !mrc_has_good_icrc(net)) {
        packet->trimmed = TRUE;
        packet->cut = is_short;
    } else if (has_trimmed_dscp(net)) {
        packet->trimmed = TRUE;
    } else if (is_short) {
        packet->guessed = pref_trimmed_dscps->nranges == 0 && !pinfo->flags.in_error_pkt && guess_trim(pinfo, packet);
        packet->trimmed = packet->guessed;
        packet->cut = !packet->guessed;
    } else {
        packet->may_be_trimmed = pref_trimmed_dscps->nranges == 0;
    }
    if (tvb_captured_length(packet->tvb) < tvb_reported_length(packet->tvb)) {
        packet->cut = TRUE;
    }
}

/* Can a whole write's payload and dmalen go with its opcode, for any PMTU? */
static gboolean
lengths_fit(const mrc_packet_t *write)
{
    mrc_packet_t parsed = *write;

    mrc_parse_headers(&parsed);

    gint64 rest = (gint64)parsed.dmalen - parsed.payload_length;

    if (parsed.payload_length < 0) {
        return FALSE;
    }
    if (write->opcode >= MRC_WRITE_ONLY) {
        return rest == 0;
    }
    return rest > 0 &&
           (write->opcode >= MRC_WRITE_LAST ? rest % MRC_MIN_PMTU == 0 : mrc_is_pmtu(parsed.payload_length));
}

/* A switch or a replay tool may mend every length of a trim. Its DSCP and its size still tell. */
static gboolean
guess_mended_trim(packet_info *pinfo, const mrc_packet_t *packet)
{
    guint32 key = GUESS_KEY | (guint32)packet->net.offset;

    if (!PINFO_FD_VISITED(pinfo) && packet->may_be_trimmed && mrc_is_write(packet->opcode) && seen.longest_whole > 0 &&
        !seen.whole[outermost_dscp(&packet->net)] && !lengths_fit(packet)) {
        p_add_proto_data(wmem_file_scope(), pinfo, proto_mrc, key, GINT_TO_POINTER(GUESS_TRIM));
    }
    return GPOINTER_TO_INT(p_get_proto_data(wmem_file_scope(), pinfo, proto_mrc, key)) == GUESS_TRIM;
}

/* A receive offload puts the payloads of several datagrams behind one UDP header. */
static gboolean
has_second_bth(const mrc_packet_t *packet)
{
    const int smallest = MRC_BTH_LEN + MRC_ICRC_LEN;

    for (int offset = smallest; offset + smallest <= packet->length; offset += 4) {
        if (mrc_is_defined(tvb_get_uint8(packet->tvb, offset)) &&
            tvb_get_ntoh24(packet->tvb, offset + 5) == tvb_get_ntoh24(packet->tvb, 5)) {
            return TRUE;
        }
    }
    return FALSE;
}

void
mrc_classify(packet_info *pinfo, mrc_packet_t *packet)
{
    find_trim(pinfo, packet);
    packet->icrc_status = PROTO_CHECKSUM_E_UNVERIFIED;
    if (packet->trimmed || (!packet->cut && packet->length < MRC_BTH_LEN + MRC_ICRC_LEN)) {
        packet->icrc_status = PROTO_CHECKSUM_E_NOT_PRESENT;
    } else if (mrc_calculate_icrc(&packet->net, &packet->icrc_calculated)) {
        /* Calculated even with the check off, or joined datagrams would be reported as too long. */
        gboolean good = packet->icrc_calculated == tvb_get_letohl(packet->tvb, packet->length - MRC_ICRC_LEN);

        packet->joined = !good && has_second_bth(packet);
        if (!good && !packet->joined && guess_mended_trim(pinfo, packet)) {
            packet->trimmed = packet->guessed = TRUE;
            packet->may_be_trimmed = FALSE;
            packet->icrc_status = PROTO_CHECKSUM_E_NOT_PRESENT;
        } else if (pref_check_icrc && !packet->joined) {
            packet->icrc_status = good ? PROTO_CHECKSUM_E_GOOD : PROTO_CHECKSUM_E_BAD;
        }
    }
    if (packet->may_be_trimmed && mrc_is_write(packet->opcode) && packet->icrc_status != PROTO_CHECKSUM_E_BAD &&
        !PINFO_FD_VISITED(pinfo) && !pinfo->flags.in_error_pkt) {
        seen.whole[outermost_dscp(&packet->net)] = TRUE;
        seen.longest_whole = MAX(seen.longest_whole, packet->net.wire_end);
    }
}

static gboolean
has_original_length(const mrc_packet_t *packet)
{
    const mrc_network_t *net = &packet->net;

    if (packet->trimmed) {
        return net->udp_length > MRC_UDP_LEN + (int)tvb_reported_length(packet->tvb);
    }
    return packet->opcode == MRC_NACK && net->udp_length != MRC_UDP_LEN + packet->length;
}

void
mrc_add_trailer(proto_tree *tree, const mrc_packet_t *packet)
{
    const mrc_network_t *net = &packet->net;
    tvbuff_t *tvb = packet->tvb;
    int icrc = packet->length - MRC_ICRC_LEN;

    if (!packet->trimmed && icrc >= MRC_BTH_LEN && tvb_bytes_exist(tvb, icrc, MRC_ICRC_LEN)) {
        proto_tree_add_item(tree, hf_mrc_icrc, tvb, icrc, MRC_ICRC_LEN, ENC_LITTLE_ENDIAN);
    }
    if (packet->icrc_status == PROTO_CHECKSUM_E_GOOD || packet->icrc_status == PROTO_CHECKSUM_E_BAD) {
        mrc_generated(
            proto_tree_add_uint(tree, hf_mrc_icrc_calculated, tvb, icrc, MRC_ICRC_LEN, packet->icrc_calculated));
    }
    mrc_generated(proto_tree_add_uint(tree, hf_mrc_icrc_status, tvb, 0, 0, packet->icrc_status));
    if (packet->trimmed) {
        mrc_generated(proto_tree_add_boolean(tree, hf_mrc_trimmed, tvb, 0, 0, TRUE));
    }
    if (packet->guessed) {
        mrc_generated(proto_tree_add_boolean(tree, hf_mrc_trimmed_guessed, tvb, 0, 0, TRUE));
    }
    if (packet->cut) {
        mrc_generated(proto_tree_add_boolean(tree, hf_mrc_cut, tvb, 0, 0, TRUE));
    }
    if (has_original_length(packet)) {
        mrc_generated(proto_tree_add_uint(tree, hf_mrc_original_length, tvb, 0, 0, (guint32)net->udp_length));
    }
}

void
mrc_register_trim(module_t *module)
{
    /* clang-format off */
    static hf_register_info hf[] = {
        { &hf_mrc_icrc, { "Invariant CRC", "mrc.icrc",
            FT_UINT32, BASE_HEX, NULL, 0x0, "Read least significant byte first", HFILL } },
        { &hf_mrc_icrc_calculated, { "Calculated iCRC", "mrc.icrc.calculated",
            FT_UINT32, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_icrc_status, { "iCRC status", "mrc.icrc.status",
            FT_UINT8, BASE_DEC, VALS(icrc_status_vals), 0x0, NULL, HFILL } },
        { &hf_mrc_trimmed, { "Trimmed", "mrc.trimmed",
            FT_BOOLEAN, BASE_NONE, NULL, 0x0, "A switch dropped the end of this packet", HFILL } },
        { &hf_mrc_trimmed_guessed, { "Trim is a guess", "mrc.trimmed.guessed",
            FT_BOOLEAN, BASE_NONE, NULL, 0x0, "Guessed from the DSCPs of earlier frames", HFILL } },
        { &hf_mrc_cut, { "Cut by the capture", "mrc.cut",
            FT_BOOLEAN, BASE_NONE, NULL, 0x0, "The capture lacks bytes that were on the wire", HFILL } },
        { &hf_mrc_original_length, { "Original UDP length", "mrc.original_length",
            FT_UINT32, BASE_DEC, NULL, 0x0, "The request's UDP length before it was trimmed", HFILL } },
    };
    /* clang-format on */

    proto_register_field_array(proto_mrc, hf, array_length(hf));
    register_init_routine(forget_frames);

    prefs_register_bool_preference(module, "check_icrc", "Validate the iCRC",
                                   "Whether to report the invariant CRC as good or bad", &pref_check_icrc);
    pref_trimmed_dscps = range_empty(wmem_epan_scope());
    prefs_register_range_preference(module, "trimmed_dscps", "DSCPs of trimmed packets",
                                    "DSCP_TRIMMED and DSCP_TRIMMED_LASTHOP. Without them, a trim that kept its IP "
                                    "length is told from a mirror's cut by a guess",
                                    &pref_trimmed_dscps, DSCP_COUNT - 1);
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
