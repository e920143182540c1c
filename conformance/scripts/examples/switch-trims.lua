-- A full queue trims writes and keeps their UDP length, and a SACK still gets through.
tests "MRC-7.5.5.2-3"
if not switch.trim_size then skip "The profile claims no trimming" end
local write = switch:packet "write_only"
local result = switch:congest(write, { switch:packet "sack" })
for _, out in ipairs(result.trimmed) do
  out:expect{ ["udp.length"] = write["udp.length"] }
end
tests "MRC-7.5.5.1-3"
result.extras[1]:expect_intact()
