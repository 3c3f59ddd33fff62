/* Reads UTF-8 whatever the locale. mbrtowc needs one that the machine may lack. */
#ifndef HEAPKIT_HEAP_GRAPH_UTF8_H
#define HEAPKIT_HEAP_GRAPH_UTF8_H

#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

/* Returns the character at `*text` and steps over it. A malformed byte gives UTF8_INVALID, and is
 * stepped over alone. Never reads past a NUL. */
static inline uint32_t utf8_next(const char **text) {
  static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
  const unsigned char *bytes = (const unsigned char *)(*text)++;
  if (bytes[0] < 0x80) return bytes[0];
  if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) return UTF8_INVALID;
  int more = 1 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  uint32_t code = bytes[0] & (0x3F >> more);
  for (int i = 1; i <= more; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return UTF8_INVALID;
    code = code << 6 | (bytes[i] & 0x3F);
  }
  if (code < lowest[more] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) {
    return UTF8_INVALID;
  }
  *text += more;
  return code;
}

/* False for malformed bytes, for control characters, and for the two others that XML forbids. */
static inline bool utf8_is_printable(uint32_t code) {
  return code >= 0x20 && (code < 0x7F || code >= 0xA0) && code != 0xFFFE && code != 0xFFFF &&
         code != UTF8_INVALID;
}

#endif
