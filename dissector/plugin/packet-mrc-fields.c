/* packet-mrc-fields.c
 * The fields and layouts of MRC's headers (sections 6.2.2, 7.5.5 and 7.5.6)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "packet-mrc.h"

static int hf_mrc_bth = -1;
int hf_mrc_bth_opcode = -1;
static int hf_mrc_bth_se = -1;
static int hf_mrc_bth_m = -1;
static int hf_mrc_bth_pad = -1;
static int hf_mrc_bth_tver = -1;
static int hf_mrc_bth_p_key = -1;
static int hf_mrc_bth_var_res = -1;
static int hf_mrc_bth_dqp = -1;
static int hf_mrc_bth_a = -1;
static int hf_mrc_bth_r = -1;
static int hf_mrc_bth_rtx = -1;
static int hf_mrc_bth_ts = -1;
static int hf_mrc_bth_inv_res = -1;
static int hf_mrc_bth_psn = -1;
static int hf_mrc_meth = -1;
static int hf_mrc_meth_rqmsn = -1;
static int hf_mrc_meth_msn = -1;
static int hf_mrc_tseth = -1;
static int hf_mrc_tseth_tx_timestamp = -1;
static int hf_mrc_tseth_tsr = -1;
static int hf_mrc_tseth_ftype = -1;
static int hf_mrc_tseth_reserved = -1;
static int hf_mrc_reth = -1;
static int hf_mrc_reth_va = -1;
static int hf_mrc_reth_r_key = -1;
static int hf_mrc_reth_dmalen = -1;
static int hf_mrc_immdt = -1;
static int hf_mrc_immdt_value = -1;
static int hf_mrc_aeth = -1;
static int hf_mrc_aeth_syndrome = -1;
static int hf_mrc_aeth_msn = -1;
static int hf_mrc_seth = -1;
static int hf_mrc_seth_m = -1;
static int hf_mrc_seth_pr = -1;
int hf_mrc_seth_ack_psn_offset = -1;
int hf_mrc_seth_probe_id = -1;
int hf_mrc_seth_entropy = -1;
static int hf_mrc_seth_spdcid = -1;
static int hf_mrc_seth_dpdcid = -1;
static int hf_mrc_seth_cack_psn = -1;
static int hf_mrc_seth_cc_type = -1;
static int hf_mrc_seth_cc_fl = -1;
static int hf_mrc_seth_mpr = -1;
static int hf_mrc_seth_sack_offset = -1;
static int hf_mrc_seth_sack_bitmap = -1;
static int hf_mrc_seth_reserved = -1;
static int hf_mrc_cc_state = -1;
static int hf_mrc_cc_state_tx_timestamp = -1;
static int hf_mrc_cc_state_ooo_count = -1;
static int hf_mrc_cc_state_r_c = -1;
static int hf_mrc_cc_state_rcv_cwnd_pen = -1;
static int hf_mrc_cc_state_rcvd_bytes = -1;
static int hf_mrc_cc_state_reserved = -1;
static int hf_mrc_neth = -1;
static int hf_mrc_neth_nack_reason = -1;
static int hf_mrc_neth_vendor_info = -1;
int hf_mrc_neth_entropy = -1;
static int hf_mrc_neth_spdcid = -1;
static int hf_mrc_neth_dpdcid = -1;
static int hf_mrc_neth_nack_psn = -1;
static int hf_mrc_neth_cc_type = -1;
static int hf_mrc_neth_cc_fl = -1;
static int hf_mrc_neth_tx_timestamp = -1;
static int hf_mrc_neth_reserved = -1;
static int hf_mrc_peth = -1;
static int hf_mrc_peth_vendor_info = -1;
static int hf_mrc_peth_probe_id = -1;
static int hf_mrc_peth_spdcid = -1;
static int hf_mrc_peth_dpdcid = -1;
static int hf_mrc_peth_tx_timestamp = -1;
static int hf_mrc_peth_tsr = -1;
static int hf_mrc_peth_ftype = -1;
static int hf_mrc_peth_reserved = -1;
static int hf_mrc_erth = -1;
static int hf_mrc_erth_op = -1;
static int hf_mrc_erth_vendor_info = -1;
static int hf_mrc_erth_port_status_mask = -1;
static int hf_mrc_erth_tx_timestamp = -1;
static int hf_mrc_erth_tsr = -1;
static int hf_mrc_erth_ftype = -1;
static int hf_mrc_erth_reserved = -1;
static int hf_mrc_eeth = -1;
static int hf_mrc_eeth_op = -1;
static int hf_mrc_eeth_tx_timestamp = -1;
static int hf_mrc_eeth_reserved = -1;

/* clang-format off */
static const value_string cc_type_vals[] = {
    { 0, "CC_STATE" },
    { 2, "Timestamp" },
    { 0, NULL },
};

static const value_string ftype_vals[] = {
    { 0, "No timestamp" },
    { 1, "Timestamp" },
    { 0, NULL },
};

static const true_false_string tfs_tsr = { "Implementation defined", "128 ns" };

static const mrc_field_t bth_fields[] = {
    { &hf_mrc_bth_opcode, 0, 1 },
    { &hf_mrc_bth_se, 1, 1 },
    { &hf_mrc_bth_m, 1, 1 },
    { &hf_mrc_bth_pad, 1, 1 },
    { &hf_mrc_bth_tver, 1, 1 },
    { &hf_mrc_bth_p_key, 2, 2 },
    { &hf_mrc_bth_var_res, 4, 1 },
    { &hf_mrc_bth_dqp, 5, 3 },
    { &hf_mrc_bth_a, 8, 1 },
    { &hf_mrc_bth_r, 8, 1 },
    { &hf_mrc_bth_rtx, 8, 1 },
    { &hf_mrc_bth_ts, 8, 1 },
    { &hf_mrc_bth_inv_res, 8, 1 },
    { &hf_mrc_bth_psn, 9, 3 },
    { NULL, 0, 0 },
};

static const mrc_field_t meth_fields[] = {
    { &hf_mrc_meth_rqmsn, 0, 2 },
    { &hf_mrc_meth_msn, 2, 2 },
    { NULL, 0, 0 },
};

static const mrc_field_t tseth_fields[] = {
    { &hf_mrc_tseth_tx_timestamp, 0, 2 },
    { &hf_mrc_tseth_tsr, 2, 1 },
    { &hf_mrc_tseth_ftype, 3, 1 },
    { NULL, 0, 0 },
};

static const mrc_field_t reth_fields[] = {
    { &hf_mrc_reth_va, 0, 8 },
    { &hf_mrc_reth_r_key, 8, 4 },
    { &hf_mrc_reth_dmalen, 12, 4 },
    { NULL, 0, 0 },
};

static const mrc_field_t immdt_fields[] = {
    { &hf_mrc_immdt_value, 0, 4 },
    { NULL, 0, 0 },
};

static const mrc_field_t aeth_fields[] = {
    { &hf_mrc_aeth_syndrome, 0, 1 },
    { &hf_mrc_aeth_msn, 1, 3 },
    { NULL, 0, 0 },
};

static const mrc_field_t seth_fields[] = {
    { &hf_mrc_seth_m, 1, 1 },
    { &hf_mrc_seth_pr, 1, 1 },
    { &hf_mrc_seth_ack_psn_offset, 2, 2 },
    { &hf_mrc_seth_probe_id, 2, 2 },
    { &hf_mrc_seth_entropy, 4, 4 },
    { &hf_mrc_seth_spdcid, 8, 2 },
    { &hf_mrc_seth_dpdcid, 10, 2 },
    { &hf_mrc_seth_cack_psn, 13, 3 },
    { &hf_mrc_seth_cc_type, 16, 1 },
    { &hf_mrc_seth_cc_fl, 16, 1 },
    { &hf_mrc_seth_mpr, 17, 1 },
    { &hf_mrc_seth_sack_offset, 18, 2 },
    { &hf_mrc_seth_sack_bitmap, 20, 8 },
    { NULL, 0, 0 },
};

static const mrc_field_t cc_state_fields[] = {
    { &hf_mrc_cc_state_tx_timestamp, 0, 2 },
    { &hf_mrc_cc_state_ooo_count, 2, 2 },
    { &hf_mrc_cc_state_r_c, 4, 1 },
    { &hf_mrc_cc_state_rcv_cwnd_pen, 4, 1 },
    { &hf_mrc_cc_state_rcvd_bytes, 5, 3 },
    { NULL, 0, 0 },
};

static const mrc_field_t neth_fields[] = {
    { &hf_mrc_neth_nack_reason, 2, 1 },
    { &hf_mrc_neth_vendor_info, 3, 1 },
    { &hf_mrc_neth_entropy, 4, 4 },
    { &hf_mrc_neth_spdcid, 8, 2 },
    { &hf_mrc_neth_dpdcid, 10, 2 },
    { &hf_mrc_neth_nack_psn, 13, 3 },
    { &hf_mrc_neth_cc_type, 16, 1 },
    { &hf_mrc_neth_cc_fl, 16, 1 },
    { &hf_mrc_neth_tx_timestamp, 18, 2 },
    { NULL, 0, 0 },
};

static const mrc_field_t peth_fields[] = {
    { &hf_mrc_peth_vendor_info, 3, 1 },
    { &hf_mrc_peth_probe_id, 4, 2 },
    { &hf_mrc_peth_spdcid, 8, 2 },
    { &hf_mrc_peth_dpdcid, 10, 2 },
    { &hf_mrc_peth_tx_timestamp, 12, 2 },
    { &hf_mrc_peth_tsr, 14, 1 },
    { &hf_mrc_peth_ftype, 15, 1 },
    { NULL, 0, 0 },
};

static const mrc_field_t erth_fields[] = {
    { &hf_mrc_erth_op, 1, 1 },
    { &hf_mrc_erth_vendor_info, 3, 1 },
    { &hf_mrc_erth_port_status_mask, 4, 4 },
    { &hf_mrc_erth_tx_timestamp, 12, 2 },
    { &hf_mrc_erth_tsr, 14, 1 },
    { &hf_mrc_erth_ftype, 15, 1 },
    { NULL, 0, 0 },
};

static const mrc_field_t eeth_fields[] = {
    { &hf_mrc_eeth_op, 1, 1 },
    { &hf_mrc_eeth_tx_timestamp, 28, 2 },
    { NULL, 0, 0 },
};

static const mrc_field_t eeth_short_fields[] = {
    { &hf_mrc_eeth_op, 1, 1 },
    { &hf_mrc_eeth_tx_timestamp, 24, 2 },
    { NULL, 0, 0 },
};

const mrc_layout_t mrc_layouts[MRC_HEADER_COUNT] = {
    [MRC_BTH] = { "BTH", 12, &hf_mrc_bth, NULL, bth_fields, { 0 } },
    [MRC_METH] = { "METH", 4, &hf_mrc_meth, NULL, meth_fields, { 0 } },
    [MRC_TSETH] = { "TSETH", 4, &hf_mrc_tseth, &hf_mrc_tseth_reserved, tseth_fields,
        { 0x00, 0x00, 0x7F, 0xF0 } },
    [MRC_RETH] = { "RETH", 16, &hf_mrc_reth, NULL, reth_fields, { 0 } },
    [MRC_IMMDT] = { "ImmDt", 4, &hf_mrc_immdt, NULL, immdt_fields, { 0 } },
    [MRC_AETH] = { "AETH", 4, &hf_mrc_aeth, NULL, aeth_fields, { 0 } },
    [MRC_SETH] = { "SETH", 28, &hf_mrc_seth, &hf_mrc_seth_reserved, seth_fields,
        { 0xFF, 0x9D, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0xFF } },
    [MRC_CC_STATE] = { "CC_STATE", 8, &hf_mrc_cc_state, &hf_mrc_cc_state_reserved, cc_state_fields,
        { 0x00, 0x00, 0x80 } },
    [MRC_NETH] = { "NETH", 20, &hf_mrc_neth, &hf_mrc_neth_reserved, neth_fields,
        { 0xFF, 0xFF, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0xFF, 0x00, 0x00, 0x00, 0x00, 0xFF } },
    [MRC_PETH] = { "PETH", 16, &hf_mrc_peth, &hf_mrc_peth_reserved, peth_fields,
        { 0xFF, 0xFF, 0xFF, 0x00, 0x00, 0x00, 0xFF, 0xFF, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x7F, 0xF0 } },
    [MRC_ERTH] = { "ERTH", 16, &hf_mrc_erth, &hf_mrc_erth_reserved, erth_fields,
        { 0xFF, 0xFC, 0xFF, 0x00, 0x00, 0x00, 0x00, 0x00, 0xFF, 0xFF, 0xFF, 0xFF, 0x00, 0x00, 0x7F, 0xF0 } },
    [MRC_EETH] = { "EETH", 36, &hf_mrc_eeth, &hf_mrc_eeth_reserved, eeth_fields,
        { 0xFF, 0xF3, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
          0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x00, 0x00, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF } },
    [MRC_EETH_SHORT] = { "EETH", 32, &hf_mrc_eeth, &hf_mrc_eeth_reserved, eeth_short_fields,
        { 0xFF, 0xF3, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF,
          0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x00, 0x00, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF } },
};
/* clang-format on */

static void
format_mpr(gchar *label, guint32 value)
{
    if (value == 0) {
        g_strlcpy(label, "0 (not given)", ITEM_LABEL_LENGTH);
    } else {
        snprintf(label, ITEM_LABEL_LENGTH, "%u (%u packets)", value, value * 128);
    }
}

static void
format_rcvd_bytes(gchar *label, guint32 value)
{
    snprintf(label, ITEM_LABEL_LENGTH, "%u (%u bytes)", value, value * 256);
}

void
mrc_register_fields(void)
{
    /* clang-format off */
    static hf_register_info hf[] = {
        { &hf_mrc_bth, { "Base Transport Header", "mrc.bth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_bth_opcode, { "Opcode", "mrc.bth.opcode",
            FT_UINT8, BASE_HEX, VALS(mrc_opcode_vals), 0x0, NULL, HFILL } },
        { &hf_mrc_bth_se, { "Solicited event", "mrc.bth.se",
            FT_BOOLEAN, 8, NULL, 0x80, NULL, HFILL } },
        { &hf_mrc_bth_m, { "Migration request", "mrc.bth.m",
            FT_BOOLEAN, 8, NULL, 0x40, NULL, HFILL } },
        { &hf_mrc_bth_pad, { "Pad count", "mrc.bth.pad",
            FT_UINT8, BASE_DEC, NULL, 0x30, NULL, HFILL } },
        { &hf_mrc_bth_tver, { "Header version", "mrc.bth.tver",
            FT_UINT8, BASE_DEC, NULL, 0x0F, NULL, HFILL } },
        { &hf_mrc_bth_p_key, { "Partition key", "mrc.bth.p_key",
            FT_UINT16, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_bth_var_res, { "Reserved (variant)", "mrc.bth.var_res",
            FT_UINT8, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_bth_dqp, { "Destination QP", "mrc.bth.dqp",
            FT_UINT24, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_bth_a, { "Acknowledge request", "mrc.bth.a",
            FT_BOOLEAN, 8, NULL, 0x80, NULL, HFILL } },
        { &hf_mrc_bth_r, { "Reserved", "mrc.bth.r",
            FT_BOOLEAN, 8, NULL, 0x40, NULL, HFILL } },
        { &hf_mrc_bth_rtx, { "Retransmission", "mrc.bth.rtx",
            FT_BOOLEAN, 8, NULL, 0x20, NULL, HFILL } },
        { &hf_mrc_bth_ts, { "TSETH present", "mrc.bth.ts",
            FT_BOOLEAN, 8, NULL, 0x10, NULL, HFILL } },
        { &hf_mrc_bth_inv_res, { "Reserved (invariant)", "mrc.bth.inv_res",
            FT_UINT8, BASE_HEX, NULL, 0x0F, NULL, HFILL } },
        { &hf_mrc_bth_psn, { "Packet sequence number", "mrc.bth.psn",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_meth, { "Message Extended Transport Header", "mrc.meth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_meth_rqmsn, { "Receive queue MSN", "mrc.meth.rqmsn",
            FT_UINT16, BASE_DEC, NULL, 0x0, "Undefined outside a write with immediate", HFILL } },
        { &hf_mrc_meth_msn, { "Message sequence number", "mrc.meth.msn",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_tseth, { "Timestamp Extended Header", "mrc.tseth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_tseth_tx_timestamp, { "Timestamp", "mrc.tseth.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_tseth_tsr, { "Timestamp resolution", "mrc.tseth.tsr",
            FT_BOOLEAN, 8, TFS(&tfs_tsr), 0x80, NULL, HFILL } },
        { &hf_mrc_tseth_ftype, { "Timestamp type", "mrc.tseth.ftype",
            FT_UINT8, BASE_DEC, VALS(ftype_vals), 0x0F, NULL, HFILL } },
        { &hf_mrc_tseth_reserved, { "Reserved bits", "mrc.tseth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_reth, { "RDMA Extended Transport Header", "mrc.reth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_reth_va, { "Virtual address", "mrc.reth.va",
            FT_UINT64, BASE_HEX, NULL, 0x0, "Of this packet's payload", HFILL } },
        { &hf_mrc_reth_r_key, { "Remote key", "mrc.reth.r_key",
            FT_UINT32, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_reth_dmalen, { "DMA length", "mrc.reth.dmalen",
            FT_UINT32, BASE_DEC, NULL, 0x0, "Of the whole message", HFILL } },
        { &hf_mrc_immdt, { "Immediate Data", "mrc.immdt",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_immdt_value, { "Value", "mrc.immdt.value",
            FT_UINT32, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_aeth, { "ACK Extended Transport Header", "mrc.aeth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_aeth_syndrome, { "Syndrome", "mrc.aeth.syndrome",
            FT_UINT8, BASE_HEX, VALS(mrc_syndrome_vals), 0x0, NULL, HFILL } },
        { &hf_mrc_aeth_msn, { "Message sequence number", "mrc.aeth.msn",
            FT_UINT24, BASE_DEC, NULL, 0x0, "Messages completed", HFILL } },
        { &hf_mrc_seth, { "SACK Header", "mrc.seth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_m, { "Path mark", "mrc.seth.m",
            FT_UINT8, BASE_DEC, VALS(mrc_mark_vals), 0x60, NULL, HFILL } },
        { &hf_mrc_seth_pr, { "Probe response", "mrc.seth.pr",
            FT_BOOLEAN, 8, NULL, 0x02, NULL, HFILL } },
        { &hf_mrc_seth_ack_psn_offset, { "Acknowledged PSN offset", "mrc.seth.ack_psn_offset",
            FT_INT16, BASE_DEC, NULL, 0x0, "From the cumulative PSN", HFILL } },
        { &hf_mrc_seth_probe_id, { "Probe ID", "mrc.seth.probe_id",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_entropy, { "Entropy", "mrc.seth.entropy",
            FT_UINT32, BASE_HEX, NULL, 0x0, "The request's EV, reflected", HFILL } },
        { &hf_mrc_seth_spdcid, { "Source PDC ID", "mrc.seth.spdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_seth_dpdcid, { "Destination PDC ID", "mrc.seth.dpdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_seth_cack_psn, { "Cumulative PSN", "mrc.seth.cack_psn",
            FT_UINT24, BASE_DEC, NULL, 0x0, "All up to this PSN have arrived", HFILL } },
        { &hf_mrc_seth_cc_type, { "CC type", "mrc.seth.cc_type",
            FT_UINT8, BASE_DEC, VALS(cc_type_vals), 0xF0, NULL, HFILL } },
        { &hf_mrc_seth_cc_fl, { "CC flags", "mrc.seth.cc_fl",
            FT_UINT8, BASE_HEX, NULL, 0x0F, NULL, HFILL } },
        { &hf_mrc_seth_mpr, { "Maximum PSN range", "mrc.seth.mpr",
            FT_UINT8, BASE_CUSTOM, CF_FUNC(format_mpr), 0x0, NULL, HFILL } },
        { &hf_mrc_seth_sack_offset, { "Bitmap offset", "mrc.seth.sack_offset",
            FT_INT16, BASE_DEC, NULL, 0x0, "From the cumulative PSN", HFILL } },
        { &hf_mrc_seth_sack_bitmap, { "Bitmap", "mrc.seth.sack_bitmap",
            FT_UINT64, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_seth_reserved, { "Reserved bits", "mrc.seth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_cc_state, { "Congestion Control State", "mrc.cc_state",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_cc_state_tx_timestamp, { "Timestamp", "mrc.cc_state.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, "The request's timestamp, or the service time", HFILL } },
        { &hf_mrc_cc_state_ooo_count, { "Out-of-order count", "mrc.cc_state.ooo_count",
            FT_UINT16, BASE_DEC, NULL, 0x7FFF, NULL, HFILL } },
        { &hf_mrc_cc_state_r_c, { "Restore window", "mrc.cc_state.r_c",
            FT_BOOLEAN, 8, NULL, 0x80, NULL, HFILL } },
        { &hf_mrc_cc_state_rcv_cwnd_pen, { "Window penalty", "mrc.cc_state.rcv_cwnd_pen",
            FT_UINT8, BASE_DEC, NULL, 0x7F, NULL, HFILL } },
        { &hf_mrc_cc_state_rcvd_bytes, { "Received bytes", "mrc.cc_state.rcvd_bytes",
            FT_UINT24, BASE_CUSTOM, CF_FUNC(format_rcvd_bytes), 0x0, NULL, HFILL } },
        { &hf_mrc_cc_state_reserved, { "Reserved bits", "mrc.cc_state.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_neth, { "NACK Header", "mrc.neth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_neth_nack_reason, { "Reason", "mrc.neth.nack_reason",
            FT_UINT8, BASE_HEX, VALS(mrc_nack_reason_vals), 0x0, NULL, HFILL } },
        { &hf_mrc_neth_vendor_info, { "Vendor information", "mrc.neth.vendor_info",
            FT_UINT8, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_neth_entropy, { "Entropy", "mrc.neth.entropy",
            FT_UINT32, BASE_HEX, NULL, 0x0, "The request's EV, reflected", HFILL } },
        { &hf_mrc_neth_spdcid, { "Source PDC ID", "mrc.neth.spdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_neth_dpdcid, { "Destination PDC ID", "mrc.neth.dpdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_neth_nack_psn, { "Refused PSN", "mrc.neth.nack_psn",
            FT_UINT24, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_neth_cc_type, { "CC type", "mrc.neth.cc_type",
            FT_UINT8, BASE_DEC, VALS(cc_type_vals), 0xF0, NULL, HFILL } },
        { &hf_mrc_neth_cc_fl, { "CC flags", "mrc.neth.cc_fl",
            FT_UINT8, BASE_HEX, NULL, 0x0F, NULL, HFILL } },
        { &hf_mrc_neth_tx_timestamp, { "Timestamp", "mrc.neth.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, "The request's timestamp, or the service time", HFILL } },
        { &hf_mrc_neth_reserved, { "Reserved bits", "mrc.neth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_peth, { "Probe Request Header", "mrc.peth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_peth_vendor_info, { "Vendor information", "mrc.peth.vendor_info",
            FT_UINT8, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_peth_probe_id, { "Probe ID", "mrc.peth.probe_id",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_peth_spdcid, { "Source PDC ID", "mrc.peth.spdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_peth_dpdcid, { "Destination PDC ID", "mrc.peth.dpdcid",
            FT_UINT16, BASE_HEX, NULL, 0x0, "Low 16 bits of a QPN", HFILL } },
        { &hf_mrc_peth_tx_timestamp, { "Timestamp", "mrc.peth.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_peth_tsr, { "Timestamp resolution", "mrc.peth.tsr",
            FT_BOOLEAN, 8, TFS(&tfs_tsr), 0x80, NULL, HFILL } },
        { &hf_mrc_peth_ftype, { "Timestamp type", "mrc.peth.ftype",
            FT_UINT8, BASE_DEC, VALS(ftype_vals), 0x0F, NULL, HFILL } },
        { &hf_mrc_peth_reserved, { "Reserved bits", "mrc.peth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_erth, { "Endpoint Request Header", "mrc.erth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_erth_op, { "Operation", "mrc.erth.op",
            FT_UINT8, BASE_DEC, VALS(mrc_op_vals), 0x03, NULL, HFILL } },
        { &hf_mrc_erth_vendor_info, { "Vendor information", "mrc.erth.vendor_info",
            FT_UINT8, BASE_HEX, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_erth_port_status_mask, { "Port status mask", "mrc.erth.port_status_mask",
            FT_UINT32, BASE_HEX, NULL, 0x0, "A one for each reachable port", HFILL } },
        { &hf_mrc_erth_tx_timestamp, { "Timestamp", "mrc.erth.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_erth_tsr, { "Timestamp resolution", "mrc.erth.tsr",
            FT_BOOLEAN, 8, TFS(&tfs_tsr), 0x80, NULL, HFILL } },
        { &hf_mrc_erth_ftype, { "Timestamp type", "mrc.erth.ftype",
            FT_UINT8, BASE_DEC, VALS(ftype_vals), 0x0F, NULL, HFILL } },
        { &hf_mrc_erth_reserved, { "Reserved bits", "mrc.erth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_eeth, { "Endpoint Response Header", "mrc.eeth",
            FT_NONE, BASE_NONE, NULL, 0x0, NULL, HFILL } },
        { &hf_mrc_eeth_op, { "Operation", "mrc.eeth.op",
            FT_UINT8, BASE_DEC, VALS(mrc_op_vals), 0x0C, NULL, HFILL } },
        { &hf_mrc_eeth_tx_timestamp, { "Timestamp", "mrc.eeth.tx_timestamp",
            FT_UINT16, BASE_DEC, NULL, 0x0, "The request's timestamp, or the service time", HFILL } },
        { &hf_mrc_eeth_reserved, { "Reserved bits", "mrc.eeth.reserved",
            FT_BYTES, BASE_NONE, NULL, 0x0, NULL, HFILL } },
    };
    /* clang-format on */

    proto_register_field_array(proto_mrc, hf, array_length(hf));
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
