-- A retransmission is trimmed too.
tests "MRC-7.5.3-6"
local qp = device:requestor()
qp:trim(2, 2)
local w = qp:write(3 * qp.pmtu)
qp:expect{ write = 2, rtx = true }
qp:expect{ write = 2, rtx = true }
w:expect_complete()
