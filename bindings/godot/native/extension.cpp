// The extension's entry point, which registers the class PinnaCore. It uses nothing newer than Godot 4.4's interface.
#include <new>
#include <vector>

#include "core.h"

namespace pinna::godot {
namespace {

constexpr const char* class_name = "PinnaCore";
constexpr const char* parent_name = "RefCounted";
constexpr uint32_t nil_is_any_variant = 1 << 17;  // This is Godot's PROPERTY_USAGE_NIL_IS_VARIANT.

GDExtensionInterfaceGetProcAddress find_function = nullptr;

template <class Function>
Function godot_function(const char* name) {
  return reinterpret_cast<Function>(find_function(name));
}

struct Core {
  pinna_engine* engine = nullptr;
};

// Neither RefCounted nor this class does anything at NOTIFICATION_POSTINITIALIZE, so that is never sent.
GDExtensionObjectPtr create_core(void* /*user*/, GDExtensionBool /*notify*/) {
  void* object = godot_function<GDExtensionInterfaceClassdbConstructObject2>("classdb_construct_object2")(
      Text::name(parent_name).get());
  godot_function<GDExtensionInterfaceObjectSetInstance>("object_set_instance")(object, Text::name(class_name).get(),
                                                                               new Core);
  return object;
}

void free_core(void* /*user*/, GDExtensionClassInstancePtr instance) {
  const Core* core = static_cast<Core*>(instance);
  pinna_engine_destroy(core->engine);
  delete core;
}

void call_method(void* user, GDExtensionClassInstancePtr instance, const GDExtensionConstVariantPtr* given,
                 GDExtensionInt count, GDExtensionVariantPtr result, GDExtensionCallError* error) noexcept {
  const Method& method = *static_cast<const Method*>(user);
  if (count != method.argument_count) {
    *error = {count < method.argument_count ? GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS
                                            : GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS,
              0, method.argument_count};
    return;
  }
  try {
    std::vector<Variant> arguments;
    arguments.reserve(count);
    for (const GDExtensionConstVariantPtr argument : std::span(given, count))
      arguments.push_back(Variant::copy_of(argument));
    method.run(static_cast<Core*>(instance)->engine, arguments).assign_to(result);
  } catch (const std::bad_alloc&) {
    error->error = GDEXTENSION_CALL_ERROR_INVALID_METHOD;
  }
}

// Godot passes the arguments of a method with a variable number of them as Variants, so one function serves all.
void register_method(GDExtensionClassLibraryPtr library, const Method& method) {
  Text name = Text::name(method.name);
  Text no_name = Text::name("");
  Text no_hint = Text::string("");
  GDExtensionPropertyInfo any_value{
      GDEXTENSION_VARIANT_TYPE_NIL, no_name.get(), no_name.get(), 0, no_hint.get(), nil_is_any_variant};
  const GDExtensionClassMethodInfo info{.name = name.get(),
                                        .method_userdata = const_cast<Method*>(&method),
                                        .call_func = call_method,
                                        .method_flags = GDEXTENSION_METHOD_FLAG_NORMAL | GDEXTENSION_METHOD_FLAG_VARARG,
                                        .has_return_value = 1,
                                        .return_value_info = &any_value};
  godot_function<GDExtensionInterfaceClassdbRegisterExtensionClassMethod>("classdb_register_extension_class_method")(
      library, Text::name(class_name).get(), &info);
}

void initialise(void* library, GDExtensionInitializationLevel level) {
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  const GDExtensionClassCreationInfo4 info{
      .is_exposed = 1, .create_instance_func = create_core, .free_instance_func = free_core};
  godot_function<GDExtensionInterfaceClassdbRegisterExtensionClass4>("classdb_register_extension_class4")(
      library, Text::name(class_name).get(), Text::name(parent_name).get(), &info);
  for (const Method& method : core_methods()) register_method(library, method);
}

void deinitialise(void* library, GDExtensionInitializationLevel level) {
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  godot_function<GDExtensionInterfaceClassdbUnregisterExtensionClass>("classdb_unregister_extension_class")(
      library, Text::name(class_name).get());
}

}  // namespace
}  // namespace pinna::godot

extern "C" PINNA_API GDExtensionBool pinna_godot_init(GDExtensionInterfaceGetProcAddress find,
                                                      GDExtensionClassLibraryPtr library,
                                                      GDExtensionInitialization* initialisation) {
  using namespace pinna::godot;
  find_function = find;
  load_interface(find);
  *initialisation = {GDEXTENSION_INITIALIZATION_SCENE, library, initialise, deinitialise};
  return 1;
}
