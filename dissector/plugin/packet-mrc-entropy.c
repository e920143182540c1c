/* packet-mrc-entropy.c
 * The path that an MRC packet asks for: its EV (section 9.1) and its uSIDs (9.3.5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

#include <epan/to_str.h>
#include <wsutil/report_message.h>
#include <wsutil/strtoi.h>

#define EV_BITS          32
#define CONTAINER_LEN    16
#define USID_LEN         2
#define MAX_CONTAINERS   128 /* the destination address, and all that an SRH can hold */
#define IPV6_DESTINATION 24
#define SRH_SEGMENTS     8
#define PATH_SEPARATOR   " > "

static int hf_mrc_ev = -1;
static int hf_mrc_ev_hop = -1;
static int hf_mrc_entropy_hop = -1;
static int hf_mrc_usid_block = -1;
static int hf_mrc_usid_hop = -1;
static int hf_mrc_usid_path = -1;

static gint ett_mrc_ev = -1;
static gint ett_mrc_usid = -1;

/* Each format's value is the length of its block in bytes. */
static const enum_val_t usid_formats[] = {
    { "f3216", "F3216 (32-bit block, 16-bit uSIDs)", 4 },
    { "f1616", "F1616 (16-bit block, 16-bit uSIDs)", 2 },
    { NULL, NULL, 0 },
};

static gint pref_block_length = 4;
static const char *pref_hop_widths = "";

static guint8 hop_widths[EV_BITS];
static int hop_count;

static gboolean
parse_hop_widths(const char *text)
{
    gchar **parts = g_strsplit(text, ",", -1);
    gboolean valid = TRUE;
    int bits = 0;

    hop_count = 0;
    for (gchar **part = parts; valid && *part != NULL; part++) {
        guint8 width = 0;

        valid = ws_strtou8(g_strstrip(*part), NULL, &width) && width > 0 && bits + width <= EV_BITS;
        if (valid) {
            bits += width;
            hop_widths[hop_count++] = width;
        }
    }
    g_strfreev(parts);
    return valid;
}

void
mrc_apply_entropy_prefs(void)
{
    if (!parse_hop_widths(pref_hop_widths)) {
        hop_count = 0;
        report_failure("mrc.ev_hop_widths: \"%s\" is not a list of widths such as 10,8,4, each at least 1 and "
                       "together at most 32 bits. No hops are shown.",
                       pref_hop_widths);
    }
}

/* The first hop is in the most significant bits. */
static void
add_hops(proto_item *item, int hf, tvbuff_t *tvb, int offset, int length, guint32 ev)
{
    proto_tree *tree = hop_count > 0 ? proto_item_add_subtree(item, ett_mrc_ev) : NULL;

    for (int hop = 0; hop < hop_count; hop++) {
        guint32 value = ev >> (EV_BITS - hop_widths[hop]);

        mrc_generated(proto_tree_add_uint_format(tree, hf, tvb, offset, length, value, "Hop %d: %u", hop, value));
        ev = (guint32)((guint64)ev << hop_widths[hop]);
    }
}

void
mrc_add_entropy_hops(proto_item *item, const mrc_packet_t *packet, int offset)
{
    add_hops(item, hf_mrc_entropy_hop, packet->tvb, offset, 4, packet->entropy);
}

/* Lists the offsets of the containers that are still to be used, in the order of travel. Returns their number. */
static int
find_containers(const mrc_network_t *net, int containers[MAX_CONTAINERS])
{
    int count = 0;

    containers[count++] = net->outer.offset + IPV6_DESTINATION;
    if (net->outer.srh_count > 0) {
        int srh = net->outer.srh_offset;
        int room = tvb_get_uint8(net->frame, srh + 1) / 2;
        int left = tvb_get_uint8(net->frame, srh + 3);
        int listed = tvb_get_uint8(net->frame, srh + 4) + 1;

        for (int segment = MIN(left, MIN(room, listed)) - 1; segment >= 0; segment--) {
            containers[count++] = srh + SRH_SEGMENTS + segment * CONTAINER_LEN;
        }
    }
    return count;
}

/* The offset of a container's end-of-container mark, or of its end. */
static int
end_of_usids(tvbuff_t *frame, int container)
{
    int offset = container + pref_block_length;

    while (offset < container + CONTAINER_LEN && tvb_get_ntohs(frame, offset) != 0) {
        offset += USID_LEN;
    }
    return offset;
}

/* Returns NULL unless the packet is under SRv6. */
const char *
mrc_usid_path(packet_info *pinfo, const mrc_packet_t *packet)
{
    const mrc_network_t *net = &packet->net;
    int containers[MAX_CONTAINERS];

    if (net->outer.version != 6) {
        return NULL;
    }

    int count = find_containers(net, containers);
    char *path = (char *)wmem_alloc(pinfo->pool, (size_t)count * CONTAINER_LEN / USID_LEN * sizeof "0000 > ");
    char *next = path;

    for (int i = 0; i < count; i++) {
        int end = end_of_usids(net->frame, containers[i]);

        for (int offset = containers[i] + pref_block_length; offset < end; offset += USID_LEN) {
            if (next != path) {
                next = g_stpcpy(next, PATH_SEPARATOR);
            }
            next = word_to_hex(next, tvb_get_ntohs(net->frame, offset));
        }
    }
    *next = '\0';
    return path;
}

static void
add_usids(proto_tree *tree, const mrc_network_t *net, const char *path)
{
    int containers[MAX_CONTAINERS];
    int count = find_containers(net, containers);
    proto_item *item = proto_tree_add_string(tree, hf_mrc_usid_path, net->frame, containers[0], CONTAINER_LEN, path);

    tree = proto_item_add_subtree(mrc_generated(item), ett_mrc_usid);
    for (int i = 0; i < count; i++) {
        int end = end_of_usids(net->frame, containers[i]);

        mrc_generated(
            proto_tree_add_item(tree, hf_mrc_usid_block, net->frame, containers[i], pref_block_length, ENC_BIG_ENDIAN));
        for (int offset = containers[i] + pref_block_length; offset < end; offset += USID_LEN) {
            mrc_generated(proto_tree_add_item(tree, hf_mrc_usid_hop, net->frame, offset, USID_LEN, ENC_BIG_ENDIAN));
        }
    }
}

void
mrc_add_ev(proto_tree *tree, const mrc_packet_t *packet, const char *path)
{
    proto_item *item = mrc_generated(proto_tree_add_uint(tree, hf_mrc_ev, packet->tvb, 0, 0, packet->ev));

    add_hops(item, hf_mrc_ev_hop, packet->tvb, 0, 0, packet->ev);
    if (path != NULL) {
        add_usids(tree, &packet->net, path);
    }
}

void
mrc_register_entropy(module_t *module)
{
    /* clang-format off */
    static hf_register_info hf[] = {
        { &hf_mrc_ev, { "Entropy value", "mrc.ev",
            FT_UINT32, BASE_HEX, NULL, 0x0, "Bits 15:0 of the flow label, then the UDP source port", HFILL } },
        { &hf_mrc_ev_hop, { "EV hop", "mrc.ev.hop",
            FT_UINT32, BASE_DEC, NULL, 0x0, "One switch's field of a structured EV", HFILL } },
        { &hf_mrc_entropy_hop, { "Reflected EV hop", "mrc.entropy.hop",
            FT_UINT32, BASE_DEC, NULL, 0x0, "One switch's field of the request's structured EV", HFILL } },
        { &hf_mrc_usid_path, { "uSID path", "mrc.usid.path",
            FT_STRING, BASE_NONE, NULL, 0x0, "The hops that are still to come", HFILL } },
        { &hf_mrc_usid_block, { "Block", "mrc.usid.block",
            FT_UINT32, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_usid_hop, { "uSID", "mrc.usid.hop",
            FT_UINT16, BASE_HEX, NULL, 0x0, NULL, HFILL } },
    };
    /* clang-format on */
    static gint *ett[] = { &ett_mrc_ev, &ett_mrc_usid };

    proto_register_field_array(proto_mrc, hf, array_length(hf));
    proto_register_subtree_array(ett, array_length(ett));

    prefs_register_string_preference(module, "ev_hop_widths", "Hop widths of a structured EV",
                                     "Widths in bits, first hop first, such as 10,8,4. Empty shows no hops",
                                     &pref_hop_widths);
    prefs_register_enum_preference(module, "usid_format", "uSID container format",
                                   "How the outer destination address and the SRH's segments are split",
                                   &pref_block_length, usid_formats, FALSE);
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
