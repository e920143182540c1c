-- A packet is placed without waiting for earlier ones.
local qp = device:responder()
local message = qp:write(3 * qp.pmtu)
qp:send(message[3])
local placed = qp:is_placed(message[3])

-- It must have been kept: a packet that was dropped is another matter.
assumes "MRC-6.3.1-2"
qp:send(message[1], message[2]:with{ ar = true })
message:expect_ack()
tests "MRC-6.3.2-1"
expect_equal(placed, true, "Payload of a packet that overtook two others is in memory while they are missing")
