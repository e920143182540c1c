-- NACK UNEXP_EVENT ends the QP.
tests "MRC-7.4.4-4"
local qp = device:requestor{ timeout = 24 }
qp:answer "nothing"
local w = qp:write(8)
qp:nack(1, "unexpected_event")
w:expect_complete "remote_operation_error"
qp:expect_state "error"
