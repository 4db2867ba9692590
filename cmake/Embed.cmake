# Writes `output`, which defines the names of src/runtimes/embedded.hpp as the bytes of the files they are set to.
set(text "#include \"runtimes/embedded.hpp\"\n\nnamespace sextant::embedded {\n")
foreach(name cuda_fatbin cuda_ptx opencl_source)
  set(bytes "")
  if(${name})
    file(READ ${${name}} bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  endif()
  string(APPEND text "alignas(16) const unsigned char ${name}_bytes[] = {${bytes}0};\n"
         "const std::string_view ${name}(reinterpret_cast<const char*>(${name}_bytes), sizeof(${name}_bytes) - 1);\n")
endforeach()
file(WRITE ${output} "${text}}\n")
