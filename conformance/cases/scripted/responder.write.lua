-- Writes of each shape are placed and acknowledged.
local qp = device:responder{ pmtu = pmtu }
-- Each amount of pad, and each opcode without an immediate.
for _, length in ipairs{ 0, 1, 2, 3, pmtu, pmtu + 1, 3 * pmtu } do
  local message = qp:write(length)
  qp:send(message)
  tests "MRC-6.3.1-4"
  message:expect_ack()
  assumes "MRC-6.3-1"
  message:expect_placed()
end
