// A Cleaner is the safety net under close(): it runs at most once, and only after a collection.

import java.lang.ref.Cleaner;
import java.lang.ref.WeakReference;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

public class Cleaners {
  static final Cleaner CLEANER = Cleaner.create(task -> new Thread(task, "cleaner"));
  static final BlockingQueue<String> CLEANED_ON = new LinkedBlockingQueue<>();

  static void release() {
    CLEANED_ON.add(Thread.currentThread().getName());
  }

  static final class Resource implements AutoCloseable {
    private final Cleaner.Cleanable cleanable = CLEANER.register(this, Cleaners::release);

    @Override
    public void close() {
      cleanable.clean();
    }
  }

  static final class SelfHolding {
    SelfHolding() {
      CLEANER.register(this, this::releaseMine); // The action refers to the object.
    }

    void releaseMine() {
      release();
    }
  }

  public static void main(String[] args) throws InterruptedException {
    try (var resource = new Resource()) {
      resource.close();
    }
    System.out.println("closed twice, its action ran on: " + CLEANED_ON);
    CLEANED_ON.clear();

    System.gc(); // empties eden, so that no collection comes unasked
    new Resource();
    System.out.println("forgotten, before a collection: " + CLEANED_ON);
    System.gc();
    System.out.println("after one, it ran on: " + CLEANED_ON.poll(30, TimeUnit.SECONDS));

    var watch = new WeakReference<>(new SelfHolding());
    System.gc();
    System.out.println("an object that its action refers to is freed: " + watch.refersTo(null));
  }
}
