// What a connection string says: its hosts, and the kind of server that it wants.
#pragma once

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <libpq-fe.h>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

namespace holdfast::detail {

class postgres_url {
 public:
  explicit postgres_url(std::string text)
      : text_(std::move(text)), stated_(take(PQconninfoParse(text_.c_str(), nullptr))) {}

  const std::string& text() const noexcept { return text_; }

  // A bare @ or / moves part of a password into the host or the port, which errors quote.
  bool is_well_formed() const {
    if (text_.empty() || !stated_) return false;
    const std::string host = value_of(*stated_, "host");
    return (host.starts_with('/') || host.find('@', 1) == host.npos) &&
           value_of(*stated_, "port").find_first_not_of("0123456789,") == host.npos;
  }

  /// Its `target_session_attrs`; empty if nobody has set that.
  std::string target() const {
    const std::string found = value_of(in_effect(), target_name);
    const bool is_set = found != "any" || stated_->contains(target_name) ||
                        std::getenv("PGTARGETSESSIONATTRS") != nullptr;
    return is_set ? found : "";
  }

  /// A connection string for each host, which accepts a server of any kind.
  std::vector<std::string> each_host() const {
    const settings all = in_effect();
    const std::vector<std::string> hosts = list_of(all, "host");
    const std::vector<std::string> addresses = list_of(all, "hostaddr");
    const std::vector<std::string> ports = list_of(all, "port");
    const std::size_t count = std::max({hosts.size(), addresses.size(), std::size_t{1}});
    settings one = *stated_;
    one[target_name] = "any";
    std::vector<std::string> found;
    for (std::size_t at = 0; at < count; ++at) {
      // A list of another length stays whole: one port serves all, and libpq refuses the rest.
      if (hosts.size() == count) one["host"] = hosts[at];
      if (addresses.size() == count) one["hostaddr"] = addresses[at];
      if (ports.size() == count) one["port"] = ports[at];
      found.push_back(joined(one));
    }
    return found;
  }

 private:
  using settings = std::map<std::string, std::string>;
  static constexpr const char* target_name = "target_session_attrs";

  static std::optional<settings> take(PQconninfoOption* first) {
    const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> owner(first,
                                                                               PQconninfoFree);
    if (!owner) return std::nullopt;
    settings found;
    for (const PQconninfoOption* each = first; each->keyword != nullptr; ++each) {
      if (each->val != nullptr) found[each->keyword] = each->val;
    }
    return found;
  }

  // Only a handle knows what the environment and a service file add. A bad mode keeps it offline.
  settings in_effect() const {
    const std::array<const char*, 3> names{"dbname", "sslmode", nullptr};
    const std::array<const char*, 3> values{text_.c_str(), "offline", nullptr};
    const std::unique_ptr<PGconn, void (*)(PGconn*)> handle(
        PQconnectStartParams(names.data(), values.data(), 1), PQfinish);
    return take(PQconninfo(handle.get())).value_or(settings());
  }

  static std::string value_of(const settings& all, const char* name) {
    const auto found = all.find(name);
    return found != all.end() ? found->second : "";
  }

  static std::vector<std::string> list_of(const settings& all, const char* name) {
    const std::string value = value_of(all, name);
    std::vector<std::string> items;
    for (const auto item : std::views::split(value, ','))
      items.emplace_back(item.begin(), item.end());
    return items;
  }

  static std::string joined(const settings& all) {
    std::string text;
    for (auto [name, value] : all) {
      boost::replace_all(value, "\\", "\\\\");
      boost::replace_all(value, "'", "\\'");
      text.append(name).append("='").append(value).append("' ");
    }
    return text;
  }

  std::string text_;
  std::optional<settings> stated_;
};

}  // namespace holdfast::detail
