-- Twenty messages meet trims, losses and marks that the seed draws. Try it with --repeat 100.
tests "MRC-6.2.1-1"
local qp = device:requestor()
local packets = 0
for _ = 1, 20 do
  local count = random(2, 8)
  local victim = packets + random(count - 1)
  local harm = random(3)
  if harm == 1 then qp:trim(victim) elseif harm == 2 then qp:lose(victim) else qp:mark(victim) end
  qp:write(count * qp.pmtu):expect_complete()
  packets = packets + count
end
