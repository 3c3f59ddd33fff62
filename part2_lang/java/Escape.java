// `new` need not allocate: the JIT keeps an object in registers if it never leaves its method.

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.function.IntUnaryOperator;

public class Escape {
  record Point(int x, int y) {}

  static final ThreadMXBean THREAD = (ThreadMXBean) ManagementFactory.getThreadMXBean();
  static Point published;

  static int staysLocal(int i) {
    Point point = new Point(i, i + 1);
    return point.x() + point.y();
  }

  static int escapes(int i) {
    Point point = new Point(i, i + 1);
    published = point;
    return point.x() + point.y();
  }

  static long bytesPerCall(IntUnaryOperator method, int calls) {
    long before = THREAD.getCurrentThreadAllocatedBytes();
    for (int i = 0; i < calls; i++) method.applyAsInt(i);
    return Math.round((double) (THREAD.getCurrentThreadAllocatedBytes() - before) / calls);
  }

  static long onceCompiled(IntUnaryOperator method) {
    bytesPerCall(method, 1_000_000);
    return bytesPerCall(method, 1_000_000);
  }

  public static void main(String[] args) {
    staysLocal(0); // loads Point
    System.out.println("bytes a call, local and cold: " + bytesPerCall(Escape::staysLocal, 100));
    System.out.println("local and compiled: " + onceCompiled(Escape::staysLocal));
    System.out.println("stored in a field, and compiled: " + onceCompiled(Escape::escapes));
  }
}
