-- A probe's answer counts the packets beyond a hole.
tests "MRC-7.5.2.2-3"
local qp = device:responder()
qp:write(6 * qp.pmtu)
qp:send(1, 3, 4, 6)
qp:probe():expect{ cack_psn = qp:psn(1), ooo_count = 3 }
