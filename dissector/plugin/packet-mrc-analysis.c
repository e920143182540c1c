/* packet-mrc-analysis.c
 * Links MRC's requests, replies and retransmissions, and shows the links
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc-analysis.h"

#include <epan/expert.h>
#include <epan/proto_data.h>

#define NS_PER_SECOND 1000000000

static int hf_mrc_stream = -1;
static int hf_mrc_analysis = -1;
static int hf_mrc_analysis_request_in = -1;
static int hf_mrc_analysis_request_ev = -1;
static int hf_mrc_analysis_request_path = -1;
static int hf_mrc_analysis_rtt = -1;
static int hf_mrc_analysis_sack_in = -1;
static int hf_mrc_analysis_nack_in = -1;
static int hf_mrc_analysis_ack_in = -1;
static int hf_mrc_analysis_response_in = -1;
static int hf_mrc_analysis_retransmitted_in = -1;
static int hf_mrc_analysis_retransmission_of = -1;
static int hf_mrc_analysis_duplicate_of = -1;
static int hf_mrc_analysis_out_of_order = -1;

static gint ett_mrc_analysis = -1;

static expert_field ei_mrc_analysis_retransmission = EI_INIT;
static expert_field ei_mrc_analysis_duplicate = EI_INIT;
static expert_field ei_mrc_analysis_reconnected = EI_INIT;

static mrc_bool_t pref_analyze = TRUE;

/* One copy of each uSID path. */
static wmem_map_t *paths;

static void
reset_analysis(void)
{
    paths = wmem_map_new(wmem_file_scope(), g_str_hash, g_str_equal);
    mrc_reset_streams();
}

static const char *
keep_path(const char *path)
{
    char *kept = (char *)wmem_map_lookup(paths, path);

    if (kept == NULL) {
        kept = wmem_strdup(wmem_file_scope(), path);
        wmem_map_insert(paths, kept, kept);
    }
    return kept;
}

/* Probes and endpoint requests are matched with their answers by an id. */
static void
track_question(wmem_map_t *questions, guint32 id, mrc_record_t *record)
{
    mrc_record_t *earlier = (mrc_record_t *)wmem_map_lookup(questions, GUINT_TO_POINTER(id));

    if (earlier != NULL && mrc_is_copy(record, earlier)) {
        record->duplicate = true;
        record->earlier = earlier;
    } else {
        wmem_map_insert(questions, GUINT_TO_POINTER(id), record);
    }
}

static void
track_answer(wmem_map_t *questions, guint32 id, mrc_record_t *record)
{
    record->earlier = (mrc_record_t *)wmem_map_lookup(questions, GUINT_TO_POINTER(id));
    if (record->earlier != NULL && record->earlier->response_in == 0) {
        record->earlier->response_in = record->frame;
    }
}

static void
track_endpoint_operation(mrc_route_t *route, const mrc_packet_t *packet, mrc_record_t *record)
{
    guint32 id = (guint32)packet->op << 16 | (packet->psn & 0xFFFF);

    if (mrc_has(packet, MRC_ERTH)) {
        track_question(mrc_endpoint_requests(route, FALSE), id, record);
    } else if (mrc_has(packet, MRC_EETH) || mrc_has(packet, MRC_EETH_SHORT)) {
        track_answer(mrc_endpoint_requests(route, TRUE), id, record);
    }
}

static void
track_write(mrc_qp_t *qp, const mrc_packet_t *packet, mrc_record_t *record)
{
    if (qp->flow != NULL && mrc_flow_is_over(qp->flow, packet, record->time)) {
        mrc_disconnect(qp);
        record->reconnected = true;
    }
    if (qp->flow == NULL) {
        qp->flow = mrc_flow_new(packet->psn);
    }
    mrc_flow_handle_write(qp->flow, packet, record);
    if (qp->peer == NULL && record->earlier == NULL) {
        mrc_offer_psn(qp, packet->psn);
    }
}

static void
track_probe(mrc_qp_t *qp, const mrc_packet_t *packet, mrc_record_t *record)
{
    mrc_pair_by_ids(qp, packet);
    if (qp->probes == NULL) {
        qp->probes = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    }
    track_question(qp->probes, packet->probe_id, record);
}

static void
track_reply(mrc_qp_t *qp, const mrc_packet_t *packet, mrc_record_t *record)
{
    if (mrc_has(packet, MRC_SETH) || mrc_has(packet, MRC_NETH)) {
        mrc_pair_by_ids(qp, packet);
    } else {
        mrc_pair_by_psn(qp, packet->psn);
    }
    if (qp->peer != NULL && qp->peer->flow != NULL) {
        mrc_flow_handle_reply(qp->peer->flow, packet, record);
    }
    if (qp->peer != NULL && qp->peer->probes != NULL && packet->probe_response) {
        track_answer(qp->peer->probes, packet->probe_id, record);
    }
}

static mrc_record_t *
track(packet_info *pinfo, const mrc_packet_t *packet, const char *path)
{
    mrc_record_t *record = wmem_new0(wmem_file_scope(), mrc_record_t);
    mrc_route_t *route = mrc_get_route(pinfo);

    /* With 32 bits of seconds, no timestamp in a damaged file can overflow. */
    record->time = (gint64)(guint32)pinfo->abs_ts.secs * NS_PER_SECOND + pinfo->abs_ts.nsecs;
    record->frame = pinfo->num;
    record->stream = MRC_NO_STREAM;
    record->ev = packet->ev;
    record->path = path != NULL && mrc_is_request(packet->opcode) ? keep_path(path) : NULL;
    record->tx_timestamp = packet->tx_timestamp;
    record->rtx = packet->rtx;
    record->trimmed = packet->trimmed;
    if (mrc_is_endpoint_operation(packet->opcode)) {
        track_endpoint_operation(route, packet, record);
        return record;
    }

    mrc_qp_t *qp = mrc_get_qp(route, packet->dqp);

    if (mrc_is_write(packet->opcode)) {
        track_write(qp, packet, record);
    } else if (mrc_has(packet, MRC_PETH)) {
        track_probe(qp, packet, record);
    } else if (packet->opcode == MRC_SACK || packet->opcode == MRC_NACK || packet->opcode == MRC_ACK) {
        track_reply(qp, packet, record);
    }
    record->stream = mrc_get_stream(qp);
    return record;
}

static proto_tree *
add_analysis_tree(proto_tree *tree, tvbuff_t *tvb)
{
    proto_item *item = proto_tree_add_item(tree, hf_mrc_analysis, tvb, 0, 0, ENC_NA);

    return proto_item_add_subtree(mrc_generated(item), ett_mrc_analysis);
}

static void
add_link(proto_tree *tree, int hf, tvbuff_t *tvb, guint32 frame)
{
    if (frame != 0) {
        mrc_generated(proto_tree_add_uint(tree, hf, tvb, 0, 0, frame));
    }
}

static void
add_reply(proto_tree *tree, tvbuff_t *tvb, const mrc_record_t *record)
{
    const mrc_record_t *request = record->earlier;
    gint64 elapsed = record->time - request->time;
    nstime_t rtt = { .secs = (time_t)(elapsed / NS_PER_SECOND), .nsecs = (int)(elapsed % NS_PER_SECOND) };

    tree = add_analysis_tree(tree, tvb);
    add_link(tree, hf_mrc_analysis_request_in, tvb, request->frame);
    mrc_generated(proto_tree_add_time(tree, hf_mrc_analysis_rtt, tvb, 0, 0, &rtt));
    mrc_generated(proto_tree_add_uint(tree, hf_mrc_analysis_request_ev, tvb, 0, 0, request->ev));
    if (request->path != NULL) {
        mrc_generated(proto_tree_add_string(tree, hf_mrc_analysis_request_path, tvb, 0, 0, request->path));
    }
}

static void
add_request(packet_info *pinfo, proto_tree *tree, tvbuff_t *tvb, const mrc_record_t *record)
{
    guint32 sack_in = tree != NULL ? mrc_sack_frame(record) : 0;
    guint32 ack_in = tree != NULL ? mrc_ack_frame(record) : 0;

    if ((sack_in | ack_in | record->nack_in | record->response_in | record->retransmitted_in) == 0 &&
        !record->retransmission && !record->duplicate && !record->out_of_order && !record->reconnected) {
        return;
    }
    tree = add_analysis_tree(tree, tvb);
    if (record->reconnected) {
        proto_tree_add_expert(tree, pinfo, &ei_mrc_analysis_reconnected, tvb, 0, 0);
    }
    if (record->retransmission) {
        proto_tree_add_expert(tree, pinfo, &ei_mrc_analysis_retransmission, tvb, 0, 0);
    }
    if (record->duplicate) {
        proto_tree_add_expert(tree, pinfo, &ei_mrc_analysis_duplicate, tvb, 0, 0);
    }
    if (record->out_of_order) {
        mrc_generated(proto_tree_add_boolean(tree, hf_mrc_analysis_out_of_order, tvb, 0, 0, TRUE));
    }
    if (record->earlier != NULL) {
        add_link(tree, record->duplicate ? hf_mrc_analysis_duplicate_of : hf_mrc_analysis_retransmission_of, tvb,
                 record->earlier->frame);
    }
    add_link(tree, hf_mrc_analysis_sack_in, tvb, sack_in);
    add_link(tree, hf_mrc_analysis_nack_in, tvb, record->nack_in);
    add_link(tree, hf_mrc_analysis_ack_in, tvb, ack_in);
    add_link(tree, hf_mrc_analysis_response_in, tvb, record->response_in);
    add_link(tree, hf_mrc_analysis_retransmitted_in, tvb, record->retransmitted_in);
}

void
mrc_analyze(packet_info *pinfo, proto_tree *tree, const mrc_packet_t *packet, const char *path,
            mrc_findings_t *findings)
{
    guint32 key = (guint32)packet->net.offset;
    mrc_record_t *record;

    findings->retransmission = packet->rtx && mrc_is_write(packet->opcode);
    /* A responder drops a packet with a bad iCRC, and its QPN and PSN may be anything. */
    if (!pref_analyze || !mrc_has(packet, MRC_BTH) || packet->icrc_status == PROTO_CHECKSUM_E_BAD) {
        return;
    }
    if (!PINFO_FD_VISITED(pinfo)) {
        record = track(pinfo, packet, path);
        p_add_proto_data(wmem_file_scope(), pinfo, proto_mrc, key, record);
    } else {
        record = (mrc_record_t *)p_get_proto_data(wmem_file_scope(), pinfo, proto_mrc, key);
    }
    if (record == NULL) {
        return;
    }

    if (record->stream != MRC_NO_STREAM) {
        mrc_generated(proto_tree_add_uint(tree, hf_mrc_stream, packet->tvb, 0, 0, record->stream));
    }
    if (mrc_is_request(packet->opcode)) {
        add_request(pinfo, tree, packet->tvb, record);
        findings->retransmission = record->retransmission;
        findings->out_of_order = record->out_of_order;
        findings->duplicate = record->duplicate;
    } else if (record->earlier != NULL) {
        add_reply(tree, packet->tvb, record);
        findings->has_request = TRUE;
        findings->request_ev = record->earlier->ev;
        findings->request_path = record->earlier->path;
    }
}

void
mrc_register_analysis(module_t *module)
{
    /* clang-format off */
    static hf_register_info hf[] = {
        { &hf_mrc_stream, { "Stream index", "mrc.stream",
            FT_UINT32, BASE_DEC, NULL, 0x0, "One for each connection of a QP pair", HFILL } },
        { &hf_mrc_analysis, { "Analysis", "mrc.analysis",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_analysis_request_in, { "Request in", "mrc.analysis.request_in",
            FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_REQUEST), 0x0, "The request that this names", HFILL } },
        { &hf_mrc_analysis_rtt, { "Time since the request", "mrc.analysis.rtt",
            FT_RELATIVE_TIME, BASE_NONE, NULL, 0x0, "The round trip from the point of capture", HFILL } },
        { &hf_mrc_analysis_request_ev, { "Request's entropy value", "mrc.analysis.request_ev",
            FT_UINT32, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_analysis_request_path, { "Request's uSID path", "mrc.analysis.request_path",
            FT_STRING, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_analysis_sack_in, { "SACK in", "mrc.analysis.sack_in",
            FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0x0,
            "The SACK that this write triggered, or else the first that reports it", HFILL } },
        { &hf_mrc_analysis_nack_in, { "NACK in", "mrc.analysis.nack_in",
            FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0x0, NULL, HFILL } },
        { &hf_mrc_analysis_ack_in, { "Transport ACK in", "mrc.analysis.ack_in",
            FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0x0,
            "The ACK or NAK that names this write, or else the first ACK that covers it", HFILL } },
        { &hf_mrc_analysis_response_in, { "Response in", "mrc.analysis.response_in",
            FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(FT_FRAMENUM_RESPONSE), 0x0,
            "The answer to this probe or endpoint request", HFILL } },
        { &hf_mrc_analysis_retransmitted_in, { "Retransmitted in", "mrc.analysis.retransmitted_in",
            FT_FRAMENUM, BASE_NONE, NULL, 0x0, "The next transmission of this PSN", HFILL } },
        { &hf_mrc_analysis_retransmission_of, { "Retransmission of", "mrc.analysis.retransmission_of",
            FT_FRAMENUM, BASE_NONE, NULL, 0x0, "The previous transmission of this PSN", HFILL } },
        { &hf_mrc_analysis_duplicate_of, { "Duplicate of", "mrc.analysis.duplicate_of",
            FT_FRAMENUM, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_analysis_out_of_order, { "Out of order", "mrc.analysis.out_of_order",
            FT_BOOLEAN, BASE_NONE, NULL, 0x0, "A higher PSN came first, as is normal under spraying", HFILL } },
    };
    static ei_register_info ei[] = {
        { &ei_mrc_analysis_retransmission, { "mrc.analysis.retransmission", PI_SEQUENCE, PI_NOTE,
            "This write is a retransmission", EXPFILL } },
        { &ei_mrc_analysis_duplicate, { "mrc.analysis.duplicate", PI_SEQUENCE, PI_NOTE,
            "This request is a copy of an earlier frame", EXPFILL } },
        { &ei_mrc_analysis_reconnected, { "mrc.analysis.reconnected", PI_SEQUENCE, PI_NOTE,
            "The QP seems to have been connected anew", EXPFILL } },
    };
    /* clang-format on */
    static gint *ett[] = { &ett_mrc_analysis };

    proto_register_field_array(proto_mrc, hf, array_length(hf));
    proto_register_subtree_array(ett, array_length(ett));
    expert_register_field_array(expert_register_protocol(proto_mrc), ei, array_length(ei));
    register_init_routine(reset_analysis);

    prefs_register_bool_preference(module, "analyze", "Analyze streams",
                                   "Pair QPs into streams, and link requests with their replies and retransmissions",
                                   &pref_analyze);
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
