pinna_add_layer(core LINKS Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(pinna_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

pinna_add_layer(compute LINKS pinna_core)
