#include "variant.h"

#include <vector>

namespace pinna::godot {
namespace {

// Godot gives an extension these once, for the whole process.
struct Interface {
  GDExtensionInterfaceVariantNewNil new_nil;
  GDExtensionInterfaceVariantNewCopy new_copy;
  GDExtensionInterfaceVariantConstruct construct;
  GDExtensionInterfaceVariantDestroy destroy;
  GDExtensionInterfaceVariantCall call;
  GDExtensionInterfaceVariantGet get;
  GDExtensionInterfaceVariantSet set;
  GDExtensionInterfaceVariantGetType type_of;
  GDExtensionInterfaceGetVariantFromTypeConstructor wrapper;
  GDExtensionInterfaceGetVariantToTypeConstructor unwrapper;
  GDExtensionInterfaceGetVariantGetInternalPtrFunc content_getter;
  GDExtensionInterfaceVariantGetPtrDestructor destructor;
  GDExtensionInterfaceStringNewWithUtf8Chars new_string;
  GDExtensionInterfaceStringNameNewWithUtf8Chars new_name;
  GDExtensionInterfaceStringToUtf8Chars to_utf8;
  GDExtensionInterfacePackedByteArrayOperatorIndexConst byte_at;
  GDExtensionInterfacePackedFloat32ArrayOperatorIndexConst float_at;
  GDExtensionInterfacePackedVector2ArrayOperatorIndexConst vector2_at;
} api;

}  // namespace

void load_interface(GDExtensionInterfaceGetProcAddress find) {
  const auto load = [find]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(find(name));
  };
  load(api.new_nil, "variant_new_nil");
  load(api.new_copy, "variant_new_copy");
  load(api.construct, "variant_construct");
  load(api.destroy, "variant_destroy");
  load(api.call, "variant_call");
  load(api.get, "variant_get");
  load(api.set, "variant_set");
  load(api.type_of, "variant_get_type");
  load(api.wrapper, "get_variant_from_type_constructor");
  load(api.unwrapper, "get_variant_to_type_constructor");
  load(api.content_getter, "variant_get_ptr_internal_getter");
  load(api.destructor, "variant_get_ptr_destructor");
  load(api.new_string, "string_new_with_utf8_chars");
  load(api.new_name, "string_name_new_with_utf8_chars");
  load(api.to_utf8, "string_to_utf8_chars");
  load(api.byte_at, "packed_byte_array_operator_index_const");
  load(api.float_at, "packed_float32_array_operator_index_const");
  load(api.vector2_at, "packed_vector2_array_operator_index_const");
}

Text::Text(GDExtensionVariantType type, const char* text) : type_(type) {
  (type == GDEXTENSION_VARIANT_TYPE_STRING ? api.new_string : api.new_name)(get(), text);
}

Text::~Text() { api.destructor(type_)(get()); }

Variant::Variant() { api.new_nil(get()); }
Variant::Variant(bool value) { api.wrapper(GDEXTENSION_VARIANT_TYPE_BOOL)(get(), &value); }
Variant::Variant(int64_t value) { api.wrapper(GDEXTENSION_VARIANT_TYPE_INT)(get(), &value); }
Variant::Variant(double value) { api.wrapper(GDEXTENSION_VARIANT_TYPE_FLOAT)(get(), &value); }
Variant::Variant(const char* text) { api.wrapper(GDEXTENSION_VARIANT_TYPE_STRING)(get(), Text::string(text).get()); }
Variant::Variant(const Variant& other) { api.new_copy(get(), other.get()); }
Variant::~Variant() { api.destroy(get()); }

Variant Variant::copy_of(GDExtensionConstVariantPtr other) {
  Variant copy(Uninitialised{});
  api.new_copy(copy.get(), other);
  return copy;
}

Variant Variant::empty_of(GDExtensionVariantType type) {
  Variant value(Uninitialised{});
  GDExtensionCallError error{};
  api.construct(type, value.get(), nullptr, 0, &error);
  return value;
}

Variant Variant::array() { return empty_of(GDEXTENSION_VARIANT_TYPE_ARRAY); }

Variant Variant::dictionary(std::initializer_list<std::pair<const char*, Variant>> entries) {
  Variant dictionary = empty_of(GDEXTENSION_VARIANT_TYPE_DICTIONARY);
  for (const auto& [key, value] : entries) dictionary.set(key, value);
  return dictionary;
}

void Variant::assign_to(GDExtensionVariantPtr other) const {
  api.destroy(other);
  api.new_copy(other, get());
}

Variant Variant::operator[](const char* key) const {
  Variant value(Uninitialised{});
  GDExtensionBool found = 0;
  api.get(get(), Variant(key).get(), value.get(), &found);
  return value;
}

void Variant::set(const char* key, const Variant& value) {
  GDExtensionBool stored = 0;
  api.set(get(), Variant(key).get(), value.get(), &stored);
}

Variant Variant::call(const char* method, std::initializer_list<Variant> arguments) const {
  std::vector<GDExtensionConstVariantPtr> addresses;
  for (const Variant& argument : arguments) addresses.push_back(argument.get());
  Variant result(Uninitialised{});
  GDExtensionCallError error{};
  api.call(get(), Text::name(method).get(), addresses.data(), std::ssize(addresses), result.get(), &error);
  return result;
}

int64_t Variant::integer() const {
  int64_t value = 0;
  api.unwrapper(GDEXTENSION_VARIANT_TYPE_INT)(&value, get());
  return value;
}

double Variant::real() const {
  double value = 0;
  api.unwrapper(GDEXTENSION_VARIANT_TYPE_FLOAT)(&value, get());
  return value;
}

std::string Variant::text() const {
  if (api.type_of(get()) != GDEXTENSION_VARIANT_TYPE_STRING) return {};
  const void* string = api.content_getter(GDEXTENSION_VARIANT_TYPE_STRING)(get());
  std::string utf8(api.to_utf8(string, nullptr, 0), '\0');
  api.to_utf8(string, utf8.data(), std::ssize(utf8));
  return utf8;
}

std::pair<size_t, void*> Variant::packed(GDExtensionVariantType type) const {
  if (api.type_of(get()) != type) return {};
  return {call("size").integer(), api.content_getter(type)(get())};
}

std::span<const uint8_t> Variant::bytes() const {
  const auto [size, array] = packed(GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY);
  return {size > 0 ? api.byte_at(array, 0) : nullptr, size};
}

std::span<const float> Variant::floats() const {
  const auto [size, array] = packed(GDEXTENSION_VARIANT_TYPE_PACKED_FLOAT32_ARRAY);
  return {size > 0 ? api.float_at(array, 0) : nullptr, size};
}

std::span<const float> Variant::vector2s() const {
  const auto [size, array] = packed(GDEXTENSION_VARIANT_TYPE_PACKED_VECTOR2_ARRAY);
  return {size > 0 ? static_cast<const float*>(api.vector2_at(array, 0)) : nullptr, 2 * size};
}

}  // namespace pinna::godot
