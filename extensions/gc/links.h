/* Disappearing links: words that are set to NULL when an object dies. */
#ifndef HEAPKIT_GC_LINKS_H
#define HEAPKIT_GC_LINKS_H

/* A short link is cleared before finalizers revive anything, and a long one after. */
enum link_length { LINK_SHORT, LINK_LONG };

/* With the world stopped, after marking. */
void links_clear_dead(enum link_length length, bool full);

/* Forgets the links that lie inside dead objects. */
void links_drop_dead_holders(bool full);

#endif
