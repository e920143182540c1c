-- Disorder and duplicates are handled across the PSN wrap.
local function disorder(qp, of_duplicates)
  local message = qp:write(6 * qp.pmtu)
  qp:send(1, 5, 4, 6, 2)
  wait()
  qp:send(3, { ar = true })
  message:expect_ack()
  message:expect_placed()
  wait()
  assumes(of_duplicates)
  qp:expect{ ack = true, after = qp:send(2, { ar = true, rtx = true }) }
end

-- The same exchange away from the wrap comes first, so that only the wrap can be blamed for the second.
assumes "MRC-6.3.1-2"
disorder(device:responder(), "MRC-6.3.1-5")
tests "MRC-7.5-1"
disorder(device:responder{ first_psn = 0xFFFFFD }, "MRC-7.5-1")
