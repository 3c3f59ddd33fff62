// The usual ways to leak in Java. In each, something forgotten still refers to the object.

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

public class Leaks {
  static final class Page {
    int id;

    void redraw() {}

    @Override
    public int hashCode() {
      return id;
    }
  }

  // Uses a page and is done with it. Returns what the program goes on holding.
  interface Use {
    Object apply(Page page, boolean mended);
  }

  static Object cache(Page page, boolean mended) {
    Map<Page, String> titles = mended ? new WeakHashMap<>() : new HashMap<>();
    titles.put(page, "title");
    return titles;
  }

  static Object listener(Page page, boolean mended) {
    List<Runnable> listeners = new ArrayList<>();
    Runnable listener = page::redraw;
    listeners.add(listener);
    // Each `page::redraw` is a new object, so removing a second one removes nothing.
    listeners.remove(mended ? listener : (Runnable) page::redraw);
    return listeners;
  }

  static Object poppedSlot(Page page, boolean mended) {
    Object[] stack = new Object[8];
    int size = 0;
    stack[size++] = page;
    size--;
    if (mended) stack[size] = null;
    return stack;
  }

  static Object changedKey(Page page, boolean mended) {
    Map<Page, String> titles = new HashMap<>();
    titles.put(page, "title");
    if (!mended) page.id++; // The map now looks for it in the wrong bucket.
    titles.remove(page);
    return titles;
  }

  // The value lives as long as the thread, and a pool's threads never end.
  static Object threadLocal(Page page, boolean mended) {
    ThreadLocal<Page> current = new ThreadLocal<>();
    current.set(page);
    if (mended) current.remove();
    return current;
  }

  static String outcome(Use use, boolean mended) {
    Page page = new Page();
    var watch = new WeakReference<>(page);
    Object held = use.apply(page, mended);
    page = null;
    System.gc();
    Reference.reachabilityFence(held);
    return watch.refersTo(null) ? "freed" : "leaked";
  }

  static void show(String name, Use use) {
    System.out.println(name + ": " + outcome(use, false) + "; mended: " + outcome(use, true));
  }

  public static void main(String[] args) {
    show("cache", Leaks::cache);
    show("listener", Leaks::listener);
    show("popped slot", Leaks::poppedSlot);
    show("changed key", Leaks::changedKey);
    show("thread local", Leaks::threadLocal);
  }
}
