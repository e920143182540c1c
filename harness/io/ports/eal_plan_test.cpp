#include "harness/io/ports/eal_plan.hpp"

#include <gmock/gmock.h>

#include "harness/config/port_name.hpp"

namespace mrc::ports {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

TEST(EalPlan, ANameIsAnInterfaceUnlessItCanOnlyBeDpdks) {
  using enum config::PortKind;
  for (const auto& [name, kind] : {std::pair("eth1", interface),
                                   {"net_0", interface},
                                   {"a0.7", interface},
                                   {"0000:3b:00.1", pci},
                                   {"3b:00.1,dv_flow_en=0", pci},
                                   {"net_memif0", virtual_device},
                                   {"net_af_xdp0,iface=x", virtual_device}}) {
    EXPECT_EQ(config::kind_of_port(name), kind) << name;
  }
}

TEST(EalPlan, OnlyThePciDevicesThatAreNamedAreTouched) {
  EXPECT_THAT(plan_eal({"eth1", "net_memif0,role=server"}, {}, {}, UINT64_MAX).arguments,
              IsSupersetOf({"--no-pci", "--no-huge"}));
  const EalPlan plan = plan_eal({"3B:00.0", "0000:3b:00.1,x=1"}, {"-l", "2"}, {}, UINT64_MAX);
  EXPECT_THAT(plan.arguments, ElementsAre("mrc", "--no-telemetry", "--log-level=*:warning", "--in-memory",
                                          "--allow", "3B:00.0", "--allow", "0000:3b:00.1,x=1", "-l", "2"));
  EXPECT_THAT(plan.devices, ElementsAre("0000:3b:00.0", "0000:3b:00.1"));
}

TEST(EalPlan, AMemifBufferHoldsAWholeFrame) {
  const PortOptions options{.longest_frame = longest_mrc_frame};
  EXPECT_THAT(plan_eal({"net_memif0", "net_memif1,bsize=16384,role=server"}, {}, options, 0).arguments,
              IsSupersetOf({"net_memif0,bsize=8192", "net_memif1,bsize=16384,role=server"}));
  EXPECT_THROW(plan_eal({"net_memif1,bsize=4096"}, {}, options, 0), tester::RigError);
}

TEST(EalPlan, TheRingsOfAllInterfacesFitTheLockableMemory) {
  const EalPlan plan = plan_eal({"a", "b"}, {}, {.longest_frame = longest_mrc_frame}, 8 << 20);
  // Four rings of 448 slots are 7.9 MiB.
  EXPECT_THAT(plan.arguments, Contains("net_af_packet101,iface=b,blocksz=36864,framesz=4608,framecnt=448"));
}

}  // namespace
}  // namespace mrc::ports
