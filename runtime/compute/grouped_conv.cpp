#include "compute/grouped_conv.h"

#include "compute/checks.h"
#include "compute/operands.h"
#include "core/error.h"

namespace pinna {
namespace {

void check_groups(const Conv& op, int64_t groups) {
  if (groups == 0 || op.x.cols % groups != 0 || op.out.cols % groups != 0) {
    fail(ErrorCode::invalid_argument, "Conv: x is ", describe(op.x), " and out is ", describe(op.out),
         ", which do not divide into ", groups, " groups");
  }
  for (const Tensor* term : {&op.bias, &op.residual}) {
    if (*term && term->cols != op.out.cols) {
      fail(ErrorCode::invalid_argument, "Conv: ", term == &op.bias ? "bias" : "residual", " is ", describe(*term),
           ", but out is ", describe(op.out));
    }
  }
  // One group's output could overwrite what a later group reads, which no single Conv's check would see.
  if (overlap(op.x, op.out) || overlap(op.bias, op.out) ||
      (overlap(op.residual, op.out) && !same_view(op.residual, op.out))) {
    fail(ErrorCode::invalid_argument, "Conv: out (", describe(op.out), ") overlaps an input");
  }
}

}  // namespace

void add_grouped_conv(Program& program, const Conv& op, std::span<const std::shared_ptr<Weights>> groups) {
  const int64_t count = std::ssize(groups);
  check_groups(op, count);
  std::vector<Conv> parts(count, op);
  for (int64_t group = 0; group < count; ++group) {
    Conv& part = parts[group];
    part.weights = groups[group];
    for (Tensor* tensor : {&part.x, &part.bias, &part.residual, &part.out}) {
      if (*tensor) *tensor = tensor->column_range(group * (tensor->cols / count), tensor->cols / count);
    }
    check(part, program.scratch_bytes());
  }
  for (Conv& part : parts) program.add(std::move(part));
}

}  // namespace pinna
