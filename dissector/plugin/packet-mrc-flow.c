/* packet-mrc-flow.c
 * Follows the PSNs of one direction of an MRC connection
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc-analysis.h"

/* No window is wider: SETH.mpr counts up to 255 times 128 packets. */
#define MAX_WINDOW 32768

/* A mirror's copy follows within this many nanoseconds. A timer takes longer to send a packet again. */
#define COPY_INTERVAL 5000

/* A mirror's copy can follow the reply to the original. Setting up a connection takes longer than this. */
#define RECONNECT_INTERVAL 20000

/* How many of a PSN's transmissions are searched for the one that a reply answers. */
#define MAX_TRANSMISSIONS 8

/* The frame in which a cumulative acknowledgement reached a sequence number. */
typedef struct {
    guint32 sequence;
    guint32 frame;
} advance_t;

/* The latest transmissions of neighbouring sequence numbers. A map entry for each would miss the cache. */
#define PAGE_LEN 16
typedef struct {
    mrc_record_t *writes[PAGE_LEN];
} page_t;

struct mrc_flow {
    wmem_map_t *pages;   /* sequence / PAGE_LEN -> page_t */
    wmem_array_t *sacks; /* of advance_t, rising in both members */
    wmem_array_t *acks;
    guint32 highest;
    guint16 highest_msn;
    gboolean failed; /* a NAK or a fatal NACK put the QP in ERROR */
};

static gint32
distance(guint32 from, guint32 to)
{
    return (gint32)(to - from);
}

/* Continues a 24-bit PSN into the sequence number that is nearest to the highest so far. */
static guint32
sequence_of(const mrc_flow_t *flow, guint32 psn)
{
    guint32 ahead = (psn - flow->highest) & MRC_PSN_MASK;

    return flow->highest + (ahead > MRC_PSN_MASK / 2 ? ahead | ~MRC_PSN_MASK : ahead);
}

static page_t *
find_page(const mrc_flow_t *flow, guint32 sequence)
{
    return (page_t *)wmem_map_lookup(flow->pages, GUINT_TO_POINTER(sequence / PAGE_LEN));
}

static mrc_record_t *
find_write(const mrc_flow_t *flow, guint32 psn)
{
    guint32 sequence = sequence_of(flow, psn);
    const page_t *page = find_page(flow, sequence);

    return page != NULL ? page->writes[sequence % PAGE_LEN] : NULL;
}

static void
keep_write(mrc_flow_t *flow, mrc_record_t *record)
{
    page_t *page = find_page(flow, record->sequence);

    if (page == NULL) {
        page = wmem_new0(wmem_file_scope(), page_t);
        wmem_map_insert(flow->pages, GUINT_TO_POINTER(record->sequence / PAGE_LEN), page);
    }
    page->writes[record->sequence % PAGE_LEN] = record;
}

static gboolean
has_reached(wmem_array_t *advances, guint32 sequence)
{
    guint count = wmem_array_get_count(advances);

    return count > 0 && distance(sequence, ((advance_t *)wmem_array_index(advances, count - 1))->sequence) >= 0;
}

static gboolean
is_acknowledged(const mrc_flow_t *flow, guint32 sequence)
{
    return has_reached(flow->sacks, sequence) || has_reached(flow->acks, sequence);
}

/* Sums up what a retransmission must repeat. It is 0 if the capture lacks some of that. */
static guint32
fingerprint_of(const mrc_packet_t *write)
{
    if (!mrc_has(write, MRC_RETH)) {
        return 0;
    }

    const guint32 parts[] = { write->opcode, write->msn, write->dmalen, (guint32)(write->va >> 32),
                              (guint32)write->va };
    guint32 sum = 0;

    for (size_t i = 0; i < array_length(parts); i++) {
        sum = sum * 1000003 + parts[i];
    }
    return MAX(sum, 1);
}

mrc_flow_t *
mrc_flow_new(guint32 psn)
{
    mrc_flow_t *flow = wmem_new0(wmem_file_scope(), mrc_flow_t);

    flow->pages = wmem_map_new(wmem_file_scope(), g_direct_hash, g_direct_equal);
    flow->sacks = wmem_array_new(wmem_file_scope(), sizeof(advance_t));
    flow->acks = wmem_array_new(wmem_file_scope(), sizeof(advance_t));
    flow->highest = psn;
    return flow;
}

gboolean
mrc_flow_has_psn(const mrc_flow_t *flow, guint32 psn)
{
    return flow != NULL && find_write(flow, psn) != NULL;
}

/* Does this write start a new connection? Only a first transmission of a first message (MSN 0 or 1) can. */
gboolean
mrc_flow_is_over(const mrc_flow_t *flow, const mrc_packet_t *write, gint64 time)
{
    if (write->rtx || !mrc_has(write, MRC_RETH) || write->msn > 1) {
        return FALSE;
    }

    guint32 sequence = sequence_of(flow, write->psn);
    gint32 ahead = distance(flow->highest, sequence);
    const mrc_record_t *earlier = find_write(flow, write->psn);

    if (ABS(ahead) > MAX_WINDOW) {
        return TRUE;
    }
    if (ahead > 0) {
        /* The MSN went back, and did not wrap. */
        return flow->highest_msn > 1 && flow->highest_msn < G_MAXINT16;
    }
    if (earlier == NULL) {
        return is_acknowledged(flow, sequence);
    }
    if (earlier->fingerprint != 0 && fingerprint_of(write) != earlier->fingerprint) {
        return TRUE;
    }
    /* The same write again is a duplicate, unless the connection had gone on and then come to rest. */
    return ahead < 0 && time - earlier->time >= RECONNECT_INTERVAL &&
           (flow->failed || is_acknowledged(flow, flow->highest));
}

/* Is this request a copy, made by a mirror or the network, of the earlier one with its PSN or id? */
gboolean
mrc_is_copy(const mrc_record_t *record, const mrc_record_t *earlier)
{
    if (record->rtx != earlier->rtx || record->ev != earlier->ev || record->tx_timestamp != earlier->tx_timestamp) {
        return FALSE;
    }
    /* A write goes without rtx only once, but anything else can be sent twice alike. */
    return (record->flow != NULL && !record->rtx && earlier->nack_in == 0) ||
           record->time - earlier->time < COPY_INTERVAL;
}

void
mrc_flow_handle_write(mrc_flow_t *flow, const mrc_packet_t *packet, mrc_record_t *record)
{
    record->flow = flow;
    record->sequence = sequence_of(flow, packet->psn);
    record->fingerprint = fingerprint_of(packet);
    record->earlier = find_write(flow, packet->psn);
    record->duplicate = record->earlier != NULL && mrc_is_copy(record, record->earlier);
    record->retransmission = packet->rtx || (record->earlier != NULL && !record->duplicate);
    if (record->duplicate) {
        return;
    }

    gint32 ahead = distance(flow->highest, record->sequence);

    if (record->earlier != NULL) {
        record->earlier->retransmitted_in = record->frame;
    }
    /* After a stray PSN far ahead, the highest comes back to where the connection is. */
    if (ahead >= 0 || ahead < -MAX_WINDOW) {
        flow->highest = record->sequence;
        flow->highest_msn = mrc_has(packet, MRC_METH) ? packet->msn : flow->highest_msn;
    } else {
        record->out_of_order = !record->retransmission;
    }
    keep_write(flow, record);
}

/* A SACK or NACK repeats its trigger's rtx and source port, the port in either half of the entropy. */
static mrc_record_t *
find_trigger(const mrc_flow_t *flow, const mrc_packet_t *reply, guint32 psn)
{
    mrc_record_t *best = NULL;
    int best_rank = -1;
    mrc_record_t *write = find_write(flow, psn);

    for (int i = 0; write != NULL && i < MAX_TRANSMISSIONS; i++, write = write->earlier) {
        guint16 port = (guint16)write->ev;
        int rank = port == (guint16)reply->entropy || port == reply->entropy >> 16 ? 2 : 0;

        rank += write->rtx == reply->rtx ? 1 : 0;
        if (rank > best_rank) {
            best = write;
            best_rank = rank;
        }
    }
    return best;
}

/* Only PSNs that were seen count, so that one stray reply does not acknowledge all that follows it. */
static void
advance(const mrc_flow_t *flow, wmem_array_t *advances, guint32 psn, guint32 frame)
{
    advance_t step = { sequence_of(flow, psn), frame };

    if (distance(flow->highest, step.sequence) > 0) {
        step.sequence = flow->highest;
    }
    if (!has_reached(advances, step.sequence)) {
        wmem_array_append_one(advances, step);
    }
}

static gboolean
may_have_arrived(const mrc_record_t *write)
{
    return !write->trimmed && write->nack_in == 0;
}

static void
handle_sack(mrc_flow_t *flow, const mrc_packet_t *sack, mrc_record_t *record)
{
    guint64 bitmap = mrc_ordered_bitmap(sack);

    if (!sack->probe_response) {
        record->earlier = find_trigger(flow, sack, sack->ack_psn);
        if (record->earlier != NULL && !record->earlier->sack_triggered) {
            record->earlier->sack_triggered = true;
            record->earlier->sack_in = record->frame;
        }
    }
    const page_t *page = NULL;

    for (int offset = sack->sack_offset; bitmap != 0; offset++, bitmap >>= 1) {
        guint32 sequence = sequence_of(flow, sack->cack_psn + (guint32)offset);

        if (offset == sack->sack_offset || sequence % PAGE_LEN == 0) {
            page = find_page(flow, sequence);
        }

        mrc_record_t *write = (bitmap & 1) && offset > 0 && page != NULL ? page->writes[sequence % PAGE_LEN] : NULL;

        if (write != NULL && write->sack_in == 0 && may_have_arrived(write)) {
            write->sack_in = record->frame;
        }
    }
    advance(flow, flow->sacks, sack->cack_psn, record->frame);
}

void
mrc_flow_handle_reply(mrc_flow_t *flow, const mrc_packet_t *packet, mrc_record_t *record)
{
    if (mrc_has(packet, MRC_SETH)) {
        handle_sack(flow, packet, record);
    } else if (mrc_has(packet, MRC_NETH)) {
        record->earlier = find_trigger(flow, packet, packet->nack_psn);
        if (record->earlier != NULL && record->earlier->nack_in == 0) {
            record->earlier->nack_in = record->frame;
        }
        flow->failed |= packet->nack_reason == MRC_NACK_UNEXP_EVENT;
    } else if (mrc_has(packet, MRC_AETH)) {
        record->earlier = find_write(flow, packet->psn);
        if (record->earlier != NULL && record->earlier->ack_in == 0) {
            record->earlier->ack_in = record->frame;
        }
        if (MRC_SYNDROME_KIND(packet->syndrome) == MRC_SYNDROME_ACK) {
            advance(flow, flow->acks, packet->psn, record->frame);
        } else {
            flow->failed = TRUE;
        }
    }
}

/* The first frame after a write whose cumulative acknowledgement moved on and covers it. */
static guint32
covering_frame(wmem_array_t *advances, const mrc_record_t *write)
{
    guint low = 0;
    guint high = wmem_array_get_count(advances);
    guint32 frame = 0;

    if (!may_have_arrived(write) || write->duplicate || !has_reached(advances, write->sequence)) {
        return 0;
    }
    while (low < high) {
        guint middle = low + (high - low) / 2;
        const advance_t *step = (const advance_t *)wmem_array_index(advances, middle);

        if (step->frame > write->frame && distance(write->sequence, step->sequence) >= 0) {
            frame = step->frame;
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    /* What is acknowledged after a retransmission is credited to that. */
    return write->retransmitted_in != 0 && write->retransmitted_in < frame ? 0 : frame;
}

guint32
mrc_sack_frame(const mrc_record_t *request)
{
    return request->sack_in != 0 || request->flow == NULL ? request->sack_in
                                                          : covering_frame(request->flow->sacks, request);
}

guint32
mrc_ack_frame(const mrc_record_t *request)
{
    return request->ack_in != 0 || request->flow == NULL ? request->ack_in
                                                         : covering_frame(request->flow->acks, request);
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
