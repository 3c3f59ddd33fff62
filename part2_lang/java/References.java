// The four strengths of reference, and what it takes to clear each.

import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;

public class References {
  static String state(Reference<?> reference) {
    return reference.refersTo(null) ? "cleared" : "kept";
  }

  static void runOutOfMemory() {
    try {
      var hoard = new ArrayList<byte[]>();
      while (true) hoard.add(new byte[8 << 20]);
    } catch (OutOfMemoryError expected) {
      // The hoard is garbage again.
    }
  }

  public static void main(String[] args) throws InterruptedException {
    Object strong = new Object();
    var watchStrong = new WeakReference<>(strong);
    var soft = new SoftReference<>(new Object());
    var weak = new WeakReference<>(new Object());
    var queue = new ReferenceQueue<Object>();
    var phantom = new PhantomReference<>(new Object(), queue);
    System.out.println("phantom.get(), even before a collection: " + phantom.get());

    System.gc();
    System.out.println("soft, after a collection: " + state(soft));
    System.out.println("weak, after a collection: " + state(weak));
    System.out.println("phantom is then queued: " + (queue.remove(30_000) == phantom));

    runOutOfMemory();
    System.out.println("soft, after memory ran out: " + state(soft));
    System.out.println("strong, after memory ran out: " + state(watchStrong));
    // A variable that is never read again keeps nothing, once the JIT has compiled its method.
    Reference.reachabilityFence(strong);
  }
}
