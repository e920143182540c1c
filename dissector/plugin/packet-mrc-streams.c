/* packet-mrc-streams.c
 * Pairs MRC's QPs into streams
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

/*
 * A packet names only the QP that it goes to, and its ports are entropy. So a QP is found by addresses and QPN,
 * and its peer is inferred. A frame keeps the stream index that it got on the first pass: two QPs that were
 * both written to before anything paired them start as two streams, and go on as the lower one.
 */

#include "packet-mrc-analysis.h"

#include <wsutil/pint.h>

/* Of a QP that so far only a 16-bit id has named. */
#define UNKNOWN_QPN G_MAXUINT32

struct mrc_route {
    address source;
    address destination;
    mrc_route_t *reverse;
    wmem_map_t *qps;               /* low 16 bits of the QPN -> mrc_qp_t */
    wmem_map_t *offers;            /* PSN -> offer_t */
    wmem_map_t *endpoint_requests; /* operation and id -> mrc_record_t */
};

/* A QP that was written to with some PSN while it had no peer. */
typedef struct offer {
    mrc_qp_t *qp;
    const mrc_flow_t *flow;
    struct offer *next;
} offer_t;

static wmem_map_t *routes;
static guint32 stream_count;

/* add_address_to_hash() goes a byte at a time. IP addresses are whole words. */
static guint
mix_address(guint hash, const address *addr)
{
    for (int offset = 0; offset + 4 <= addr->len; offset += 4) {
        hash = (hash ^ hash >> 15 ^ pntohu32((const guint8 *)addr->data + offset)) * 0x9E3779B1U;
    }
    return hash;
}

static guint
hash_route(gconstpointer key)
{
    const mrc_route_t *route = (const mrc_route_t *)key;

    return mix_address(mix_address(0, &route->source), &route->destination);
}

static gboolean
routes_equal(gconstpointer a, gconstpointer b)
{
    const mrc_route_t *first = (const mrc_route_t *)a;
    const mrc_route_t *second = (const mrc_route_t *)b;

    return addresses_equal(&first->source, &second->source) &&
           addresses_equal(&first->destination, &second->destination);
}

void
mrc_reset_streams(void)
{
    routes = wmem_map_new(wmem_file_scope(), hash_route, routes_equal);
    stream_count = 0;
}

static mrc_route_t *
new_route(const address *source, const address *destination)
{
    mrc_route_t *route = wmem_new0(wmem_file_scope(), mrc_route_t);

    copy_address_wmem(wmem_file_scope(), &route->source, source);
    copy_address_wmem(wmem_file_scope(), &route->destination, destination);
    route->qps = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    route->offers = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    route->endpoint_requests = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    wmem_map_insert(routes, route, route);
    return route;
}

mrc_route_t *
mrc_get_route(const packet_info *pinfo)
{
    const mrc_route_t key = { .source = pinfo->net_src, .destination = pinfo->net_dst };
    mrc_route_t *route = (mrc_route_t *)wmem_map_lookup(routes, &key);

    if (route == NULL) {
        route = new_route(&key.source, &key.destination);
        route->reverse =
            addresses_equal(&key.source, &key.destination) ? route : new_route(&key.destination, &key.source);
        route->reverse->reverse = route;
    }
    return route;
}

wmem_map_t *
mrc_endpoint_requests(mrc_route_t *route, gboolean reverse)
{
    return (reverse ? route->reverse : route)->endpoint_requests;
}

static mrc_qp_t *
qps_with_id(mrc_route_t *route, guint16 id)
{
    return (mrc_qp_t *)wmem_map_lookup(route->qps, GUINT_TO_POINTER(id));
}

static mrc_qp_t *
new_qp(mrc_route_t *route, guint16 id, guint32 qpn)
{
    mrc_qp_t *qp = wmem_new(wmem_file_scope(), mrc_qp_t);

    *qp = (mrc_qp_t){ .route = route, .next = qps_with_id(route, id), .qpn = qpn, .stream = MRC_NO_STREAM };
    wmem_map_insert(route->qps, GUINT_TO_POINTER(id), qp);
    return qp;
}

mrc_qp_t *
mrc_get_qp(mrc_route_t *route, guint32 qpn)
{
    for (mrc_qp_t *qp = qps_with_id(route, (guint16)qpn); qp != NULL; qp = qp->next) {
        /* One with an unknown QPN is only ever alone in its list. */
        if (qp->qpn == qpn || qp->qpn == UNKNOWN_QPN) {
            qp->qpn = qpn;
            return qp;
        }
    }
    return new_qp(route, (guint16)qpn, qpn);
}

guint32
mrc_get_stream(mrc_qp_t *qp)
{
    if (qp->stream == MRC_NO_STREAM) {
        qp->stream = stream_count++;
        if (qp->peer != NULL) {
            qp->peer->stream = qp->stream;
        }
    }
    return qp->stream;
}

/* The stream stays with the peer. */
static void
leave_peer(mrc_qp_t *qp)
{
    if (qp->peer != NULL) {
        qp->peer->paired_by_ids = FALSE;
        qp->peer->peer = NULL;
        qp->paired_by_ids = FALSE;
        qp->peer = NULL;
        qp->stream = MRC_NO_STREAM;
    }
}

/* Ends the connection at both of its QPs. */
void
mrc_disconnect(mrc_qp_t *qp)
{
    mrc_qp_t *ends[] = { qp, qp->peer != NULL ? qp->peer : qp };

    leave_peer(qp);
    for (size_t i = 0; i < array_length(ends); i++) {
        ends[i]->stream = MRC_NO_STREAM;
        ends[i]->flow = NULL;
        ends[i]->probes = NULL;
    }
}

static void
pair(mrc_qp_t *a, mrc_qp_t *b, gboolean by_ids)
{
    if (b->peer != a) {
        leave_peer(a);
        leave_peer(b);
        a->peer = b;
        b->peer = a;
        a->stream = b->stream = MIN(a->stream, b->stream);
    }
    a->paired_by_ids = b->paired_by_ids = by_ids;
}

void
mrc_offer_psn(mrc_qp_t *responder, guint32 psn)
{
    offer_t *offer = wmem_new(wmem_file_scope(), offer_t);

    offer->qp = responder;
    offer->flow = responder->flow;
    offer->next = (offer_t *)wmem_map_insert(responder->route->offers, GUINT_TO_POINTER(psn), offer);
}

static offer_t *
first_open_offer(offer_t *offer)
{
    while (offer != NULL && (offer->qp->peer != NULL || offer->qp->flow != offer->flow)) {
        offer = offer->next;
    }
    return offer;
}

/* For a reply without ids: its peer is the one unpaired QP that was sent its PSN. */
void
mrc_pair_by_psn(mrc_qp_t *requestor, guint32 psn)
{
    wmem_map_t *offers = requestor->route->reverse->offers;

    if (requestor->paired_by_ids || (requestor->peer != NULL && mrc_flow_has_psn(requestor->peer->flow, psn))) {
        return;
    }

    offer_t *offer = first_open_offer((offer_t *)wmem_map_remove(offers, GUINT_TO_POINTER(psn)));

    if (offer == NULL) {
        return;
    }
    /* Closed offers are unlinked, so that each is passed over only once. */
    offer->next = first_open_offer(offer->next);
    if (offer->next == NULL) {
        pair(requestor, offer->qp, FALSE);
    } else {
        wmem_map_insert(offers, GUINT_TO_POINTER(psn), offer);
    }
}

/* How well a QP fits as the peer, among those that share their low 16 bits. */
static int
rank_peer(const mrc_qp_t *qp, const mrc_qp_t *candidate, guint32 psn)
{
    if (candidate->peer == qp) {
        return 4;
    }
    return (candidate->peer == NULL ? 2 : 0) + (mrc_flow_has_psn(candidate->flow, psn) ? 1 : 0);
}

/* The specification gives the two ids in both orders. The peer's is the one that is not the destination's. */
void
mrc_pair_by_ids(mrc_qp_t *qp, const mrc_packet_t *packet)
{
    guint16 own = (guint16)packet->dqp;

    if (packet->spdcid != own && packet->dpdcid != own) {
        return;
    }

    guint16 id = packet->spdcid == own ? packet->dpdcid : packet->spdcid;
    guint32 psn = packet->opcode == MRC_SACK ? packet->ack_psn : packet->nack_psn;
    mrc_qp_t *peer = qps_with_id(qp->route->reverse, id);

    if (peer == NULL) {
        peer = new_qp(qp->route->reverse, id, UNKNOWN_QPN);
    }
    for (mrc_qp_t *other = peer->next; other != NULL; other = other->next) {
        if (rank_peer(qp, other, psn) > rank_peer(qp, peer, psn)) {
            peer = other;
        }
    }
    pair(qp, peer, TRUE);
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
