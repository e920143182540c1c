-- Packets are accepted in any order, within and across messages, without a NAK.
local qp = device:responder()

-- Within a message. The packet that fills the hole has AR, so an ACK is due beyond doubt.
tests "MRC-6.3.1-2"
local a = qp:write(4 * qp.pmtu)
qp:send(a[4], a[2], a[3])
wait()
qp:send(a[1], { ar = true })
a:expect_ack()
a:expect_placed()

-- Across messages: two later ones start and end before the first has begun.
tests "MRC-6.3-1"
local b, c, d = qp:write(2 * qp.pmtu), qp:write(3 * qp.pmtu), qp:write(5)
qp:send(d, c[3], c[1], c[2], b[2], b[1]:with{ ar = true })
d:expect_ack()
for _, message in ipairs{ b, c, d } do message:expect_placed() end

tests "MRC-6.3.5-5"
qp:expect_no{ nak = true, syndrome = "sequence_error", within = "0s" }
