-- With dynamic MPR off, an mpr in a SACK does not stop a transfer.
local qp = device:requestor()
qp:edit{ sack = { 1, 2, 3 }, mpr = 255 }
local w = qp:write(20 * qp.pmtu)
qp:expect{ write = w.last, opcode = "write_last", dmalen = 20 * qp.pmtu }
w:expect_complete()
