-- An idle switch leaves the ECN bits and the DSCP of a write as they are.
for _, ecn in ipairs{ "ect0", "ect1", "ce" } do
  local out = switch:pass(switch:packet("write_only", { ecn = ecn, dscp = dscp.trimmable }))
  out:expect_intact()
  out:expect{ ecn = ecn, dscp = dscp.trimmable }
end
