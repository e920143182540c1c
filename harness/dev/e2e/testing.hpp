// For tests only: runs the built program through a shell, in a scratch folder.
#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

namespace mrc::cli::testing {

struct Output {
  int code;
  std::string out;
  std::string err;

  nlohmann::json json() const { return nlohmann::json::parse(out); }
};

class ProgramTest : public ::testing::Test {
 protected:
  ProgramTest() {
    std::string pattern = ::testing::TempDir() + "mrc-test-XXXXXX";
    folder_ = mkdtemp(pattern.data());
  }
  ~ProgramTest() override { std::filesystem::remove_all(folder_); }

  /// `mrc` is on the script's PATH. `wrapper` is a command that runs the shell, such as unshare.
  Output sh(const std::string& script, const std::string& wrapper = "") const {
    write("script.sh", script);
    const std::string command = "cd '" + folder_.string() +
                                "' && PATH='" MRC_BINARY_DIR "':$PATH:/usr/sbin:/sbin " + wrapper +
                                " bash script.sh </dev/null >stdout 2>stderr";
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), read("stdout"), read("stderr")};
  }

  void write(const std::string& file, const std::string& content) const {
    std::ofstream(folder_ / file) << content;
  }

  std::string read(const std::string& file) const {
    std::ostringstream content;
    content << std::ifstream(folder_ / file, std::ios::binary).rdbuf();
    return content.str();
  }

  bool exists(const std::string& file) const { return std::filesystem::exists(folder_ / file); }

  /// The verdict of each id in a report's "cases" or "requirements".
  static std::map<std::string, std::string> verdicts(const nlohmann::json& list) {
    std::map<std::string, std::string> by_id;
    for (const nlohmann::json& entry : list) {
      by_id[entry["id"]] = entry["verdict"];
    }
    return by_id;
  }

  static std::size_t count(const nlohmann::json& list, const std::string& verdict) {
    return static_cast<std::size_t>(
        std::count_if(list.begin(), list.end(), [&](const auto& e) { return e["verdict"] == verdict; }));
  }

 private:
  std::filesystem::path folder_;
};

inline const std::string in_namespace = "unshare --user --map-root-user --net";
/// Starts a script, in which `pair A B` then makes a cable.
inline const std::string define_pair = R"(set -e
pair() { ip link add $1 mtu 9000 type veth peer name $2 mtu 9000; ip link set $1 up; ip link set $2 up; }
)";

/// Whether a case of a report is INCONCLUSIVE only for delays that the tester has measured, as on a busy
/// machine.
inline bool is_spoilt_by_load(const nlohmann::json& one) {
  const auto names_a_delay = [](const nlohmann::json& finding) {
    const auto message = finding["message"].get<std::string>();
    return std::ranges::any_of(std::array{"stalled for ", "too jittery to ", "The round trip took "},
                               [&](const char* words) { return message.find(words) != std::string::npos; });
  };
  return one["verdict"] == "INCONCLUSIVE" && std::ranges::all_of(one["findings"], names_a_delay);
}

class NamespaceTest : public ProgramTest {
 protected:
  void SetUp() override {
    if (sh("true", in_namespace).code != 0 && std::getenv("CI") == nullptr) {
      GTEST_SKIP() << "this host does not allow user namespaces";
    }
  }

  /// Skips the test in a build without DPDK. In CI it fails instead.
  void need_dpdk() const {
    if (sh("mrc run --backend dpdk").err.find("no DPDK") != std::string::npos &&
        std::getenv("CI") == nullptr) {
      GTEST_SKIP() << "this build has no DPDK ports";
    }
  }
};

}  // namespace mrc::cli::testing
