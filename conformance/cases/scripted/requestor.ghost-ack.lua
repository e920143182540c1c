-- An ACK of a PSN that was never sent completes nothing.
tests "MRC-6.2.4-2"
local qp = device:requestor{ timeout = 24 }
qp:answer "nothing"
local request = qp:write(8)
qp:await(1)
for _, ghost in ipairs{ 2, 1001 } do
  qp:ack(ghost)
  qp:expect_no_completion()
end

-- The device was listening: the true ACK does complete the request.
qp:answer "everything"
request:expect_complete()
