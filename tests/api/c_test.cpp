#include <gtest/gtest.h>
#include <sextant/sextant.h>

#include <memory>
#include <string>
#include <thread>

namespace {

using MachineHandle = std::unique_ptr<sextant_machine, decltype(&sextant_free_machine)>;

MachineHandle loaded(const char* name) {
  sextant_machine* machine = nullptr;
  EXPECT_EQ(sextant_load(name, &machine), SEXTANT_OK) << sextant_last_error();
  return {machine, sextant_free_machine};
}

// Programs are compiled against these.
static_assert(offsetof(sextant_device, cpus) == 40 && offsetof(sextant_device, memory_bytes) == 48 &&
              offsetof(sextant_device, cores) == 56);
static_assert(offsetof(sextant_choice, reason) == 40 && offsetof(sextant_choice, rate) == 48);

TEST(CInterface, DevicesHaveNullForTheUnknown) {
  const auto machine = loaded("h100");
  EXPECT_EQ(sextant_device_at(machine.get(), 0)->pci_address, nullptr);
  const sextant_device* gpu = sextant_device_at(machine.get(), 1);
  EXPECT_STREQ(gpu->kind, "gpu");
  EXPECT_STREQ(gpu->pci_address, "0000:00:06.0");
  EXPECT_EQ(gpu->cores, 132U);
  EXPECT_EQ(sextant_device_at(machine.get(), 3), nullptr);
}

TEST(CInterface, AnAnswerOutlivesItsMachineAndHasTheMasks) {
  sextant_answer* answer = nullptr;
  ASSERT_EQ(sextant_pick(loaded("max-server").get(), R"({"devices": ["gpu2", "gpu3"], "count": 2})", &answer),
            SEXTANT_OK);
  EXPECT_STREQ(sextant_choice_at(answer, 1)->device, "gpu3");
  EXPECT_EQ(sextant_choice_at(answer, 2), nullptr);
  const char* value = nullptr;
  EXPECT_STREQ(sextant_variable_at(answer, 0, &value), "ZE_AFFINITY_MASK");
  EXPECT_STREQ(value, "2,3");
  sextant_free_answer(answer);
}

TEST(CInterface, AFailureClearsTheResultAndTellsOnlyItsOwnThread) {
  const auto machine = loaded("h100");
  sextant_machine* result = machine.get();
  EXPECT_EQ(sextant_discover(R"({"timeuot": 1})", &result), SEXTANT_BAD_INPUT);
  EXPECT_EQ(result, nullptr);
  std::thread([] {
    EXPECT_STREQ(sextant_last_error(), "");
    EXPECT_EQ(sextant_load("h100", nullptr), SEXTANT_BAD_INPUT);
  }).join();
  EXPECT_STREQ(sextant_last_error(), "there is no option timeuot");
}

TEST(CInterface, NullIsAnErrorAndNoCrash) {
  sextant_machine* machine = nullptr;
  sextant_answer* answer = nullptr;
  for (const sextant_status status : {sextant_load(nullptr, &machine), sextant_parse(nullptr, 1, &machine),
                                      sextant_save(nullptr, "x"), sextant_snapshot(nullptr, &answer),
                                      sextant_paths(nullptr, &answer), sextant_pick(nullptr, "[", &answer)})
    EXPECT_EQ(status, SEXTANT_BAD_INPUT);
  EXPECT_EQ(sextant_json(nullptr), nullptr);
  EXPECT_EQ(sextant_device_at(nullptr, 0), nullptr);
  EXPECT_EQ(sextant_variable_at(nullptr, 0, nullptr), nullptr);
}

}  // namespace
