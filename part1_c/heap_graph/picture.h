/* Turns DOT into a picture, by running the `dot` that is on PATH. Nothing here prints or exits: a
 * failure is a false, with a sentence for the user in `error`. */
#ifndef HEAPKIT_HEAP_GRAPH_PICTURE_H
#define HEAPKIT_HEAP_GRAPH_PICTURE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct picture_error {
  char message[1024];
};

/* "svg", "png" or "dot", by the ending of `path` in any letter case. NULL for any other. */
const char *picture_format(const char *path);

/* Returns `*size` bytes and a NUL, which the caller frees, or NULL. `format` is "svg" or "png". */
char *picture_render(const char *dot, const char *format, size_t *size,
                     struct picture_error *error);

/* Makes any missing folders, and a file that appears whole or not at all, even on Ctrl-C. A device,
 * a FIFO or a symbolic link is written through, not replaced. */
bool picture_save_bytes(const char *path, const char *bytes, size_t size,
                        struct picture_error *error);

/* Saves the picture likewise, in the format that `path` names. A .dot file needs no Graphviz. */
bool picture_save(const char *dot, const char *path, struct picture_error *error);

#ifdef __cplusplus
}
#endif

#endif
