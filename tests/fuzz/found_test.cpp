#include <gtest/gtest.h>

#include <filesystem>

#include "os/files.hpp"
#include "readers.hpp"

namespace {

/// Each file's name starts with that of its reader.
TEST(Fuzzed, WhatOnceBrokeAReaderDoesNoMore) {
  std::size_t files = 0;
  for (const auto& file : std::filesystem::directory_iterator(SEXTANT_FUZZED_DIR)) {
    const std::string name = file.path().filename();
    const auto bytes = sextant::os::read_file(file.path(), std::size_t{1} << 20U);
    EXPECT_NO_THROW(sextant::fuzz::exercise(name.substr(0, name.find('-')), *bytes)) << name;
    ++files;
  }
  EXPECT_GT(files, 0U);
}

}  // namespace
