/* packet-mrc-compat.h
 * Wireshark's API from 4.0 to 4.6, under the newest names
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PACKET_MRC_COMPAT_H
#define PACKET_MRC_COMPAT_H

#include <epan/packet.h>
#include <epan/prefs.h>
#include <epan/tfs.h>
#include <stdbool.h>
#include <ws_version.h>

#define MRC_WIRESHARK (100 * WIRESHARK_VERSION_MAJOR + WIRESHARK_VERSION_MINOR)

/* NOLINTBEGIN(readability-identifier-naming): these macros stand for functions. */

/* mrc_bool_t is what a preference holds, and what a heuristic dissector returns. */
#if MRC_WIRESHARK >= 404
typedef bool mrc_bool_t;
#define MRC_MENU "MRC//"
#else
typedef gboolean mrc_bool_t;
#define MRC_MENU          "MRC/"
#define tvb_get_uint8     tvb_get_guint8
#define uint32_to_str_buf guint32_to_str_buf
#endif

#if MRC_WIRESHARK >= 406
#include <epan/prefs-int.h>
#define mrc_val_to_str val_to_str
#define mrc_uint_preference(module, name)                                                                              \
    prefs_get_uint_value(prefs_find_preference(prefs_find_module(module), name), pref_current)
#else
#define mrc_val_to_str      val_to_str_wmem
#define mrc_uint_preference prefs_get_uint_value
#define pntohu32            pntoh32
#endif

/* NOLINTEND(readability-identifier-naming) */

#endif /* PACKET_MRC_COMPAT_H */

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
