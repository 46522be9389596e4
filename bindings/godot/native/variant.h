// The little of Godot's C interface that the add-on needs: Variant, and the strings that name things.
#pragma once

#include <gdextension_interface.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <span>
#include <string>

namespace pinna::godot {

// Looks up the functions that this file's types call. The extension's entry point calls it first.
void load_interface(GDExtensionInterfaceGetProcAddress find);

// Owns one of Godot's String or StringName values, each of which is the size of a pointer.
class Text {
 public:
  static Text string(const char* text) { return {GDEXTENSION_VARIANT_TYPE_STRING, text}; }
  static Text name(const char* text) { return {GDEXTENSION_VARIANT_TYPE_STRING_NAME, text}; }
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text();

  void* get() { return static_cast<void*>(&value_); }

 private:
  Text(GDExtensionVariantType type, const char* text);

  GDExtensionVariantType type_;
  void* value_ = nullptr;
};

class Variant {
 public:
  Variant();
  Variant(bool value);
  Variant(int64_t value);
  Variant(double value);
  Variant(const char* text);
  template <std::integral Integer>
  Variant(Integer value) : Variant(static_cast<int64_t>(value)) {}
  Variant(const Variant& other);
  Variant& operator=(const Variant&) = delete;
  ~Variant();

  static Variant copy_of(GDExtensionConstVariantPtr other);
  static Variant array();
  static Variant dictionary(std::initializer_list<std::pair<const char*, Variant>> entries);

  // Replaces the value of one of Godot's own Variants with this one's.
  void assign_to(GDExtensionVariantPtr other) const;

  // Returns a Dictionary's entry or an object's property, or null if there is none.
  Variant operator[](const char* key) const;
  void set(const char* key, const Variant& value);
  // Calls a method of the value or object, and returns null if that fails.
  Variant call(const char* method, std::initializer_list<Variant> arguments = {}) const;

  // These convert the value as GDScript does.
  int64_t integer() const;
  double real() const;
  std::string text() const;

  // Each of these is empty unless the value is a packed array of that type. A Vector2 is two floats.
  std::span<const uint8_t> bytes() const;
  std::span<const float> floats() const;
  std::span<const float> vector2s() const;

 private:
  struct Uninitialised {};
  explicit Variant(Uninitialised /*unused*/) {}
  static Variant empty_of(GDExtensionVariantType type);
  void* get() const { return storage_.data(); }
  // Returns the length of a packed array of this type and its address, or 0 and null for any other value.
  std::pair<size_t, void*> packed(GDExtensionVariantType type) const;

  // This is the size of a Variant in a Godot of single precision. Godot's functions take even constant ones as mutable.
  alignas(8) mutable std::array<std::byte, 24> storage_{};
};

}  // namespace pinna::godot
