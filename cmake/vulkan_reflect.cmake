# Writes the C++ side of the shaders: kernels.h, with a struct for each kernel's declarations as SPIRV-Cross reflects
# them, and kernels.cpp, with the SPIR-V of each variant. Run as a script, with
#   FOLDER       which holds SHADER.spv for each shader, and takes the output
#   SHADERS      KERNEL:SHADER pairs between commas; a kernel is reflected from the shader of its own name
#   SPIRV_CROSS  the program

set(first_own_constant 20)

# Sets `result` to the indices of a JSON array.
function(indices_of result json)
  string(JSON count LENGTH "${json}")
  math(EXPR last "${count} - 1")
  set(indices "")
  foreach(index RANGE ${last})
    list(APPEND indices ${index})
  endforeach()
  set(${result} ${indices} PARENT_SCOPE)
endfunction()

# Sets `result` to the names of the bindings, in the order of their numbers, which must have no gaps.
function(reflect_bindings result json)
  string(JSON buffers GET "${json}" ssbos)
  indices_of(indices "${buffers}")
  set(numbered "")
  foreach(index ${indices})
    string(JSON name GET "${buffers}" ${index} name)
    string(JSON number GET "${buffers}" ${index} binding)
    if(name MATCHES "^(.*)_binding$")
      list(APPEND numbered "${number}:${CMAKE_MATCH_1}")
    endif()
  endforeach()
  list(SORT numbered COMPARE NATURAL)
  set(names "")
  foreach(entry ${numbered})
    list(LENGTH names expected)
    if(NOT entry MATCHES "^${expected}:(.*)")
      message(FATAL_ERROR "${shader}: binding ${entry} should have the number ${expected}")
    endif()
    list(APPEND names ${CMAKE_MATCH_1})
  endforeach()
  set(${result} ${names} PARENT_SCOPE)
endfunction()

# Sets `fields` and `pairs` to the declarations of the kernel's own constants, and to their ids and values.
function(reflect_constants fields pairs json)
  string(JSON constants GET "${json}" specialization_constants)
  indices_of(indices "${constants}")
  set(numbered "")
  foreach(index ${indices})
    string(JSON id GET "${constants}" ${index} id)
    if(id GREATER_EQUAL first_own_constant)
      string(JSON name GET "${constants}" ${index} name)
      string(JSON default GET "${constants}" ${index} default_value)
      string(TOLOWER "${id}:${name}:${default}" entry)
      list(APPEND numbered ${entry})
    endif()
  endforeach()
  list(SORT numbered COMPARE NATURAL)
  list(TRANSFORM numbered REPLACE ":on$" ":1")
  list(TRANSFORM numbered REPLACE ":off$" ":0")
  list(TRANSFORM numbered REPLACE "^(.*):(.*):(.*)$" "    Word \\2 = \\3@\n" OUTPUT_VARIABLE declarations)
  list(TRANSFORM numbered REPLACE "^(.*):(.*):(.*)$" "{\\1, constants.\\2.bits}" OUTPUT_VARIABLE values)
  list(JOIN declarations "" declarations)
  list(JOIN values ", " values)
  set(${fields} "${declarations}" PARENT_SCOPE)
  set(${pairs} "${values}" PARENT_SCOPE)
endfunction()

# Sets `fields` to the push constants after the standard ones, and `checks` to assertions of where each lies.
function(reflect_parameters fields checks json type binding_count)
  string(JSON block GET "${json}" push_constants 0 type)
  string(JSON members GET "${json}" types ${block} members)
  string(JSON view_count GET "${members}" 0 array 0)
  if(NOT view_count EQUAL binding_count)
    message(FATAL_ERROR "${shader} has ${binding_count} bindings but ${view_count} views")
  endif()
  indices_of(indices "${members}")
  list(SUBLIST indices 2 -1 indices)
  set(cpp_uint Word)
  set(cpp_float float)
  set(declarations "")
  set(assertions "")
  foreach(index ${indices})
    foreach(key name type offset)
      string(JSON member_${key} GET "${members}" ${index} ${key})
    endforeach()
    string(APPEND declarations "    ${cpp_${member_type}} ${member_name} = 0@\n")
    string(APPEND assertions "static_assert(standard_parameter_bytes(${binding_count}) + "
      "offsetof(${type}::Parameters, ${member_name}) == ${member_offset})@\n")
  endforeach()
  set(${fields} "${declarations}" PARENT_SCOPE)
  set(${checks} "${assertions}" PARENT_SCOPE)
endfunction()

function(reflect_kernel result shader type)
  execute_process(COMMAND ${SPIRV_CROSS} ${FOLDER}/${shader}.spv --reflect
    OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)
  reflect_bindings(bindings "${json}")
  list(LENGTH bindings binding_count)
  reflect_constants(constants pairs "${json}")
  reflect_parameters(parameters checks "${json}" ${type} ${binding_count})
  list(JOIN bindings ", " tensors)
  list(JOIN bindings ", bindings." tensor_list)
  set(${result} "struct ${type} {
  struct Bindings {\n    Tensor ${tensors}@\n  } bindings@
  struct Constants {\n${constants}  } constants@
  struct Parameters {\n${parameters}  } parameters@
  std::vector<Tensor> tensors() const { return {bindings.${tensor_list}}@ }
  std::vector<Constant> own_constants() const { return {${pairs}}@ }
}@\n${checks}\n" PARENT_SCOPE)
endfunction()

# layer_norm gives LayerNormKernel.
function(type_of result kernel)
  string(REPLACE "_" ";" words "${kernel}_kernel")
  set(type "")
  foreach(word ${words})
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND type ${initial}${rest})
  endforeach()
  set(${result} ${type} PARENT_SCOPE)
endfunction()

# Leaves an unchanged file alone, so that editing a shader's body compiles no C++ but kernels.cpp. CMake would split
# text at semicolons, so they are written as @ until here.
function(write_cpp name opening body)
  string(REPLACE "@" ";" body "${body}")
  file(CONFIGURE OUTPUT ${FOLDER}/${name} @ONLY CONTENT
    "// Generated from shaders/.\n${opening}\n\n// NOLINTBEGIN\nnamespace pinna::vulkan {\n\n${body}\n}\n// NOLINTEND\n")
endfunction()

string(REPLACE "," ";" SHADERS "${SHADERS}")
foreach(pair ${SHADERS})
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 kernel)
  list(GET pair 1 shader)
  type_of(type ${kernel})
  if(shader STREQUAL kernel)
    reflect_kernel(declarations ${shader} ${type})
    string(APPEND header "${declarations}")
  endif()
  file(READ ${FOLDER}/${shader}.spv hex HEX)
  string(APPEND all_code ${hex})
  string(REGEX REPLACE "(..)(..)(..)(..)" "0x\\4\\3\\2\\1," words ${hex})
  string(APPEND header "extern const Shader<${type}> ${shader}_shader@\n\n")
  string(APPEND source "static const uint32_t ${shader}_code[] = {${words}}@\n"
    "const Shader<${type}> ${shader}_shader{{\"${shader}\", ${shader}_code}}@\n")
endforeach()

string(SHA1 digest ${all_code})
string(APPEND header "// Changes when any shader does.\nextern const char* const shaders_digest@\n")
string(APPEND source "const char* const shaders_digest = \"${digest}\"@\n")
write_cpp(kernels.h "#pragma once\n#include \"backends/vulkan/shader.h\"" "${header}")
write_cpp(kernels.cpp "#include \"vulkan_generated/kernels.h\"" "${source}")
