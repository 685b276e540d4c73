find_package(ZLIB REQUIRED)

ossicle_library(io
  SOURCES binary.cc codec.cc command.cc compressed-matrix.cc descriptor-buffer.cc gzip-buffer.cc input.cc
          matrix-codec.cc output.cc specifier.cc staged-directory.cc subprocess.cc table-cursor.cc table-writer.cc
          temporary-file.cc
  USES ossicle_base
  HIDES ZLIB::ZLIB)
