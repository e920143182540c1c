mrc_library(capture
  SOURCES annotated.cpp byte_source.cpp decompress.cpp extension_headers.cpp merger.cpp pcap_reader.cpp
    pcapng_reader.cpp pcapng_writer.cpp reader.cpp sorter.cpp unwrap.cpp
  PUBLIC mrc::wire
  PRIVATE PkgConfig::archive)

mrc_test(capture SOURCES pcapng_writer_test.cpp reader_test.cpp LINK PkgConfig::pcap)
mrc_fuzzer(reader SOURCES reader_fuzz.cpp LINK mrc::capture)
mrc_fuzzer(unwrap SOURCES unwrap_fuzz.cpp LINK mrc::capture)
