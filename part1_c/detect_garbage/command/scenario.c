#define _GNU_SOURCE 1
#include "part1_c/detect_garbage/command/scenario.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "part1_c/heap_graph/utf8.h"

#define STATEMENTS "a = new, a = b, a = null, a -> b, a -/> b or collect"

const char *const OPERATORS[] = {
    [ASSIGN] = "=", [ADD_REFERENCE] = "->", [DROP_REFERENCE] = "-/>", [COLLECT] = "collect"};

static __attribute__((format(printf, 2, 3))) bool mistake(struct scenario *scenario,
                                                          const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(scenario->complaints, "%s:%ld: ", scenario->name, scenario->line);
  vfprintf(scenario->complaints, format, arguments);
  fputc('\n', scenario->complaints);
  va_end(arguments);
  scenario->failed = true;
  return false;
}

/* Reads the next line without its comment, which may therefore be in any encoding. */
static bool read_line(struct scenario *scenario) {
  size_t length = 0;
  bool in_comment = false;
  int byte;
  scenario->line++;
  while ((byte = getc_unlocked(scenario->in)) != EOF && byte != '\n' && byte != '\r') {
    if (byte == '\0') return mistake(scenario, "this is not UTF-8 text: it has a NUL byte");
    in_comment |= byte == '#';
    if (in_comment) continue;
    if (length == SCENARIO_MAX_STATEMENT) {
      return mistake(scenario, "a statement may have at most %d bytes", SCENARIO_MAX_STATEMENT);
    }
    scenario->text[length++] = (char)byte;
  }
  if (byte == '\r' && (byte = getc_unlocked(scenario->in)) != '\n') ungetc(byte, scenario->in);
  if (ferror_unlocked(scenario->in)) return mistake(scenario, "cannot read: %s", strerror(errno));
  scenario->text[length] = '\0';
  return length || byte != EOF;
}

/* Text pasted from slides or a web page brings blanks of every width, and a byte order mark. */
static bool is_blank(uint32_t code) {
  return code == ' ' || code == '\t' || code == '\f' || code == '\v' || code == 0xA0 ||
         (code >= 0x2000 && code <= 0x200B) || code == 0x202F || code == 0x2060 || code == 0x3000 ||
         code == 0xFEFF;
}

/* Checks the line's characters, and turns each blank into spaces. */
static bool clean_line(struct scenario *scenario) {
  for (const char *at = scenario->text; *at;) {
    char *start = (char *)at;
    uint32_t code = utf8_next(&at);
    if (code >= ' ' && code <= '~') continue;
    if (is_blank(code)) {
      memset(start, ' ', (size_t)(at - start));
    } else if (code == UTF8_INVALID) {
      return mistake(scenario, "this is not UTF-8 text: it has the byte 0x%02X",
                     (unsigned char)*start);
    } else if (!utf8_is_printable(code)) {
      return mistake(scenario, "the character U+%04X is not printable", code);
    }
  }
  return true;
}

static char *trim(char *text) {
  while (*text == ' ') text++;
  char *end = text + strlen(text);
  while (end > text && end[-1] == ' ') *--end = '\0';
  return text;
}

static char *find_operator(char *text, enum operation *operation) {
  for (; *text; text++) {
    if (*text != '=' && *text != '-') continue;
    for (*operation = ASSIGN; *operation < COLLECT; ++*operation) {
      const char *spelling = OPERATORS[*operation];
      if (*text == *spelling && strncmp(text, spelling, strlen(spelling)) == 0) return text;
    }
  }
  return NULL;
}

static bool is_keyword(const char *word, const char *keyword) {
  return tolower((unsigned char)*word) == *keyword && strcasecmp(word, keyword) == 0;
}

static bool check_operand(struct scenario *scenario, const char *word, const char *side,
                          enum operation operation) {
  if (*word && !strchr(word, ' ')) return true;
  if (!*word) return mistake(scenario, "a name is missing %s %s", side, OPERATORS[operation]);
  return mistake(scenario, "expected one word %s %s, but found \"%s\"", side, OPERATORS[operation],
                 word);
}

static bool parse(struct scenario *scenario, char *text, struct statement *statement) {
  *statement = (struct statement){.operation = COLLECT};
  if (is_keyword(text, OPERATORS[COLLECT])) return true;

  enum operation operation, second;
  char *middle = find_operator(text, &operation);
  if (!middle) return mistake(scenario, "\"%s\" is not a statement; write " STATEMENTS, text);
  char *rest = middle + strlen(OPERATORS[operation]);
  if (find_operator(rest, &second)) {
    return mistake(scenario, "\"%s\" has more than one operator; write " STATEMENTS, text);
  }
  *middle = '\0';
  const char *left = trim(text), *right = trim(rest);
  if (!check_operand(scenario, left, "before", operation) ||
      !check_operand(scenario, right, "after", operation)) {
    return false;
  }
  if (is_keyword(left, "new") || is_keyword(left, "null")) {
    return mistake(scenario, "\"%s\" is a keyword, so it cannot name a variable", left);
  }
  if (operation != ASSIGN && is_keyword(right, "new")) {
    return mistake(scenario, "a new chunk needs a variable first, as in b = new");
  }
  *statement = (struct statement){operation, left, right};
  return true;
}

bool scenario_next(struct scenario *scenario, struct statement *statement) {
  while (read_line(scenario) && clean_line(scenario)) {
    char *text = trim(scenario->text);
    if (*text) return parse(scenario, text, statement);
  }
  return false;
}

static bool unknown_variable(struct scenario *scenario, const ProgramState *state,
                             const char *name) {
  for (int i = 0; i < state->num_vars_on_stack; i++) {
    const char *known = state->stack[i].name;
    if (strcasecmp(known, name) != 0) continue;
    return mistake(scenario, "unknown variable \"%s\"; did you mean \"%s\"?", name, known);
  }
  bool semicolon = name[strlen(name) - 1] == ';';
  return mistake(scenario, "unknown variable \"%s\": %s", name,
                 semicolon ? "a statement ends without a semicolon" : "no earlier line assigns it");
}

static bool evaluate(struct scenario *scenario, ProgramState *state, const char *word,
                     HeapChunk **chunk) {
  *chunk = NULL;
  if (is_keyword(word, "null")) return true;
  if (is_keyword(word, "new")) {
    *chunk = HeapMalloc(state);
    return *chunk || mistake(scenario, "out of memory");
  }
  const Var *variable = findVariable(state, word);
  if (!variable) return unknown_variable(scenario, state, word);
  *chunk = variable->reference;
  return true;
}

bool scenario_apply(struct scenario *scenario, const struct statement *statement,
                    ProgramState *state) {
  const char *left = statement->left, *right = statement->right;
  HeapChunk *source = NULL, *target;
  if (statement->operation != ASSIGN) {
    if (!evaluate(scenario, state, left, &source)) return false;
    if (!source) return mistake(scenario, "\"%s\" is null, so it has no references", left);
  }
  if (!evaluate(scenario, state, right, &target)) return false;
  if (statement->operation == DROP_REFERENCE) {
    return removeReference(source, target) ||
           mistake(scenario, "\"%s\" has no reference to \"%s\" to drop", left, right);
  }
  bool done = source ? tryAddReference(source, target) : tryUpdateStack(state, left, target);
  return done || mistake(scenario, "out of memory");
}
