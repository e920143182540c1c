/* packet-mrc-stats.c
 * MRC's tap, and its statistics by opcode, by EV and by NACK reason
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

#include <epan/stats_tree.h>
#include <epan/tap.h>

#define OPCODES_ROOT "Packets by opcode"
#define EVS_ROOT     "Requests by EV"
#define NACKS_ROOT   "NACKs by reason"

typedef struct {
    guint8 opcode;
    gboolean damaged;
    gboolean nack; /* with its NETH */
    guint8 nack_reason;

    /* A request's own path, or that of the request which a reply is about. */
    guint32 ev;
    const char *path;
    gboolean trimmed;
    gboolean ce;
    gboolean retransmission;
    gboolean marked_sack;
} mrc_tap_t;

static int mrc_tap = -1;

void
mrc_tap_packet(packet_info *pinfo, const mrc_packet_t *packet, const char *path, const mrc_findings_t *findings)
{
    if (!have_tap_listener(mrc_tap)) {
        return;
    }

    mrc_tap_t *tap = wmem_new0(pinfo->pool, mrc_tap_t);

    tap->opcode = packet->opcode;
    tap->damaged = packet->icrc_status == PROTO_CHECKSUM_E_BAD;
    tap->nack = mrc_has(packet, MRC_NETH) && !tap->damaged;
    tap->nack_reason = packet->nack_reason;
    tap->marked_sack = packet->mark != 0 && !tap->damaged;
    if (mrc_is_request(packet->opcode)) {
        tap->ev = packet->ev;
        tap->path = path;
        tap->trimmed = packet->trimmed;
        tap->ce = packet->net.inner.ce || packet->net.outer.ce;
        tap->retransmission = findings->retransmission;
    } else {
        tap->ev = findings->has_request ? findings->request_ev : packet->entropy;
        tap->path = findings->request_path;
    }
    tap_queue_packet(mrc_tap, pinfo, tap);
}

static void
init_opcodes(stats_tree *st)
{
    stats_tree_create_node(st, OPCODES_ROOT, 0, STAT_DT_INT, TRUE);
}

static tap_packet_status
count_opcode(stats_tree *st, packet_info *pinfo, epan_dissect_t *edt _U_, const void *data, tap_flags_t flags _U_)
{
    const mrc_tap_t *tap = (const mrc_tap_t *)data;
    int root = tick_stat_node(st, OPCODES_ROOT, 0, TRUE);

    tick_stat_node(st, mrc_val_to_str(pinfo->pool, tap->opcode, mrc_opcode_vals, "Undefined (0x%02x)"), root, FALSE);
    return TAP_PACKET_REDRAW;
}

static void
init_evs(stats_tree *st)
{
    stats_tree_create_node(st, EVS_ROOT, 0, STAT_DT_INT, TRUE);
}

/* An EV's count is its requests, so the percentages below it are the shares that met each fate. */
static tap_packet_status
count_ev(stats_tree *st, packet_info *pinfo, epan_dissect_t *edt _U_, const void *data, tap_flags_t flags _U_)
{
    const mrc_tap_t *tap = (const mrc_tap_t *)data;
    int requests = mrc_is_request(tap->opcode) ? 1 : 0;

    if (requests == 0 && !tap->nack && !tap->marked_sack) {
        return TAP_PACKET_DONT_REDRAW;
    }

    const char *name =
        tap->path != NULL && tap->path[0] != '\0' ? tap->path : wmem_strdup_printf(pinfo->pool, "0x%08x", tap->ev);
    int root = increase_stat_node(st, EVS_ROOT, 0, TRUE, requests);
    int ev = increase_stat_node(st, name, root, TRUE, requests);

    increase_stat_node(st, "Trimmed", ev, FALSE, tap->trimmed);
    increase_stat_node(st, "CE marked", ev, FALSE, tap->ce);
    increase_stat_node(st, "Retransmissions", ev, FALSE, tap->retransmission);
    increase_stat_node(st, "NACKs", ev, FALSE, tap->nack);
    increase_stat_node(st, "Marked SACKs", ev, FALSE, tap->marked_sack);
    increase_stat_node(st, "Bad iCRC", ev, FALSE, tap->damaged);
    return TAP_PACKET_REDRAW;
}

static void
init_nacks(stats_tree *st)
{
    stats_tree_create_node(st, NACKS_ROOT, 0, STAT_DT_INT, TRUE);
}

static tap_packet_status
count_nack(stats_tree *st, packet_info *pinfo, epan_dissect_t *edt _U_, const void *data, tap_flags_t flags _U_)
{
    const mrc_tap_t *tap = (const mrc_tap_t *)data;

    if (!tap->nack) {
        return TAP_PACKET_DONT_REDRAW;
    }

    int root = tick_stat_node(st, NACKS_ROOT, 0, TRUE);

    tick_stat_node(st, mrc_val_to_str(pinfo->pool, tap->nack_reason, mrc_nack_reason_vals, "Reserved (0x%02x)"), root,
                   FALSE);
    return TAP_PACKET_REDRAW;
}

void
mrc_register_stats(void)
{
    mrc_tap = register_tap("mrc");
    stats_tree_register_plugin("mrc", "mrc_opcodes", MRC_MENU "Opcodes", 0, count_opcode, init_opcodes, NULL);
    stats_tree_register_plugin("mrc", "mrc_evs", MRC_MENU "Entropy Values", 0, count_ev, init_evs, NULL);
    stats_tree_register_plugin("mrc", "mrc_nacks", MRC_MENU "NACK Reasons", 0, count_nack, init_nacks, NULL);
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
