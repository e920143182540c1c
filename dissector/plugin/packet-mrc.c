/* packet-mrc.c
 * Routines for Multipath Reliable Connection (MRC) dissection
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * MRC extends RoCEv2's reliable connection with packet spraying, selective acknowledgement and trimming.
 *
 * Specifications:
 *   OCP Multipath Reliable Connection Specification, revision 1.0. Section and table numbers are its own.
 *   InfiniBand Architecture Specification, annex A17 (RoCEv2), for the iCRC.
 *   RFC 8754 and RFC 9800, for the SRH and its compressed segments.
 *
 * Limitations:
 *   The layouts come from the specification's field tables, and were not checked against hardware.
 *   Connections are set up out of band, so QPs are paired, and a new connection is recognised, by inference.
 *   DSCPs have no fixed values. Without the preference, a trim that kept its IP length is a guess.
 *   Of datagrams that a receive offload joined, only the first one's headers are shown.
 *   The iCRC of a datagram that came in IP fragments is not checked.
 *   UDP calls no dissector if its length field is 8 or less, and itself reports the length of a trimmed
 *   packet or a trim NACK as bad.
 *
 * This file decides which datagrams are MRC, and calls the other parts in order.
 */

#include "packet-mrc.h"

void proto_register_mrc(void);
void proto_reg_handoff_mrc(void);

/* 7.5.5.2 says 4971 and calls it RoCE's port, which is 4791. */
#define MRC_UDP_PORTS "4791,4971"
#define MDNS_PORT     5353

static gint ett_mrc = -1;

static dissector_handle_t mrc_handle;
/* UDP tries the lower port first, unless Decode As has changed the other. The profile changes ours to this. */
static dissector_handle_t mrc_first_handle;
static dissector_handle_t roce_handle;
static dissector_table_t udp_port_table;
static range_t *listed_ports;
static guint roce_port;
/* By a digest of two addresses: the first frame in which those hosts used one of MRC's own opcodes. */
static wmem_map_t *first_mrc_frames;

static gboolean
has_mrc_opcode(tvbuff_t *tvb)
{
    return tvb_captured_length(tvb) > 0 && mrc_is_opcode(tvb_get_uint8(tvb, 0));
}

static gboolean
is_ours(guint32 port)
{
    dissector_handle_t owner = dissector_get_uint_handle(udp_port_table, port);

    return owner == mrc_handle || owner == mrc_first_handle;
}

/* The default ports stay in UDP's table when the preference no longer lists them. */
static gboolean
mrc_is_port(guint32 port)
{
    return is_ours(port) && (value_is_in_range(listed_ports, port) || dissector_is_uint_changed(udp_port_table, port));
}

/* The same in both directions. */
static guint64
digest_hosts(packet_info *pinfo)
{
    return add_address_to_hash64(0, &pinfo->src) + add_address_to_hash64(0, &pinfo->dst);
}

/*
 * A client of DNS may happen to have MRC's port, and RoCE leaves MRC's block of opcodes to manufacturers, whose
 * own transports use it too.
 */
static gboolean
is_other_traffic(tvbuff_t *tvb, packet_info *pinfo, const mrc_network_t *net)
{
    if (net->udp_checksum != 0 && (pinfo->srcport < 1024 || pinfo->srcport == MDNS_PORT) && !mrc_has_good_icrc(net)) {
        return TRUE;
    }
    if (pinfo->destport != roce_port) {
        return FALSE;
    }
    gboolean is_defined = mrc_is_defined(tvb_get_uint8(tvb, 0));
    guint64 hosts = digest_hosts(pinfo);
    guint first = GPOINTER_TO_UINT(wmem_map_lookup(first_mrc_frames, &hosts));

    if (is_defined && first == 0) {
        wmem_map_insert(first_mrc_frames, wmem_memdup(wmem_file_scope(), &hosts, sizeof hosts),
                        GUINT_TO_POINTER(pinfo->num));
    }
    return !is_defined && (first == 0 || first > pinfo->num);
}

static int
dissect_mrc_packet(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, const mrc_network_t *net)
{
    mrc_packet_t packet = { .net = *net };
    mrc_findings_t findings = { 0 };
    int wire_length = net->wire_end - net->offset;
    int captured = MIN(wire_length, tvb_captured_length_remaining(net->frame, net->offset));

    col_set_str(pinfo->cinfo, COL_PROTOCOL, "MRC");
    col_clear(pinfo->cinfo, COL_INFO);

    /* UDP's tvb ends at the UDP length, which in a NACK is another packet's (7.5.5.6). */
    packet.tvb = tvb_new_subset_length_caplen(net->frame, net->offset, captured, wire_length);
    packet.length = net->end - net->offset;
    packet.opcode = tvb_get_uint8(tvb, 0);
    packet.ev = (net->inner.flow_label & 0xFFFF) << 16 | pinfo->srcport;
    mrc_classify(pinfo, &packet);
    mrc_parse_headers(&packet);

    const char *path = mrc_usid_path(pinfo, &packet);
    proto_item *item = proto_tree_add_item(tree, proto_mrc, packet.tvb, 0, captured, ENC_NA);
    proto_tree *mrc_tree = proto_item_add_subtree(item, ett_mrc);

    if (proto_field_is_referenced(tree, proto_mrc)) {
        mrc_add_headers(mrc_tree, &packet);
        mrc_add_trailer(mrc_tree, &packet);
        mrc_add_ev(mrc_tree, &packet, path);
    }
    if (!pinfo->flags.in_error_pkt) {
        mrc_check(pinfo, mrc_tree, &packet);
        mrc_analyze(pinfo, mrc_tree, &packet, path, &findings);
        mrc_tap_packet(pinfo, &packet, path, &findings);
    }
    if (col_get_writable(pinfo->cinfo, COL_INFO)) {
        mrc_set_info(pinfo, &packet, &findings);
    }
    return (int)tvb_captured_length(tvb);
}

/* Gives a datagram to the dissector that would have had the port, and leaves no trace in frame.protocols. */
static int
call_displaced_dissector(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data)
{
    guint32 port = pinfo->match_uint;
    dissector_handle_t handle = port == roce_port ? roce_handle : dissector_get_default_uint_handle("udp.port", port);
    wmem_list_frame_t *layer = wmem_list_tail(pinfo->layers);

    if (handle == NULL || handle == mrc_handle) {
        return 0;
    }
    if (layer != NULL && GPOINTER_TO_INT(wmem_list_frame_data(layer)) == proto_mrc) {
        wmem_list_remove_frame(pinfo->layers, layer);
        pinfo->curr_layer_num--;
    }
    return call_dissector_only(handle, tvb, pinfo, tree, data);
}

static int
dissect_mrc(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data)
{
    mrc_network_t net;

    if (!has_mrc_opcode(tvb) || !mrc_is_port(pinfo->destport)) {
        return call_displaced_dissector(tvb, pinfo, tree, data);
    }
    mrc_find_network(tvb, pinfo, &net);
    return is_other_traffic(tvb, pinfo, &net) ? call_displaced_dissector(tvb, pinfo, tree, data)
                                              : dissect_mrc_packet(tvb, pinfo, tree, &net);
}

static int
dissect_mrc_first(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data)
{
    return call_dissector_only(mrc_handle, tvb, pinfo, tree, data);
}

/* The source port is entropy, and can be any other protocol's. So no conversation is claimed either. */
static mrc_bool_t
dissect_mrc_heur(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data _U_)
{
    mrc_network_t net;

    if (!has_mrc_opcode(tvb)) {
        return FALSE;
    }
    mrc_find_network(tvb, pinfo, &net);
    if (mrc_is_port(pinfo->destport) ? is_other_traffic(tvb, pinfo, &net)
                                     : !(mrc_is_defined(tvb_get_uint8(tvb, 0)) && mrc_has_good_icrc(&net))) {
        return FALSE;
    }
    dissect_mrc_packet(tvb, pinfo, tree, &net);
    return TRUE;
}

static guint
get_roce_port(void)
{
    return mrc_uint_preference("infiniband", "rroce.port");
}

static void
claim_port(guint32 port, gpointer data _U_)
{
    dissector_handle_t owner = dissector_get_uint_handle(udp_port_table, port);

    if ((owner == NULL || owner == roce_handle) && !dissector_is_uint_changed(udp_port_table, port)) {
        dissector_add_uint("udp.port", port, mrc_handle);
    }
}

/*
 * A port has one entry in UDP's table. InfiniBand deletes or replaces ours whenever its preferences change,
 * and a disabled MRC would hide RoCE, so the entries are put right before each file is read.
 */
static void
share_ports_with_roce(void)
{
    listed_ports = range_copy(wmem_file_scope(), prefs_get_range_value("mrc", "udp.port"));
    roce_port = get_roce_port();
    if (proto_is_protocol_enabled(find_protocol_by_id(proto_mrc))) {
        range_foreach(listed_ports, claim_port, NULL);
    } else if (roce_handle != NULL && is_ours(roce_port)) {
        dissector_add_uint("udp.port", roce_port, roce_handle);
    }
}

void
proto_register_mrc(void)
{
    static gint *ett[] = { &ett_mrc };

    proto_mrc = proto_register_protocol("Multipath Reliable Connection", "MRC", "mrc");
    proto_register_subtree_array(ett, array_length(ett));
    mrc_handle = register_dissector("mrc", dissect_mrc, proto_mrc);
    mrc_first_handle = create_dissector_handle(
        dissect_mrc_first, proto_register_protocol_in_name_only("MRC, tried before the source port's protocol",
                                                                "MRC first", "mrc_first", proto_mrc, FT_PROTOCOL));
    first_mrc_frames = wmem_map_new_autoreset(wmem_epan_scope(), wmem_file_scope(), g_int64_hash, g_int64_equal);
    register_init_routine(share_ports_with_roce);

    module_t *module = prefs_register_protocol(proto_mrc, mrc_apply_entropy_prefs);

    mrc_register_fields();
    mrc_register_trim(module);
    mrc_register_headers(module);
    mrc_register_entropy(module);
    mrc_register_analysis(module);
    mrc_register_expert();
    mrc_register_stats();
    mrc_register_mirror();
}

void
proto_reg_handoff_mrc(void)
{
    udp_port_table = find_dissector_table("udp.port");
    roce_handle = dissector_get_uint_handle(udp_port_table, get_roce_port());
    dissector_add_uint_range_with_preference("udp.port", MRC_UDP_PORTS, mrc_handle);
    dissector_add_for_decode_as("udp.port", mrc_first_handle);
    heur_dissector_add("udp", dissect_mrc_heur, "MRC over UDP", "mrc_udp", proto_mrc, HEURISTIC_ENABLE);
    mrc_handoff_network();
    mrc_handoff_mirror(mrc_is_port);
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
