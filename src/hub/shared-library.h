#pragma once

#include <dlfcn.h>

#include <string>

#include "base/error.h"

namespace ossicle {

/// A library that is loaded on first use, for good. libcurl brings some thirty others with it,
/// which would slow the start of every program that can open a model, though few runs download one.
class SharedLibrary {
 public:
  /// Looks where the loader looks, and then in `folder`, where the build found the library.
  SharedLibrary(const std::string& soname, const std::string& folder) : soname_(soname) {
    handle_ = dlopen(soname.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr)
      handle_ = dlopen((folder + "/" + soname).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) {
      throw Error("downloading needs {}, which cannot be loaded: {}. Install it, as INSTALL says.",
                  soname, dlerror());
    }
  }

  template <typename Function>
  Function* Find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw Error("{} has no {}. Install a newer one.", soname_, name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  std::string soname_;
  void* handle_;
};

}  // namespace ossicle

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
/// Declares a member that points to a function of the member `library`, under the same name.
#define OSSICLE_LIBRARY_FUNCTION(name) \
  decltype(&::name) name = library.Find<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)
