-- A message comes in over two planes.
local qp = device:responder()
local m = qp:write(4 * qp.pmtu)
for packet = 1, 4 do qp:send(packet, { plane = 1 + packet % 2 }) end
m:expect_complete()
