mrc_library(runner PUBLIC mrc::cases mrc::testbed PRIVATE Threads::Threads)

mrc_test(runner HOT SLOW *Sweep* *.WhatAnApiCannotSet* *.ANetworkThatDuplicates* *.ItNoticesAMutant* *.WhatWasNeverSetUp*
  *.AVariantGetsTheWarning* *.AnAgentWithOnlyTheBasic* *.FramesThatTheTestersOwnPort*)
