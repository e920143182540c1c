-- Each NAK fails its request with the matching status and flushes the rest.
tests "MRC-6.2.4-1"
for _, case in ipairs{
  -- The NAK names the second request's only packet or, for an access error, its Middle.
  { syndrome = "invalid_request", status = "remote_invalid_request", length = 8, packet = 2 },
  { syndrome = "remote_access", status = "remote_access_error", length = 700, packet = 3 },
  { syndrome = "remote_operational", status = "remote_operation_error", length = 8, packet = 2 },
} do
  local qp = device:requestor{ timeout = 24 }
  qp:answer "sacks_only"
  local first, second, third = qp:write(8), qp:write(case.length), qp:write(8)
  qp:await(1)
  qp:await()
  qp:ack(1)
  first:expect_complete()
  qp:nak(case.packet, case.syndrome)
  second:expect_complete(case.status)
  third:expect_complete "flushed"
  qp:expect_state "error"
  qp:close()
end
