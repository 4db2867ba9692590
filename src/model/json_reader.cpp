#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/documents.hpp"
#include "model/enum_names.hpp"
#include "model/fields.hpp"
#include "model/json_limits.hpp"
#include "os/files.hpp"
#include "os/text.hpp"
#include "sextant/snapshot.hpp"

namespace sextant {
namespace {

using Json = nlohmann::json;

Error bad_input(std::string message) { return {std::move(message), ErrorCode::bad_input}; }

std::string excerpt(std::string text, std::size_t limit) {
  if (text.size() > limit) text = text.substr(0, limit) + "...";
  return text;
}

/// Reads a document into structs, and keeps the first mistake with its path.
class Reader {
 public:
  template <class T>
  static Result<T> read_document(const Json& document) {
    Reader reader;
    T value;
    reader.read(document, value);
    if (reader.mistake_) return bad_input(*reader.mistake_);
    return value;
  }

  template <class T>
  void operator()(const char* key, T& field) {
    if (const Json* member = find(key)) read_at(key, *member, field);
  }

  template <class T>
  void required(const char* key, T& field) {
    if (find(key) == nullptr) fail(fmt::format("\"{}\" is missing", key));
    (*this)(key, field);
  }

 private:
  /// A null member counts as left out. A key that was typed in another letter case is still that key.
  [[nodiscard]] const Json* find(const char* key) const {
    auto member = object_->find(key);
    if (member == object_->end()) {
      for (member = object_->begin(); member != object_->end() && lower(trim(member.key())) != key;) ++member;
    }
    return member == object_->end() || member->is_null() ? nullptr : &*member;
  }

  void fail(const std::string& what) {
    if (!mistake_) mistake_ = fmt::format("${}: {}", path_, what);
  }

  bool expect(bool holds, std::string_view wanted, const Json& found) {
    if (!holds && !mistake_) {
      const std::string shown = found.is_structured()
                                    ? std::string("an ") + found.type_name()
                                    : found.dump(-1, ' ', true, Json::error_handler_t::replace);
      fail(fmt::format("expected {}, found {}", wanted, excerpt(shown, 60)));
    }
    return holds;
  }

  template <class T>
  void read_at(std::string_view step, const Json& json, T& field) {
    const std::size_t length = path_.size();
    if (!step.starts_with('[')) path_ += '.';
    path_ += step;
    if (!mistake_) read(json, field);
    path_.resize(length);
  }

  void read(const Json& json, bool& flag) {
    if (expect(json.is_boolean(), "true or false", json)) flag = json.get<bool>();
  }

  void read(const Json& json, double& number) {
    if (expect(json.is_number(), "a number", json)) number = json.get<double>();
  }

  void read(const Json& json, std::uint64_t& number) {
    // Tools that hold all numbers as doubles write 64e9 and 16.0.
    const double real = json.is_number_float() ? json.get<double>() : -1;
    const bool whole = json.is_number_unsigned() || (real >= 0 && real < 0x1p64 && std::floor(real) == real);
    if (expect(whole, "a whole number of zero or more, or null", json)) number = json.get<std::uint64_t>();
  }

  void read(const Json& json, std::uint32_t& number) {
    std::uint64_t wide = 0;
    read(json, wide);
    if (expect(wide <= UINT32_MAX, "a number below 2^32", json)) number = static_cast<std::uint32_t>(wide);
  }

  void read(const Json& json, std::string& text) {
    if (expect(json.is_string(), "a string", json)) text = json.get<std::string>();
  }

  void read(const Json& json, PciAddress& address) {
    const auto parsed = json.is_string() ? parse_pci_address(json.get<std::string>()) : std::nullopt;
    expect(parsed.has_value(), "a PCI address such as \"0000:3b:00.0\"", json);
    address = parsed.value_or(PciAddress{});
  }

  /// Values of other shapes are passed over like unknown keys.
  void read(const Json& json, Properties& properties) {
    if (!expect(json.is_object(), "an object", json)) return;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      if (value.is_boolean()) {
        properties[key] = value.get<bool>();
      } else if (value.is_number_unsigned()) {
        properties[key] = value.get<std::uint64_t>();
      } else if (value.is_number_integer()) {
        properties[key] = value.get<std::int64_t>();
      } else if (value.is_number()) {
        properties[key] = value.get<double>();
      } else if (value.is_string()) {
        properties[key] = value.get<std::string>();
      } else if (value.is_array() &&
                 std::ranges::all_of(value.get_ref<const Json::array_t&>(), &Json::is_number_unsigned)) {
        properties[key] = value.get<std::vector<std::uint64_t>>();
      }
    }
  }

  void read(const Json& json, std::map<std::string, std::string>& texts) {
    if (!expect(json.is_object(), "an object", json)) return;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      if (!value.is_null()) read_at(key, value, texts[key]);
    }
  }

  template <class T>
  void read(const Json& json, std::optional<T>& value) {
    T held{};
    read(json, held);
    value = std::move(held);
  }

  template <class T>
  void read(const Json& json, std::vector<T>& values) {
    if (!expect(json.is_array(), "an array", json)) return;
    for (std::size_t i = 0; i < json.size() && !mistake_; ++i) {
      read_at(fmt::format("[{}]", i), json[i], values.emplace_back());
    }
  }

  template <class T>
  void read(const Json& json, T& value) {
    if constexpr (std::is_enum_v<T>) {
      const auto names = names_of(value);
      value = static_cast<T>(index_among({names.begin(), names.end()}, json));
    } else if (expect(json.is_object(), "an object", json)) {
      const Json* outer = std::exchange(object_, &json);
      json::fields(*this, value);
      object_ = outer;
    }
  }

  std::ptrdiff_t index_among(const std::vector<std::string>& names, const Json& json) {
    const auto name = std::ranges::find(names, json.is_string() ? lower(trim(json.get<std::string>())) : "");
    return expect(name != names.end(), "one of " + join(names, ", "), json) ? name - names.begin() : 0;
  }

  const Json* object_ = nullptr;
  std::string path_;
  std::optional<std::string> mistake_;
};

Result<Json> parse(std::string_view text) {
  if (Status within = check_json_limits(text); !within) return within.error();
  try {
    return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string what = error.what();
    return bad_input("not valid JSON: " + excerpt(what.substr(what.find("] ") + 2), 240));
  }
}

template <class T>
Result<T> decode(std::string_view line) {
  const auto document = parse(line);
  if (!document) return document.error();
  return Reader::read_document<T>(*document);
}

Status check_header(const Json& document) {
  const Json format = document.is_object() ? document.value("format", Json()) : Json();
  const std::string name = format.is_string() ? lower(trim(format.get<std::string>())) : "";
  if (name == error_format) return bad_input("it holds the error message of a sextant run, not a snapshot");
  if (name != snapshot_format) {
    return bad_input(fmt::format(R"(not a sextant snapshot: it lacks "format": "{}")", snapshot_format));
  }
  const Json version = document.value("version", Json());
  const double number = version.is_number() ? version.get<double>() : 0;
  if (number > snapshot_version) {
    return bad_input(
        fmt::format("snapshot version {} is later than version {}, which sextant {} reads; upgrade it",
                    version.dump(), snapshot_version, library_version));
  }
  if (number < 1) return bad_input("$.version: expected a whole number of 1 or more");
  return {};
}

}  // namespace

Result<Machine> parse_snapshot(std::string_view text) {
  if (text.size() > max_snapshot_bytes) {
    return bad_input(fmt::format("it is larger than the limit of {} MiB", max_snapshot_bytes >> 20U));
  }
  const std::string decoded = decode_text(text);
  if (trim(decoded).empty()) return bad_input("it is empty");
  const auto document = parse(decoded);
  if (!document) return document.error();
  if (Status known = check_header(*document); !known) return known.error();
  return Reader::read_document<Machine>(*document);
}

Result<Machine> load_snapshot(const std::string& path) {
  const auto text = os::read_file(path, max_snapshot_bytes);
  if (!text) return text.error();
  auto machine = parse_snapshot(*text);
  if (!machine) return bad_input(path + ": " + machine.error().message);
  return machine;
}

Result<Request> decode_request(std::string_view line) { return decode<Request>(line); }
Result<Message> decode_message(std::string_view line) { return decode<Message>(line); }

}  // namespace sextant
