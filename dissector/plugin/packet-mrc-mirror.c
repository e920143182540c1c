/* packet-mrc-mirror.c
 * Unwraps MRC from the GRE mirror of NVIDIA Spectrum switches
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * Wireshark has no dissector for this GRE protocol type. Only frames with MRC in them are unwrapped, so that
 * all other traffic decodes as it does without MRC.
 */

#include "packet-mrc.h"

#include <epan/etypes.h>
#include <epan/ipproto.h>

#define MIRROR_GRE_TYPE   0x8949
#define MIRROR_HEADER_LEN 22

static gboolean (*is_mrc_port)(guint32 port);
static int proto_mrc_mirror = -1;

static dissector_handle_t ethernet_handle;

static gboolean
is_mrc_datagram(tvbuff_t *tvb, int offset)
{
    return tvb_bytes_exist(tvb, offset, MRC_UDP_LEN + 1) && is_mrc_port(tvb_get_ntohs(tvb, offset + 2)) &&
           mrc_is_opcode(tvb_get_uint8(tvb, offset + MRC_UDP_LEN));
}

/* Follows IP headers and IPv6 extension headers down to UDP. */
static gboolean
carries_mrc(tvbuff_t *tvb, int offset, guint8 protocol)
{
    while (protocol != IP_PROTO_UDP && tvb_bytes_exist(tvb, offset, 10)) {
        if (protocol == IP_PROTO_IPIP) {
            protocol = tvb_get_uint8(tvb, offset + 9);
            offset += MAX(20, 4 * (tvb_get_uint8(tvb, offset) & 0x0F));
        } else if (protocol == IP_PROTO_IPV6) {
            protocol = tvb_get_uint8(tvb, offset + 6);
            offset += 40;
        } else if (protocol == IP_PROTO_ROUTING || protocol == IP_PROTO_HOPOPTS || protocol == IP_PROTO_DSTOPTS) {
            protocol = tvb_get_uint8(tvb, offset);
            offset += 8 + 8 * tvb_get_uint8(tvb, offset + 1);
        } else {
            return FALSE;
        }
    }
    return protocol == IP_PROTO_UDP && is_mrc_datagram(tvb, offset);
}

static gboolean
mirrors_mrc(tvbuff_t *tvb)
{
    for (int offset = MIRROR_HEADER_LEN + 12; tvb_bytes_exist(tvb, offset, 2); offset += 4) {
        guint16 type = tvb_get_ntohs(tvb, offset);

        if (type == ETHERTYPE_IP || type == ETHERTYPE_IPv6) {
            return carries_mrc(tvb, offset + 2, type == ETHERTYPE_IP ? IP_PROTO_IPIP : IP_PROTO_IPV6);
        }
        if (type != ETHERTYPE_VLAN && type != ETHERTYPE_IEEE_802_1AD && type != ETHERTYPE_QINQ_OLD) {
            break;
        }
    }
    return FALSE;
}

static int
dissect_mrc_mirror(tvbuff_t *tvb, packet_info *pinfo, proto_tree *tree, void *data _U_)
{
    if (!mirrors_mrc(tvb)) {
        return 0;
    }
    proto_tree_add_item(tree, proto_mrc_mirror, tvb, 0, MIRROR_HEADER_LEN, ENC_NA);
    call_dissector(ethernet_handle, tvb_new_subset_remaining(tvb, MIRROR_HEADER_LEN), pinfo, tree);
    return (int)tvb_captured_length(tvb);
}

void
mrc_register_mirror(void)
{
    proto_mrc_mirror = proto_register_protocol("MRC in a GRE 0x8949 mirror", "MRC mirror", "mrc_mirror");
}

void
mrc_handoff_mirror(gboolean (*is_port)(guint32))
{
    is_mrc_port = is_port;
    ethernet_handle = find_dissector_add_dependency("eth_withoutfcs", proto_mrc_mirror);
    if (dissector_get_uint_handle(find_dissector_table("gre.proto"), MIRROR_GRE_TYPE) == NULL) {
        dissector_add_uint("gre.proto", MIRROR_GRE_TYPE, create_dissector_handle(dissect_mrc_mirror, proto_mrc_mirror));
    }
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
