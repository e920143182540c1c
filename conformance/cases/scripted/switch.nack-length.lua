-- A trim NACK comes through with its false UDP length.
tests "MRC-7.5.5.1-3"
if encapsulation ~= "ip" then return end
-- It claims the length of the packet that was trimmed, which is mostly more than its own (7.5.5.6).
local headers = 44
for _, payload in ipairs{ 0, 256, 4096 } do
  switch:pass(switch:packet("nack", { nack_reason = "trimmed", ["udp.length"] = headers + payload })):expect_intact()
end
