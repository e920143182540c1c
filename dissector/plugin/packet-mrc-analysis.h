/* packet-mrc-analysis.h
 * The state behind MRC's analysis. It changes on the first pass only, and lasts as long as the file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PACKET_MRC_ANALYSIS_H
#define PACKET_MRC_ANALYSIS_H

#include "packet-mrc.h"

#include <stdbool.h>

#define MRC_NO_STREAM G_MAXUINT32

/* The writes of one connection in one direction. */
typedef struct mrc_flow mrc_flow_t;

/* All that goes from one address to another. */
typedef struct mrc_route mrc_route_t;

/* What is known of one packet. A frame number of 0 means none. */
typedef struct mrc_record {
    gint64 time; /* in nanoseconds */
    const char *path;
    struct mrc_record *earlier; /* a reply's request, or what a request repeats */
    const mrc_flow_t *flow;     /* of a write */
    guint32 frame;
    guint32 stream;
    guint32 ev;
    guint32 sequence; /* the PSN, continued past its wrap */
    guint32 fingerprint;
    guint32 sack_in;
    guint32 nack_in;
    guint32 ack_in;
    guint32 response_in;
    guint32 retransmitted_in;
    guint16 tx_timestamp;
    bool rtx : 1;
    bool trimmed : 1;
    bool sack_triggered : 1; /* sack_in names this packet as its trigger */
    bool retransmission : 1;
    bool out_of_order : 1;
    bool duplicate : 1;
    bool reconnected : 1;
} mrc_record_t;

/* A QP, as the destination of one peer's packets. */
typedef struct mrc_qp {
    mrc_route_t *route;
    struct mrc_qp *next; /* with the same low 16 bits */
    struct mrc_qp *peer;
    mrc_flow_t *flow;   /* the writes to it */
    wmem_map_t *probes; /* the probes to it: probe_id -> mrc_record_t */
    guint32 qpn;
    guint32 stream;
    gboolean paired_by_ids;
} mrc_qp_t;

/* packet-mrc-streams.c: which QPs belong together */
mrc_route_t *mrc_get_route(const packet_info *pinfo);
wmem_map_t *mrc_endpoint_requests(mrc_route_t *route, gboolean reverse);
mrc_qp_t *mrc_get_qp(mrc_route_t *route, guint32 qpn);
guint32 mrc_get_stream(mrc_qp_t *qp);
void mrc_offer_psn(mrc_qp_t *responder, guint32 psn);
void mrc_pair_by_psn(mrc_qp_t *requestor, guint32 psn);
void mrc_pair_by_ids(mrc_qp_t *qp, const mrc_packet_t *packet);
void mrc_disconnect(mrc_qp_t *qp);
void mrc_reset_streams(void);

/* packet-mrc-flow.c: the PSNs of one flow */
mrc_flow_t *mrc_flow_new(guint32 psn);
gboolean mrc_flow_has_psn(const mrc_flow_t *flow, guint32 psn);
gboolean mrc_flow_is_over(const mrc_flow_t *flow, const mrc_packet_t *write, gint64 time);
gboolean mrc_is_copy(const mrc_record_t *record, const mrc_record_t *earlier);
void mrc_flow_handle_write(mrc_flow_t *flow, const mrc_packet_t *packet, mrc_record_t *record);
void mrc_flow_handle_reply(mrc_flow_t *flow, const mrc_packet_t *packet, mrc_record_t *record);
guint32 mrc_sack_frame(const mrc_record_t *request);
guint32 mrc_ack_frame(const mrc_record_t *request);

#endif /* PACKET_MRC_ANALYSIS_H */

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
