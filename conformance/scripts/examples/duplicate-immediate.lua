-- A WriteIMM that comes twice is acknowledged twice and completes once.
tests "MRC-6.3.1-5"
local qp = device:responder()
local m = qp:write_imm(100)
qp:send(m)
m:expect_complete()
qp:expect{ ack = 1, after = qp:send(m, { rtx = true }) }
wait()
expect_equal(#qp:completions(), 1, "Completions")
