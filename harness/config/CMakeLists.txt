# The scenarios are compiled in, so that the program needs no files.
mrc_embed(scenarios.inc scenarios/*.toml)

mrc_library(config COLD PUBLIC mrc::fabric mrc::tester PRIVATE tomlplusplus::tomlplusplus)
target_include_directories(mrc_config PRIVATE ${PROJECT_BINARY_DIR}/generated)

mrc_test(config)
