-- A WriteIMM arrives back to front, and completes only when it is whole.
tests "MRC-6.3-1"
local qp = device:responder()
local m = qp:write_imm(8 * qp.pmtu)
for packet = 8, 2, -1 do qp:send(packet) end
qp:expect_no_completion()
qp:send(1)
m:expect_complete()
