-- The last packet of a message is lost, so no later SACK can show the hole.
tests "MRC-6.2.3-1"
local qp = device:requestor()
qp:lose(4)
local w = qp:write(4 * qp.pmtu)
qp:expect{ write = 4, rtx = true }
w:expect_complete()
