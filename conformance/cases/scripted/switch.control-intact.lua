-- Each kind of control packet comes through with its headers and iCRC.
tests "MRC-7.5.5.1-3"
if encapsulation ~= "ip" then return end
for _, kind in ipairs{ "sack", "nack", "ack", "endpoint_request", "endpoint_response" } do
  switch:pass(switch:packet(kind)):expect_intact()
end
