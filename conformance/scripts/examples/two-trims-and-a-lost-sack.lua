-- A WriteIMM gets through when packets 3 and 5 of 16 are trimmed and the second SACK is lost.
tests "MRC-7.5.3-6"
local qp = device:requestor{ pmtu = 1024 }
qp:trim(3, 5)          -- by packet, whatever the order of arrival
qp:drop{ sack = 2 }
local w = qp:write_imm(16 * 1024)
qp:expect{ write = 3, rtx = true }
qp:expect{ write = 5, rtx = true }
tests "MRC-6.2.1-1"
w:expect_complete()
