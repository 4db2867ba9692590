#pragma once

#include <string>
#include <utility>
#include <variant>

namespace sextant {

enum class ErrorCode {
  failed,       ///< A driver or the system could not do what was asked.
  bad_input,    ///< An option or a file is wrong or unreadable.
  no_match,     ///< A selector names no device, or more than one.
  unsupported,  ///< The device or runtime lacks what was asked for.
  check_failed  ///< Work was done, and its outcome cannot be right.
};

struct Error {
  std::string message;  ///< Names the cause. May hold text from a driver or a file.
  ErrorCode code = ErrorCode::failed;
};

/// A value, or the reason that there is none. Reading the absent side throws std::bad_variant_access.
template <class T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  [[nodiscard]] bool has_value() const noexcept { return state_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

/// The result of an operation that yields nothing. `{}` is success.
using Status = Result<std::monostate>;

}  // namespace sextant
