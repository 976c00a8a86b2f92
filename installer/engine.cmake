# CMake includes this after each project() of llama-cpp-python's build. It leaves out what Warmline
# never loads, and spends the optimizer's time only where the engine spends its own.
if(NOT PROJECT_NAME STREQUAL "llama.cpp")
    return()
endif()

set(LLAMA_BUILD_COMMON OFF)  # The bindings force this on in the cache, which a variable hides.
set(WARMLINE_INSTALLER "${CMAKE_CURRENT_LIST_DIR}")

function(warmline_adjust)
    get_property(vendored DIRECTORY vendor PROPERTY SUBDIRECTORIES)
    foreach(folder IN LISTS vendored)
        set_property(DIRECTORY "${folder}" PROPERTY EXCLUDE_FROM_ALL TRUE)
    endforeach()

    if(GGML_BACKEND_DL)
        target_sources(llama PRIVATE "${WARMLINE_INSTALLER}/load_backends.c")
        target_link_libraries(llama PRIVATE ${CMAKE_DL_LIBS})
    endif()
    if(NOT WARMLINE_QUICK)
        return()
    endif()

    # The arithmetic is all in ggml's backends, which keep -O3. Of llama itself, only these files
    # run for each token or cell. The others load a model or describe its graph.
    set(busy llama-batch llama-context llama-graph llama-kv-cache llama-vocab unicode)
    list(TRANSFORM busy REPLACE "(.+)" "src/\\1.cpp")
    target_compile_options(llama PRIVATE -O0)
    set_source_files_properties(${busy} TARGET_DIRECTORY llama PROPERTIES
        COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
    set_source_files_properties(src/unicode-data.cpp TARGET_DIRECTORY llama PROPERTIES
        SKIP_PRECOMPILE_HEADERS ON)
    target_precompile_headers(llama PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/src/llama-model.h>")
    target_compile_options(ggml PRIVATE -O0)
    set_source_files_properties(ggml/src/gguf.cpp ggml/src/ggml-backend-meta.cpp ggml/src/ggml-opt.cpp
        TARGET_DIRECTORY ggml-base PROPERTIES COMPILE_OPTIONS -O0)
endfunction()

cmake_language(DEFER CALL warmline_adjust)
