-- A trimmed packet gets a NACK and is not placed, and its retransmission is taken.
tests "MRC-7.5.3-3"
device:needs "trim_nack"
local qp = device:responder{ pmtu = 1024 }
local m = qp:write(2 * 1024)
qp:send(m[1], m[2]:with{ trimmed = true })
qp:expect{ nack = 2, nack_reason = "trimmed", dscp = dscp.control }
qp:expect_untouched(2)
qp:send(2, { rtx = true })
m:expect_complete()
