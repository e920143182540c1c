/* packet-mrc-info.c
 * The Info column of an MRC packet
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

#include <epan/to_str.h>

#define MAX_RUNS_SHOWN 3
#define NUMBER_LEN     sizeof "4294967295"

/* The line is put together without printf, which would take as long as the rest of the dissection. */
typedef struct {
    char text[COL_MAX_LEN];
    size_t length;
} line_t;

static void
put(line_t *line, const char *text)
{
    size_t length = MIN(strlen(text), sizeof line->text - 1 - line->length);

    memcpy(line->text + line->length, text, length);
    line->length += length;
    line->text[line->length] = '\0';
}

static void
put_if(line_t *line, gboolean condition, const char *text)
{
    if (condition) {
        put(line, text);
    }
}

static void
put_number(line_t *line, const char *label, guint32 value)
{
    char digits[NUMBER_LEN];

    uint32_to_str_buf(value, digits, sizeof digits);
    put(line, label);
    put(line, digits);
}

static void
put_hex(line_t *line, const char *label, guint32 value, int width)
{
    char digits[NUMBER_LEN];

    *dword_to_hex(digits, value) = '\0';
    put(line, label);
    put(line, digits + 8 - width);
}

/* Puts the name of a one-byte value, or else `label` and the value. */
static void
put_name(line_t *line, guint8 value, const value_string *names, const char *label)
{
    const char *name = try_val_to_str(value, names);

    if (name != NULL) {
        put(line, name);
    } else {
        put_hex(line, label, value, 2);
    }
}

static void
put_runs(line_t *line, const char *label, const mrc_run_t *runs, int count, gboolean received)
{
    int shown = 0;

    for (const mrc_run_t *run = runs; run < runs + count; run++) {
        if (run->received != received) {
            continue;
        }
        if (shown == MAX_RUNS_SHOWN) {
            put(line, ",...");
            return;
        }
        put_number(line, shown++ == 0 ? label : ",", run->first);
        if (run->last != run->first) {
            put_number(line, "-", run->last);
        }
    }
}

static void
put_sack(line_t *line, const mrc_packet_t *packet)
{
    mrc_run_t runs[MRC_BITMAP_BITS];
    int count = mrc_get_runs(packet, runs);

    put_number(line, " Cack=", packet->cack_psn);
    if (packet->probe_response) {
        put_number(line, " Probe=", packet->probe_id);
    } else {
        put_number(line, " Ack=", packet->ack_psn);
    }
    put_runs(line, " Rcvd=", runs, count, TRUE);
    put_runs(line, " Holes=", runs, count, FALSE);
    if (packet->mark != 0) {
        put(line, " [");
        put_name(line, packet->mark, mrc_mark_vals, "");
        put(line, "]");
    }
}

static void
put_headers(line_t *line, const mrc_packet_t *packet)
{
    if (mrc_is_endpoint_operation(packet->opcode)) {
        put_number(line, " Id=", packet->psn & 0xFFFF);
    } else {
        put_hex(line, " QP=0x", packet->dqp, 6);
        if (mrc_has(packet, MRC_SETH)) {
            put_sack(line, packet);
        } else if (mrc_has(packet, MRC_PETH)) {
            put_number(line, " Id=", packet->probe_id);
        } else if (packet->opcode != MRC_PROBE) {
            put_number(line, " PSN=", packet->psn);
        }
    }
    if (mrc_has(packet, MRC_NETH)) {
        put(line, " ");
        put_name(line, packet->nack_reason, mrc_nack_reason_vals, "Reason=0x");
    } else if (mrc_has(packet, MRC_AETH) && packet->syndrome != 0x1F) {
        put(line, " ");
        put_name(line, packet->syndrome, mrc_syndrome_vals, "Syndrome=0x");
    } else if (mrc_has(packet, MRC_ERTH) || mrc_has(packet, MRC_EETH) || mrc_has(packet, MRC_EETH_SHORT)) {
        put(line, " ");
        put_name(line, packet->op, mrc_op_vals, "Op=0x");
    } else if (packet->payload_length >= 0 && !packet->trimmed) {
        put_number(line, " Len=", (guint32)packet->payload_length);
    }
    put_if(line, packet->ack_request, " [AR]");
    put_if(line, packet->rtx && !mrc_is_write(packet->opcode), " [RTX]");
}

void
mrc_set_info(packet_info *pinfo, const mrc_packet_t *packet, const mrc_findings_t *findings)
{
    line_t line;

    line.length = 0;
    put_name(&line, packet->opcode, mrc_opcode_vals, "Undefined opcode 0x");
    if (mrc_has(packet, MRC_BTH)) {
        put_headers(&line, packet);
    }
    put_if(&line, packet->net.inner.ce || packet->net.outer.ce, " [CE]");
    put_if(&line, packet->trimmed, packet->guessed ? " [Trimmed?]" : " [Trimmed]");
    put_if(&line, findings->retransmission, " [Retransmission]");
    put_if(&line, findings->out_of_order, " [Out-of-order]");
    put_if(&line, findings->duplicate, " [Duplicate]");
    put_if(&line, packet->joined, " [Joined]");
    put_if(&line, packet->cut, " [Cut]");
    put_if(&line, packet->icrc_status == PROTO_CHECKSUM_E_BAD, " [Bad iCRC]");
    col_add_str(pinfo->cinfo, COL_INFO, line.text);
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
