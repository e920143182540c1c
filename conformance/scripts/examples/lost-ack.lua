-- Every packet is SACKed, but the ACK that would complete the request is lost.
local qp = device:requestor()
qp:drop{ ack = 1 }
qp:write_imm(600):expect_complete()
