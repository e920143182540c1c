mrc_library(wire
  SOURCES address.cpp encode.cpp fields.cpp icrc.cpp ip_frame.cpp packet.cpp parse.cpp parse_envelope.cpp
          readings.cpp text.cpp trim.cpp
  PUBLIC fmt::fmt
  PRIVATE PkgConfig::isal)

mrc_test(wire
  SOURCES codec_property_test.cpp parse_test.cpp types_test.cpp vectors_test.cpp
  LINK nlohmann_json::nlohmann_json rapidcheck)
mrc_fuzzer(parse SOURCES parse_fuzz.cpp LINK mrc::wire)
