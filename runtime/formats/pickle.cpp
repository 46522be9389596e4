// A pickle is a program for a stack machine. The opcodes have the names that Python's pickletools module gives them.
#include "formats/pickle.h"

#include <map>
#include <utility>

#include "core/text.h"
#include "formats/refusal.h"

namespace pinna {
namespace {

enum class Opcode : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

constexpr std::string_view ordered_dict = "collections.OrderedDict";

// Protocol 2 has no opcodes for sets, and writes a set as a call of Python 2's name for the type.
bool is_plain_container(std::string_view name) {
  return name == ordered_dict || name == "__builtin__.set" || name == "__builtin__.frozenset";
}

class PickleMachine {
 public:
  PickleMachine(FileCursor& cursor, Pickle::GlobalFilter is_allowed, std::deque<PickleValue>& values)
      : cursor_(cursor), start_(cursor.position()), is_allowed_(is_allowed), values_(values) {}

  // Returns the pickled object. An opcode adds at most one value, so the limit on opcodes also bounds memory.
  const PickleValue* run() {
    for (int64_t count = 0; count < max_pickle_opcodes; ++count) {
      const auto opcode = cursor_.take<Opcode>();
      if (opcode == Opcode::stop) return pop();
      step(opcode);
    }
    fail(ErrorCode::limit, cursor_.file().name(), ": has a pickle of over ", max_pickle_opcodes, " opcodes");
  }

 private:
  using Kind = PickleValue::Kind;
  using Items = std::vector<const PickleValue*>;

  static constexpr size_t max_global_bytes = 256;

  void step(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto: return cursor_.skip(sizeof(uint8_t));
      case Opcode::frame: return cursor_.skip(sizeof(uint64_t));
      case Opcode::mark: return marks_.push_back(stack_.size());
      case Opcode::pop: pop(); return;
      case Opcode::pop_mark: pop_to_mark(); return;

      case Opcode::none: return push({});
      case Opcode::newfalse: return push({Kind::integer, 0});
      case Opcode::newtrue: return push({Kind::integer, 1});
      case Opcode::binint: return push({Kind::integer, cursor_.take<int32_t>()});
      case Opcode::binint1: return push({Kind::integer, cursor_.take<uint8_t>()});
      case Opcode::binint2: return push({Kind::integer, cursor_.take<uint16_t>()});
      case Opcode::long1: return push_long(take_bytes(cursor_.take<uint8_t>()));
      case Opcode::binfloat: return push_other(sizeof(double));
      case Opcode::short_binbytes: return push_other(cursor_.take<uint8_t>());
      case Opcode::binbytes: return push_other(cursor_.take<uint32_t>());
      case Opcode::short_binstring:
      case Opcode::short_binunicode: return push_string(cursor_.take<uint8_t>());
      case Opcode::binstring:
      case Opcode::binunicode: return push_string(cursor_.take<uint32_t>());

      case Opcode::empty_tuple:
      case Opcode::empty_list:
      case Opcode::empty_set: return push_sequence({});
      case Opcode::tuple1: return push_sequence(pop_items(1));
      case Opcode::tuple2: return push_sequence(pop_items(2));
      case Opcode::tuple3: return push_sequence(pop_items(3));
      case Opcode::tuple:
      case Opcode::frozenset: return push_sequence(pop_to_mark());
      case Opcode::append: return extend(Kind::sequence, pop_items(1));
      case Opcode::appends:
      case Opcode::additems: return extend(Kind::sequence, pop_to_mark());
      case Opcode::empty_dict: return push({Kind::dict});
      case Opcode::setitem: return extend(Kind::dict, pop_items(2));
      case Opcode::setitems: return extend(Kind::dict, pop_to_mark());

      case Opcode::binput: return memoise(cursor_.take<uint8_t>());
      case Opcode::long_binput: return memoise(cursor_.take<uint32_t>());
      case Opcode::memoize: return memoise(memo_.size());
      case Opcode::binget: return push_memoised(cursor_.take<uint8_t>());
      case Opcode::long_binget: return push_memoised(cursor_.take<uint32_t>());

      case Opcode::global: return push_global_from_lines();
      case Opcode::stack_global: return push_global_from_stack();
      case Opcode::reduce: return push_call(pop_items(2));
      case Opcode::binpersid: return push({.kind = Kind::persistent_id, .items = pop_items(1)});
      case Opcode::build: return discard_attributes();
      default:
        refuse(cursor_.file(), "is damaged, or holds more than tensors and plain containers: it has the pickle opcode ",
               static_cast<int>(opcode), " at byte ", cursor_.position() - 1);
    }
  }

  void require(bool holds) const {
    if (!holds) refuse(cursor_.file(), "is damaged: its pickle makes no sense at byte ", cursor_.position());
  }

  std::string_view take_bytes(int64_t length) {
    if (length <= cursor_.remaining() && cursor_.position() - start_ + length > max_pickle_bytes) {
      fail(ErrorCode::limit, cursor_.file().name(), ": has a pickle of over ", max_pickle_bytes, " bytes");
    }
    return cursor_.take_bytes(length);
  }

  std::string take_line() {
    std::string line;
    for (char letter = take_bytes(1)[0]; letter != '\n'; letter = take_bytes(1)[0]) line += letter;
    return line;
  }

  // How many values lie above the latest mark. Those below it are out of reach until the mark is popped.
  size_t reachable() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  PickleValue* top() const {
    require(reachable() > 0);
    return stack_.back();
  }

  Items pop_items(size_t count) {
    require(count <= reachable());
    Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  const PickleValue* pop() { return pop_items(1).front(); }

  Items pop_to_mark() {
    require(!marks_.empty());
    Items items = pop_items(reachable());
    marks_.pop_back();
    return items;
  }

  void push(PickleValue value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_string(int64_t length) { push({.kind = Kind::string, .text = std::string(take_bytes(length))}); }
  void push_sequence(Items items) { push({.kind = Kind::sequence, .items = std::move(items)}); }

  void push_other(int64_t length) {
    cursor_.skip(length);
    push({Kind::other});
  }

  // `bytes` are a little-endian integer in two's complement.
  void push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(int64_t)) return push({Kind::other});
    const bool negative = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0;
    int64_t value = negative ? -1 : 0;
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    push({Kind::integer, value});
  }

  void extend(Kind kind, const Items& items) {
    PickleValue& container = *top();
    require(container.kind == kind && (kind != Kind::dict || items.size() % 2 == 0));
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void memoise(size_t key) { memo_[key] = top(); }

  void push_memoised(size_t key) {
    const auto found = memo_.find(key);
    require(found != memo_.end());
    stack_.push_back(found->second);
  }

  void push_global(std::string_view module, std::string_view member) {
    require(module.size() + member.size() <= max_global_bytes);
    const std::string name = concat(module, ".", member);
    if (!is_plain_container(name) && !is_allowed_(name)) {
      refuse(cursor_.file(), "holds the Python object ", valid_utf8(name), ", and only tensors and plain containers ",
             "are read; save the weights alone, with torch.save(model.state_dict(), path)");
    }
    push({.kind = Kind::global, .text = name});
  }

  void push_global_from_lines() {
    const std::string module = take_line();
    push_global(module, take_line());
  }

  void push_global_from_stack() {
    const Items parts = pop_items(2);
    require(parts[0]->kind == Kind::string && parts[1]->kind == Kind::string);
    push_global(parts[0]->text, parts[1]->text);
  }

  // Python 3 pickles an OrderedDict as a call without arguments, and then sets its items as it does a dict's.
  void push_call(Items function_and_arguments) {
    const PickleValue& function = *function_and_arguments[0];
    const PickleValue& arguments = *function_and_arguments[1];
    require(function.kind == Kind::global && arguments.kind == Kind::sequence);
    if (function.text == ordered_dict && arguments.items.empty()) return push({Kind::dict});
    push({.kind = Kind::call, .items = std::move(function_and_arguments)});
  }

  // BUILD sets an object's attributes. A state dict has one, `_metadata`, which holds only its modules' versions.
  void discard_attributes() {
    pop();
    require(top()->kind == Kind::dict);
  }

  FileCursor& cursor_;
  const int64_t start_;
  const Pickle::GlobalFilter is_allowed_;
  std::deque<PickleValue>& values_;
  std::vector<PickleValue*> stack_;
  std::vector<size_t> marks_;  // the stack's height at each MARK that is still open
  std::map<size_t, PickleValue*> memo_;
};

}  // namespace

Pickle::Pickle(FileCursor& cursor, GlobalFilter is_allowed) : root_(PickleMachine(cursor, is_allowed, values_).run()) {}

}  // namespace pinna
