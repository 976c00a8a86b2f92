/* Linked into the portable engine. ggml looks for its CPU variants beside the executable, which is
 * Python, and then in the current folder. This has it choose among those beside the library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-backend.h"

static void discard(enum ggml_log_level level, const char *text, void *data) {
    (void)level, (void)text, (void)data;
}

static const char in_this_library;

__attribute__((constructor)) static void load_backends(void) {
    Dl_info library;
    if (!dladdr(&in_this_library, &library)) return;
    char *path = strdup(library.dli_fname);
    ggml_log_set(discard, NULL);
    ggml_backend_load_all_from_path(dirname(path));
    ggml_log_set(NULL, NULL);
    free(path);
}
