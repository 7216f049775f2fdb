/* Does what each argument says: "./PATH" loads a library, "close" unloads it, "!COMMAND" runs a command,
 * "fork" goes on in a child, and any other word calls that function of the library. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    void *library = NULL;
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (**word == '.') {
            library = dlopen(*word, RTLD_NOW);
        } else if (**word == '!') {
            if (system(*word + 1) != 0) // NOLINT(cert-env33-c)
                return 1;
        } else if (strcmp(*word, "fork") == 0) {
            if (fork() != 0)
                return wait(NULL) < 0;
        } else if (!library) {
            return 1;
        } else if (strcmp(*word, "close") == 0) {
            dlclose(library);
        } else {
            ((void (*)(void))dlsym(library, *word))();
        }
    }
    return 0;
}
