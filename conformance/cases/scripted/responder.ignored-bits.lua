-- Unused BTH fields of a probe are ignored.
tests "MRC-7.5.5.3-2"
local qp = device:responder()
qp:probe()
qp:probe{ se = 1, m = 1, pad = 3, var_res = 0xFF, inv_res = 0xF }
