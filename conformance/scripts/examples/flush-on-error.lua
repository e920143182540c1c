-- A QP that its host moves to ERROR flushes what is in flight. This is how to call the agent.
device:needs "qp_error"
local qp = device:requestor{ timeout = 24 }
qp:answer "nothing"
local w = qp:write(8)
qp:await(1)
device:call("fail_qp", { qpn = qp.qpn })
w:expect_complete "flushed"
expect_equal(device:call("query_qp", { qpn = qp.qpn }).state, "error", "The QP's state")
