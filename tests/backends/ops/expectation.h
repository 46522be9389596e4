// What a case must leave in memory: the reference's results in its outputs, and every other byte as it was.
#pragma once

#include <map>
#include <string>

#include "backends/ops/case.h"
#include "backends/ops/reference.h"

namespace pinna::test {

// The contents of each host buffer of a case, or of its copy on a device.
using Memory = std::map<const Buffer*, std::vector<std::byte>>;

struct Verdict {
  std::vector<double> errors;  // Each op's largest error, as a share of the magnitude of the result's terms.
  std::string failure;         // A description of the first failure, or empty if the case passed.
};

class Expectation {
 public:
  // Runs the reference, which changes the case's host memory.
  explicit Expectation(const Case& test);

  const Memory& before() const { return before_; }
  // `tolerances` has one value for each op of the case.
  Verdict judge(Memory after, Precision precision, const std::vector<double>& tolerances) const;

 private:
  struct OpWrite {
    size_t op = 0;
    Write write;
  };

  std::string find_unlike_bits(const Memory& after) const;
  std::string find_stray_write(const Memory& restored) const;

  const Case& test_;
  Memory before_;
  // The last write that the reference made at each buffer and offset.
  std::map<std::pair<const Buffer*, int64_t>, OpWrite> writes_;
};

// Describes an op for a failure message, with the types, shapes and layouts of its operands.
std::string describe(const Op& op);

}  // namespace pinna::test
