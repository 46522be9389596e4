# Compiles CUDA kernels to fatbins that the library embeds. CMake's own CUDA language is not enabled, as it would link
# the CUDA runtime and tie the host compiler to nvcc's.

# Sets `result` to the compute capabilities, such as 86, of this machine's GPUs that nvcc knows.
function(pinna_local_cuda_archs result)
  set(archs "")
  if(NOT CMAKE_CROSSCOMPILING)
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
      OUTPUT_VARIABLE capabilities ERROR_QUIET TIMEOUT 20)
    execute_process(COMMAND ${PINNA_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
    foreach(capability IN LISTS capabilities)
      string(REPLACE "." "" arch ${capability})
      if(arch GREATER_EQUAL 75 AND known MATCHES "sm_${arch}\n")
        list(APPEND archs ${arch})
      endif()
    endforeach()
  endif()
  set(${result} ${archs} PARENT_SCOPE)
endfunction()

# Sets <set>_flags to nvcc's targets for each kernel set, and for the kernels that all sets share. A set is compiled
# with only the instructions of its oldest GPU, even for an H100, so that an H100 can test all three sets. PTX is
# always added, for the GPUs that are not in `archs`.
function(pinna_cuda_targets archs)
  set(turing -gencode=arch=compute_75,code=compute_75)
  set(mma -gencode=arch=compute_80,code=compute_80)
  set(hopper "")
  set(shared "")
  foreach(arch IN LISTS archs)
    list(APPEND shared -gencode=arch=compute_${arch},code=sm_${arch})
    if(arch EQUAL 75 OR arch EQUAL 90)
      list(APPEND turing -gencode=arch=compute_75,code=sm_${arch})
    endif()
    if(arch GREATER 90)
      list(APPEND mma -gencode=arch=compute_${arch},code=sm_${arch})
    elseif(arch GREATER_EQUAL 80)
      list(APPEND mma -gencode=arch=compute_80,code=sm_${arch})
    endif()
  endforeach()
  if(90 IN_LIST archs)
    set(hopper -gencode=arch=compute_90a,code=sm_90a)
  elseif(NOT archs)
    set(hopper -gencode=arch=compute_90a,code=compute_90a)
  endif()
  list(APPEND archs 75)
  list(GET archs 0 oldest)
  list(APPEND shared -gencode=arch=compute_${oldest},code=compute_${oldest})
  foreach(set shared turing mma hopper)
    set(${set}_flags ${${set}} PARENT_SCOPE)
  endforeach()
endfunction()

# Compiles kernels/<file>.cu for a set, and appends to `image_headers` and `image_entries`.
function(pinna_add_kernels set)
  if(NOT ${set}_flags)
    return()
  endif()
  foreach(file IN LISTS ARGN)
    set(name ${file}_${set}_image)
    string(APPEND image_entries "      {\"${file}\", KernelSet::${set}, ${name}},\n")
    if(PINNA_CUDA_IMAGES)
      list(APPEND image_headers ${PINNA_CUDA_IMAGES}/${name}.h)
      continue()
    endif()
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${file}.cu)
    add_custom_command(OUTPUT ${name}.h
      BYPRODUCTS ${name}.fatbin
      COMMAND ${PINNA_NVCC} --fatbin -std=c++20 ${${set}_flags} -Xfatbin=-compress-all
              $<$<BOOL:${PINNA_WARNINGS_AS_ERRORS}>:--Werror=all-warnings> ${PINNA_NVCC_FLAGS}
              -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/runtime
              -MMD -MF ${name}.d -MT ${name}.h -o ${name}.fatbin ${source}
      COMMAND ${PINNA_BIN2C} --const --static --type longlong --name ${name} ${name}.fatbin > ${name}.h
      DEPENDS ${source}
      DEPFILE ${name}.d
      COMMENT "Compiling CUDA kernels ${file} (${set})"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND image_headers ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
  endforeach()
  set(image_headers ${image_headers} PARENT_SCOPE)
  set(image_entries ${image_entries} PARENT_SCOPE)
endfunction()
