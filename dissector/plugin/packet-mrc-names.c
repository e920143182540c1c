/* packet-mrc-names.c
 * The names of MRC's opcodes and codes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

int proto_mrc = -1;

/* clang-format off */
const value_string mrc_opcode_vals[] = {
    { MRC_WRITE_FIRST, "Write First" },
    { MRC_WRITE_MIDDLE, "Write Middle" },
    { MRC_WRITE_LAST, "Write Last" },
    { MRC_WRITE_LAST_IMM, "Write Last with Immediate" },
    { MRC_WRITE_ONLY, "Write Only" },
    { MRC_WRITE_ONLY_IMM, "Write Only with Immediate" },
    { MRC_ACK, "Acknowledge" },
    { MRC_ENDPOINT_REQUEST, "Endpoint Request" },
    { MRC_ENDPOINT_RESPONSE, "Endpoint Response" },
    { MRC_SACK, "SACK" },
    { MRC_NACK, "NACK" },
    { MRC_PROBE, "Probe" },
    { 0, NULL },
};

const value_string mrc_syndrome_vals[] = {
    { 0x1F, "ACK" },
    { 0x60, "NAK PSN sequence error" },
    { 0x61, "NAK invalid request" },
    { 0x62, "NAK remote access error" },
    { 0x63, "NAK remote operational error" },
    { 0, NULL },
};

const value_string mrc_nack_reason_vals[] = {
    { 0x01, "TRIMMED" },
    { 0x02, "TRIMMED_LASTHOP" },
    { 0x06, "NO_BITMAP" },
    { 0x07, "NO_PKT_BUFFER" },
    { 0x0A, "NO_RESOURCE" },
    { 0x0B, "PSN_OOR_WINDOW" },
    { 0x19, "UNEXP_EVENT" },
    { 0, NULL },
};

const value_string mrc_mark_vals[] = {
    { 0, "None" },
    { 1, "Skip once" },
    { 2, "Always skip" },
    { 3, "Reserved" },
    { 0, NULL },
};

const value_string mrc_op_vals[] = {
    { 0, "Port status update" },
    { 1, "EV probe" },
    { 0, NULL },
};
/* clang-format on */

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
