#include "embedding/allocation/shortage.h"

#include <atomic>
#include <cstdlib>
#include <new>

namespace pinna::test {
namespace {

std::atomic<int64_t> next_allocation = 0;
std::atomic<int64_t> first_failure = 0;
std::atomic<int64_t> end_of_failures = 0;
thread_local int64_t thread_allocations = 0;

void* allocate(size_t bytes) {
  ++thread_allocations;
  const int64_t number = next_allocation++;
  return number < end_of_failures && number >= first_failure ? nullptr : std::malloc(bytes);
}

}  // namespace

Shortage::Shortage(int64_t first, int64_t length) : start_(next_allocation) {
  first_failure = start_ + first;
  end_of_failures = start_ + first + length;
}

Shortage::~Shortage() { end_of_failures = 0; }

int64_t Shortage::allocations() const { return next_allocation - start_; }

int64_t allocations_of_this_thread() { return thread_allocations; }

}  // namespace pinna::test

void* operator new(size_t bytes) {
  if (void* memory = pinna::test::allocate(bytes)) return memory;
  throw std::bad_alloc();
}

void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return pinna::test::allocate(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
