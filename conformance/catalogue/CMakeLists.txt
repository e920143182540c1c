# requirements.tsv becomes a constant table, so that a mistyped requirement id does not compile.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS requirements.tsv)
file(READ requirements.tsv table)
string(FIND "${table}" "\n" header_end)
string(SUBSTRING "${table}" ${header_end} -1 table)
set(cell "([^\t\n]*)")
string(REGEX REPLACE "\n${cell}\t${cell}\t${cell}\t${cell}\t${cell}"
  "\n{\"\\1\", *named<Level>(\"\\2\"), \"\\3\", \"\\4\", R\"tsv(\\5)tsv\"}," rows "${table}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/requirements.inc CONTENT "@rows@" @ONLY)

string(REGEX REPLACE "\n${cell}\t[^\n]*" "\n\"\\1\"," ids "${table}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/requirement_ids.inc CONTENT "@ids@" @ONLY)

mrc_library(catalogue PUBLIC mrc::wire)
target_include_directories(mrc_catalogue PUBLIC ${PROJECT_BINARY_DIR}/generated)

mrc_test(catalogue LINK mrc::result)
