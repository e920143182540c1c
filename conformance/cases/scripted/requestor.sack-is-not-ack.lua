-- A SACK completes nothing, and a NAK after it still counts.
tests "MRC-7.2.1-1"
local qp = device:requestor{ timeout = 24 }
qp:answer "sacks_only"
local request = qp:write(8)
qp:await(1)
qp:expect_no_completion()
qp:nak(1, "remote_access")
request:expect_complete "error"
