-- A write with an unknown r_key gets a NAK and touches nothing.
tests "MRC-6.3.5-2"
local qp = device:responder()
local m = qp:write(8)
qp:send(m, { r_key = m[1].r_key ~ 0x5A5A00 })
qp:expect{ nak = true, syndrome = "remote_access" }
qp:expect_untouched(m)
