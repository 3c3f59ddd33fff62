/* A server's sessions: each has a finalizer, a weak link from an index, and a list of requests
 * that grows in place until the session is closed. */
#include "extensions/gc/benchmark/client.h"

enum { OPEN = 4000 };

struct request {
  struct request *next;
  long id;
  char *headers[5];
};

struct session {
  struct request *requests;
  long count;
};

static void on_finalize(void *session, void *unused) {
  (void)unused;
  ((struct session *)session)->requests = NULL;
}

static struct session *open_session(void) {
  struct session *session = GC_NEW(struct session);
  GC_REGISTER_FINALIZER_NO_ORDER(session, on_finalize, NULL, NULL, NULL);
  return session;
}

static void **weak_link_to(struct session *session) {
  void **link = GC_MALLOC_ATOMIC(sizeof *link);
  *link = session;
  GC_GENERAL_REGISTER_DISAPPEARING_LINK(link, session);
  return link;
}

static uint64_t sessions(long steps) {
  struct session **open = GC_MALLOC(OPEN * sizeof *open);
  void ***index = GC_MALLOC(OPEN * sizeof *index);
  uint64_t sum = 0, seed = 10;
  for (long step = 0; step < steps; step++) {
    uint32_t slot = random_below(&seed, OPEN);
    if (!open[slot]) index[slot] = weak_link_to(open[slot] = open_session());
    struct session *session = *index[slot];
    struct request *request = GC_NEW(struct request);
    *request = (struct request){.next = session->requests, .id = step};
    for (int i = 0; i < 3; i++) request->headers[i] = GC_STRDUP(&"Accept: text/plain"[4 * i]);
    session->requests = request;
    if (++session->count < 4 + slot % 16) continue;
    for (; request; request = request->next)
      sum = checksum_add(sum, request->id + request->headers[2][0]);
    open[slot] = NULL;
  }
  return sum;
}
PROGRAM("sessions", sessions, 1400000);
