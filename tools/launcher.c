// The command, in a wheel or an archive. It loads the rest privately, since a
// program's own libraries would stand in for those of an OpenCL driver that has
// the same version of LLVM.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  void* command = dlopen("libheddle_command.so", RTLD_NOW | RTLD_LOCAL);
  int (*run)(int, char**) =
      command != NULL ? (int (*)(int, char**))dlsym(command, "main") : NULL;
  if (run == NULL) {
    fprintf(stderr, "error: this installation is broken: %s\n", dlerror());
    return 70;
  }
  return run(argc, argv);
}
