#include "harness/report/stored/paths.hpp"

namespace mrc::site {

std::string without_folders(std::string_view text) {
  constexpr std::string_view openers = " \t\n'\"=(:[<>,;`";
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    const char before = at == 0 ? ' ' : text[at - 1];
    const bool is_url = before == ':' && text.substr(at).starts_with("//") && !out.ends_with("file:");
    if (text[at] != '/' || openers.find(before) == std::string_view::npos || is_url) {
      out += text[at++];
      continue;
    }
    // A path may have spaces if it is in quotes.
    const std::size_t quote =
        before == '\'' || before == '"' ? text.find(before, at) : std::string_view::npos;
    const std::string_view path =
        text.substr(at, (quote != std::string_view::npos ? quote : text.find_first_of(openers, at)) - at);
    const std::size_t last = path.find_last_not_of('/');
    const bool is_end_tag = before == '<' && path.rfind('/') == 0;
    out += last == std::string_view::npos || is_end_tag ? path : path.substr(path.rfind('/', last) + 1);
    at += path.size();
  }
  return out;
}

void remove_folders(Json& json) {
  for (std::vector<Json*> pending{&json}; !pending.empty();) {
    Json& value = *pending.back();
    pending.pop_back();
    if (value.is_string()) {
      value = without_folders(value.get_ref<const std::string&>());
    } else if (value.is_structured()) {
      for (Json& inner : value) {
        pending.push_back(&inner);
      }
    }
  }
}

}  // namespace mrc::site
