-- A frame with one payload bit flipped is dropped for its iCRC. This is how to send raw bytes.
tests "MRC-6.2.2.1-1"
local qp = device:responder()
local m = qp:write(64)
local frame = m[1]:bytes()
local at = #frame - 10
device:send(frame:sub(1, at - 1) .. string.char(frame:byte(at) ~ 1) .. frame:sub(at + 1))
qp:expect_no{ ack = true }
qp:send(m)
m:expect_complete()
