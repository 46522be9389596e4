// Python's pickle format, read as data. Where Python would import a name or call it, this reader only records that the
// pickle asked for it, so nothing in a file is ever executed.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "formats/file_cursor.h"

namespace pinna {

inline constexpr int64_t max_pickle_bytes = 16 << 20;
inline constexpr int64_t max_pickle_opcodes = 1 << 20;

// One Python object. Objects may be shared and may contain themselves, so whoever walks them must bound the walk.
struct PickleValue {
  enum class Kind {
    none,
    integer,        // an int or a bool, whose value is in `integer`
    string,         // a str, whose UTF-8 is in `text`
    sequence,       // a tuple, a list or a set of `items`
    dict,           // a dict or an OrderedDict, whose `items` are keys and values in turn
    global,         // an imported name, such as "torch.FloatStorage", which is in `text`
    call,           // an unexecuted call, whose two `items` are the global and the sequence of its arguments
    persistent_id,  // a reference to data outside the pickle, which its one item describes
    other,          // a float, a bytes object or an int beyond 64 bits, whose value is not kept
  };

  Kind kind = Kind::none;
  int64_t integer = 0;
  std::string text;
  std::vector<const PickleValue*> items;
};

// Owns the objects of one pickle. They lie side by side, so that freeing a deeply nested pickle does not recurse.
class Pickle {
 public:
  using GlobalFilter = bool (*)(std::string_view name);

  // Reads one pickle of protocol 2 to 5, and leaves the cursor after it. A global that is not a plain container and
  // that `is_allowed` rejects is refused by name.
  Pickle(FileCursor& cursor, GlobalFilter is_allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const PickleValue& root() const { return *root_; }
  const std::deque<PickleValue>& all_values() const { return values_; }

 private:
  std::deque<PickleValue> values_;
  const PickleValue* root_;
};

}  // namespace pinna
