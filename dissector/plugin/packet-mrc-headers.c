/* packet-mrc-headers.c
 * Reads MRC's header stack, and shows it with the payload
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

static int hf_mrc_payload = -1;
static int hf_mrc_payload_length = -1;
static int hf_mrc_pad = -1;
static int hf_mrc_body = -1;
static int hf_mrc_body_length = -1;
static int hf_mrc_seth_ack_psn = -1;
static int hf_mrc_seth_sack_base = -1;
static int hf_mrc_seth_range = -1;
static int hf_mrc_seth_range_first = -1;
static int hf_mrc_seth_range_last = -1;
static int hf_mrc_seth_hole = -1;
static int hf_mrc_seth_hole_first = -1;
static int hf_mrc_seth_hole_last = -1;

static gint ett_mrc_header[MRC_HEADER_COUNT];
static gint ett_mrc_run = -1;

static mrc_bool_t pref_bitmap_msb_first = FALSE;

#define BIT(header) (1U << (header))

/* The headers after the BTH (Table 6-2). */
static guint
header_stack(const mrc_packet_t *packet)
{
    guint write = BIT(MRC_METH) | (packet->ts ? BIT(MRC_TSETH) : 0) | BIT(MRC_RETH);

    switch (packet->opcode) {
    case MRC_WRITE_FIRST:
    case MRC_WRITE_MIDDLE:
    case MRC_WRITE_LAST:
    case MRC_WRITE_ONLY:
        return write;
    case MRC_WRITE_LAST_IMM:
    case MRC_WRITE_ONLY_IMM:
        return write | BIT(MRC_IMMDT);
    case MRC_ACK:
        return BIT(MRC_AETH);
    case MRC_SACK:
        return BIT(MRC_SETH) | BIT(MRC_CC_STATE);
    case MRC_NACK:
        return BIT(MRC_NETH);
    case MRC_PROBE:
        return BIT(MRC_PETH);
    case MRC_ENDPOINT_REQUEST:
        return BIT(MRC_ERTH);
    case MRC_ENDPOINT_RESPONSE:
        return packet->length == MRC_BTH_LEN + mrc_layouts[MRC_EETH_SHORT].length + MRC_ICRC_LEN ? BIT(MRC_EETH_SHORT)
                                                                                                 : BIT(MRC_EETH);
    default:
        return 0;
    }
}

static guint32
psn_plus(guint32 psn, int offset)
{
    return (psn + (guint32)offset) & MRC_PSN_MASK;
}

static void
read_timestamp(mrc_packet_t *packet, int offset)
{
    packet->tx_timestamp = tvb_get_ntohs(packet->tvb, offset);
    packet->ftype = tvb_get_uint8(packet->tvb, offset + 3) & 0x0F;
}

static void
read_ids(mrc_packet_t *packet, int offset)
{
    packet->spdcid = tvb_get_ntohs(packet->tvb, offset + 8);
    packet->dpdcid = tvb_get_ntohs(packet->tvb, offset + 10);
}

/* Reads the values that the checks, the analysis and the Info column need. */
static void
read_header(mrc_packet_t *packet, mrc_header_t header, int offset)
{
    tvbuff_t *tvb = packet->tvb;
    guint8 flags = tvb_get_uint8(tvb, offset + (header == MRC_BTH ? 8 : 1));

    packet->headers |= BIT(header);
    packet->header_offset[header] = offset;
    switch (header) {
    case MRC_BTH:
        packet->pad = tvb_get_uint8(tvb, 1) >> 4 & 3;
        packet->dqp = tvb_get_ntoh24(tvb, 5);
        packet->ack_request = (flags & 0x80) != 0;
        packet->rtx = (flags & 0x20) != 0;
        packet->ts = (flags & 0x10) != 0;
        packet->psn = tvb_get_ntoh24(tvb, 9);
        break;
    case MRC_METH:
        packet->msn = tvb_get_ntohs(tvb, offset + 2);
        break;
    case MRC_TSETH:
        read_timestamp(packet, offset);
        break;
    case MRC_RETH:
        packet->va = tvb_get_ntoh64(tvb, offset);
        packet->dmalen = tvb_get_ntohl(tvb, offset + 12);
        break;
    case MRC_AETH:
        packet->syndrome = tvb_get_uint8(tvb, offset);
        break;
    case MRC_SETH:
        packet->mark = flags >> 5 & 3;
        packet->probe_response = (flags & 0x02) != 0;
        packet->probe_id = tvb_get_ntohs(tvb, offset + 2);
        packet->entropy = tvb_get_ntohl(tvb, offset + 4);
        read_ids(packet, offset);
        packet->cack_psn = tvb_get_ntoh24(tvb, offset + 13);
        packet->ack_psn = psn_plus(packet->cack_psn, tvb_get_ntohis(tvb, offset + 2));
        packet->cc_type = tvb_get_uint8(tvb, offset + 16) >> 4;
        packet->sack_offset = tvb_get_ntohis(tvb, offset + 18);
        packet->bitmap = tvb_get_ntoh64(tvb, offset + 20);
        break;
    case MRC_NETH:
        packet->nack_reason = tvb_get_uint8(tvb, offset + 2);
        packet->entropy = tvb_get_ntohl(tvb, offset + 4);
        read_ids(packet, offset);
        packet->nack_psn = tvb_get_ntoh24(tvb, offset + 13);
        packet->cc_type = tvb_get_uint8(tvb, offset + 16) >> 4;
        break;
    case MRC_PETH:
        packet->probe_id = tvb_get_ntohs(tvb, offset + 4);
        read_ids(packet, offset);
        read_timestamp(packet, offset + 12);
        break;
    case MRC_ERTH:
        packet->op = flags & 3;
        read_timestamp(packet, offset + 12);
        break;
    case MRC_EETH:
    case MRC_EETH_SHORT:
        packet->op = flags >> 2 & 3;
        break;
    default:
        break;
    }
}

/* Where the captured bytes before the iCRC end. */
static int
body_end(const mrc_packet_t *packet)
{
    int captured = (int)tvb_captured_length(packet->tvb);

    return packet->trimmed ? captured : MIN(captured, packet->length - MRC_ICRC_LEN);
}

void
mrc_parse_headers(mrc_packet_t *packet)
{
    int offset = MRC_BTH_LEN;
    int end = body_end(packet);

    packet->payload_length = -1;
    if (tvb_bytes_exist(packet->tvb, 0, MRC_BTH_LEN)) {
        read_header(packet, MRC_BTH, 0);
    }

    guint stack = header_stack(packet);

    for (mrc_header_t header = MRC_METH; header < MRC_HEADER_COUNT; header++) {
        if (stack & BIT(header)) {
            if (offset + mrc_layouts[header].length <= end) {
                read_header(packet, header, offset);
            }
            offset += mrc_layouts[header].length;
        }
    }
    packet->headers_length = offset;
    if (mrc_is_write(packet->opcode) && mrc_has(packet, MRC_BTH)) {
        packet->payload_length = packet->length - offset - packet->pad - MRC_ICRC_LEN;
    }
}

/* Copies a header with its defined bits cleared, and tells whether any bit is left. */
gboolean
mrc_get_reserved(const mrc_packet_t *packet, mrc_header_t header, guint8 bits[MRC_MAX_HEADER])
{
    const mrc_layout_t *layout = &mrc_layouts[header];
    guint any = 0;

    if (layout->hf_reserved == NULL) {
        return FALSE;
    }
    tvb_memcpy(packet->tvb, bits, packet->header_offset[header], (size_t)layout->length);
    for (int i = 0; i < layout->length; i++) {
        bits[i] &= layout->reserved[i];
        any |= bits[i];
    }
    return any != 0;
}

guint64
mrc_reverse_bitmap(guint64 bitmap)
{
    guint64 reversed = 0;

    for (int bit = MRC_BITMAP_BITS - 1; bitmap != 0; bit--, bitmap >>= 1) {
        reversed |= (bitmap & 1) << bit;
    }
    return reversed;
}

/* The bitmap with bit i for PSN cack_psn + sack_offset + i. */
guint64
mrc_ordered_bitmap(const mrc_packet_t *packet)
{
    return pref_bitmap_msb_first ? mrc_reverse_bitmap(packet->bitmap) : packet->bitmap;
}

static guint32
psn_of_bit(const mrc_packet_t *packet, int bit)
{
    return psn_plus(packet->cack_psn, packet->sack_offset + bit);
}

/* Lists the runs of ones, and the runs of zeros between cack_psn and the highest one. Returns their number. */
int
mrc_get_runs(const mrc_packet_t *packet, mrc_run_t runs[MRC_BITMAP_BITS])
{
    guint64 rest = mrc_ordered_bitmap(packet);
    int count = 0;

    for (int bit = 0; rest != 0;) {
        guint64 received = rest & 1;
        int first = received ? bit : MAX(bit, 1 - packet->sack_offset);

        for (; rest != 0 && (rest & 1) == received; rest >>= 1) {
            bit++;
        }
        if (first < bit) {
            runs[count++] = (mrc_run_t){ psn_of_bit(packet, first), psn_of_bit(packet, bit - 1), received != 0 };
        }
    }
    return count;
}

static void
add_run(proto_tree *tree, tvbuff_t *tvb, int offset, const mrc_run_t *run)
{
    char text[sizeof "4294967295-4294967295"];

    if (run->first == run->last) {
        snprintf(text, sizeof text, "%u", run->first);
    } else {
        snprintf(text, sizeof text, "%u-%u", run->first, run->last);
    }

    int hf_first = run->received ? hf_mrc_seth_range_first : hf_mrc_seth_hole_first;
    int hf_last = run->received ? hf_mrc_seth_range_last : hf_mrc_seth_hole_last;
    proto_item *item =
        proto_tree_add_string(tree, run->received ? hf_mrc_seth_range : hf_mrc_seth_hole, tvb, offset, 8, text);
    proto_tree *run_tree = proto_item_add_subtree(mrc_generated(item), ett_mrc_run);

    mrc_generated(proto_tree_add_uint(run_tree, hf_first, tvb, offset, 8, run->first));
    mrc_generated(proto_tree_add_uint(run_tree, hf_last, tvb, offset, 8, run->last));
}

static gboolean
are_runs_wanted(proto_tree *tree)
{
    const int fields[] = { hf_mrc_seth_range, hf_mrc_seth_range_first, hf_mrc_seth_range_last,
                           hf_mrc_seth_hole,  hf_mrc_seth_hole_first,  hf_mrc_seth_hole_last };

    for (size_t i = 0; i < array_length(fields); i++) {
        if (proto_field_is_referenced(tree, fields[i])) {
            return TRUE;
        }
    }
    return FALSE;
}

static void
add_acknowledged_psns(proto_tree *tree, const mrc_packet_t *packet)
{
    int offset = packet->header_offset[MRC_SETH];
    mrc_run_t runs[MRC_BITMAP_BITS];
    int count = are_runs_wanted(tree) ? mrc_get_runs(packet, runs) : 0;

    if (!packet->probe_response) {
        mrc_generated(proto_tree_add_uint(tree, hf_mrc_seth_ack_psn, packet->tvb, offset + 2, 2, packet->ack_psn));
    }
    mrc_generated(proto_tree_add_uint(tree, hf_mrc_seth_sack_base, packet->tvb, offset + 18, 2, psn_of_bit(packet, 0)));
    for (int i = 0; i < count; i++) {
        add_run(tree, packet->tvb, offset + 20, &runs[i]);
    }
}

/* A filter names few fields, and even an item that it does not keep costs time. */
static gboolean
is_wanted(proto_tree *tree, const mrc_field_t *field)
{
    /* These two are the parents of their hops. */
    return field->hf == &hf_mrc_seth_entropy || field->hf == &hf_mrc_neth_entropy ||
           proto_field_is_referenced(tree, *field->hf);
}

static void
add_header(proto_tree *tree, const mrc_packet_t *packet, mrc_header_t header)
{
    const mrc_layout_t *layout = &mrc_layouts[header];
    tvbuff_t *tvb = packet->tvb;
    int offset = packet->header_offset[header];
    proto_item *item = proto_tree_add_item(tree, *layout->hf, tvb, offset, layout->length, ENC_NA);
    proto_tree *header_tree = proto_item_add_subtree(item, ett_mrc_header[header]);
    guint8 reserved[MRC_MAX_HEADER];

    for (const mrc_field_t *field = layout->fields; field->hf != NULL; field++) {
        if (!is_wanted(tree, field) || (field->hf == &hf_mrc_seth_probe_id && !packet->probe_response)) {
            continue;
        }
        item = proto_tree_add_item(header_tree, *field->hf, tvb, offset + field->offset, field->length, ENC_BIG_ENDIAN);
        if (field->hf == &hf_mrc_seth_ack_psn_offset && packet->probe_response) {
            proto_item_set_hidden(item);
        } else if (field->hf == &hf_mrc_seth_entropy || field->hf == &hf_mrc_neth_entropy) {
            mrc_add_entropy_hops(item, packet, offset + field->offset);
        }
    }
    if (layout->hf_reserved != NULL && proto_field_is_referenced(tree, *layout->hf_reserved) &&
        mrc_get_reserved(packet, header, reserved)) {
        proto_tree_add_bytes(header_tree, *layout->hf_reserved, tvb, offset, layout->length, reserved);
    }
    if (header == MRC_SETH) {
        add_acknowledged_psns(header_tree, packet);
    }
}

/* Adds what was captured of the bytes from `start` to `end`. */
static void
add_bytes(proto_tree *tree, int hf, const mrc_packet_t *packet, int start, int end)
{
    end = MIN(end, body_end(packet));
    if (end > start) {
        proto_tree_add_item(tree, hf, packet->tvb, start, end - start, ENC_NA);
    }
}

static void
add_payload(proto_tree *tree, const mrc_packet_t *packet)
{
    int start = packet->headers_length;
    int end = start + packet->payload_length;

    if (packet->trimmed) {
        add_bytes(tree, hf_mrc_payload, packet, start, body_end(packet));
    } else if (packet->payload_length >= 0) {
        add_bytes(tree, hf_mrc_payload, packet, start, end);
        mrc_generated(
            proto_tree_add_uint(tree, hf_mrc_payload_length, packet->tvb, 0, 0, (guint32)packet->payload_length));
        add_bytes(tree, hf_mrc_pad, packet, end, end + packet->pad);
    }
}

void
mrc_add_headers(proto_tree *tree, const mrc_packet_t *packet)
{
    int body_length = packet->length - MRC_BTH_LEN - MRC_ICRC_LEN;

    if (!mrc_has(packet, MRC_BTH)) {
        proto_tree_add_item(tree, hf_mrc_bth_opcode, packet->tvb, 0, 1, ENC_BIG_ENDIAN);
        return;
    }
    for (mrc_header_t header = MRC_BTH; header < MRC_HEADER_COUNT; header++) {
        if (mrc_has(packet, header)) {
            add_header(tree, packet, header);
        }
    }
    if (mrc_is_write(packet->opcode)) {
        add_payload(tree, packet);
    } else if (!mrc_is_defined(packet->opcode) && body_length >= 0) {
        add_bytes(tree, hf_mrc_body, packet, MRC_BTH_LEN, MRC_BTH_LEN + body_length);
        mrc_generated(proto_tree_add_uint(tree, hf_mrc_body_length, packet->tvb, 0, 0, (guint32)body_length));
    }
}

void
mrc_register_headers(module_t *module)
{
    /* clang-format off */
    static hf_register_info hf[] = {
        { &hf_mrc_payload, { "Payload", "mrc.payload",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_payload_length, { "Payload length", "mrc.payload.length",
            FT_UINT32, BASE_DEC, NULL, 0x0, "As sent, without pad and iCRC", HFILL } },
        { &hf_mrc_pad, { "Pad", "mrc.pad",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_body, { "Body", "mrc.body",
            FT_BYTES, BASE_NONE, NULL, 0x0, "What follows the BTH of an undefined opcode", HFILL } },
        { &hf_mrc_body_length, { "Body length", "mrc.body.length",
            FT_UINT32, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_ack_psn, { "Acknowledged PSN", "mrc.seth.ack_psn",
            FT_UINT24, BASE_DEC, NULL, 0x0, "The PSN that triggered this SACK", HFILL } },
        { &hf_mrc_seth_sack_base, { "Bitmap base", "mrc.seth.sack_base",
            FT_UINT24, BASE_DEC, NULL, 0x0, "The PSN of the bitmap's first bit", HFILL } },
        { &hf_mrc_seth_range, { "Received", "mrc.seth.range",
            FT_STRING, BASE_NONE, NULL, 0x0, "A run of ones in the bitmap", HFILL } },
        { &hf_mrc_seth_range_first, { "First PSN", "mrc.seth.range.first",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_range_last, { "Last PSN", "mrc.seth.range.last",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_hole, { "Missing", "mrc.seth.hole",
            FT_STRING, BASE_NONE, NULL, 0x0, "A run of zeros between cack_psn and the highest one", HFILL } },
        { &hf_mrc_seth_hole_first, { "First PSN", "mrc.seth.hole.first",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_hole_last, { "Last PSN", "mrc.seth.hole.last",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
    };
    /* clang-format on */
    gint *ett[MRC_HEADER_COUNT + 1] = { [MRC_HEADER_COUNT] = &ett_mrc_run };

    for (mrc_header_t header = MRC_BTH; header < MRC_HEADER_COUNT; header++) {
        ett_mrc_header[header] = -1;
        ett[header] = &ett_mrc_header[header];
    }
    proto_register_field_array(proto_mrc, hf, array_length(hf));
    proto_register_subtree_array(ett, array_length(ett));

    prefs_register_bool_preference(module, "bitmap_msb_first", "SACK bitmap starts at its most significant bit",
                                   "The specification leaves the order open. By default the least significant bit "
                                   "stands for the lowest PSN",
                                   &pref_bitmap_msb_first);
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
