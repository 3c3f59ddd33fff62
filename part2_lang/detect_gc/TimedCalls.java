// Times calls that create and drop memory in the JVM, and prints one CSV row a call.
// Usage: java --enable-preview --source 21 TimedCalls.java WORKLOAD CALLS OBJECTS LIVE

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.IntFunction;

public class TimedCalls {
  static final class Node {
    Node parent, left, right;
    byte[] payload;

    Node(Node parent) {
      this.parent = parent;
    }
  }

  static final SplittableRandom RANDOM = new SplittableRandom(1);
  static Node[] live;
  static Node newest; // An object stored here escapes, so the JIT has to allocate it.

  static Node ring(int objects) {
    Node first = new Node(null), last = first;
    for (int i = 1; i < objects; i++) last = new Node(last);
    first.parent = last;
    return first;
  }

  static Node tree(int objects, Node parent) {
    if (objects == 0) return null;
    Node node = new Node(parent);
    node.left = tree(objects / 2, node);
    node.right = tree((objects - 1) / 2, node);
    return node;
  }

  // Records of mixed sizes. One in sixteen replaces a long-lived record, so some survive.
  static Node cache(int objects) {
    for (int i = 0; i < objects; i++) {
      newest = new Node(null);
      newest.parent = newest;
      newest.payload = new byte[RANDOM.nextInt(256)];
      if (i % 16 == 0) live[RANDOM.nextInt(live.length)] = newest;
    }
    return newest;
  }

  // The JDK's own process CPU clock moves in steps of 10 ms, so we ask the C library.
  static final int CLOCK_PROCESS_CPUTIME_ID = 2;
  static final MemorySegment TIMESPEC = Arena.global().allocate(16, 8);
  static final MethodHandle CLOCK_GETTIME =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().find("clock_gettime").orElseThrow(),
              FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT, ValueLayout.JAVA_LONG));

  static long cpuNanos() throws Throwable {
    CLOCK_GETTIME.invokeExact(CLOCK_PROCESS_CPUTIME_ID, TIMESPEC.address());
    return TIMESPEC.get(ValueLayout.JAVA_LONG, 0) * 1_000_000_000
        + TIMESPEC.get(ValueLayout.JAVA_LONG, 8);
  }

  static final GarbageCollectorMXBean[] COLLECTORS =
      ManagementFactory.getGarbageCollectorMXBeans().toArray(GarbageCollectorMXBean[]::new);

  static long collectionsSoFar() {
    long count = 0;
    for (GarbageCollectorMXBean collector : COLLECTORS) count += collector.getCollectionCount();
    return count;
  }

  // The launcher has just run javac in this JVM, and the JIT is still compiling javac's methods.
  // Let it finish those and the clocks. The workload stays cold: its warm-up is part of the test.
  static void settleInstruments() throws Throwable {
    for (int i = 0; i < 50_000; i++) {
      cpuNanos();
      collectionsSoFar();
    }
    long before;
    do {
      before = cpuNanos();
      Thread.sleep(20);
    } while (cpuNanos() - before > 2_000_000);
  }

  public static void main(String[] args) throws Throwable {
    IntFunction<Node> workload =
        switch (args[0]) {
          case "ring" -> TimedCalls::ring;
          case "tree" -> objects -> tree(objects, null);
          case "cache" -> TimedCalls::cache;
          default -> throw new IllegalArgumentException("no workload is called " + args[0]);
        };
    int calls = Integer.parseInt(args[1]), objects = Integer.parseInt(args[2]);
    live = new Node[Integer.parseInt(args[3])];
    Arrays.setAll(live, i -> new Node(null));
    long[] wall = new long[calls], cpu = new long[calls], collections = new long[calls];
    settleInstruments();

    for (int call = 0; call < calls; call++) {
      long collectionsBefore = collectionsSoFar(), cpuStart = cpuNanos();
      long wallStart = System.nanoTime();
      newest = workload.apply(objects);
      wall[call] = System.nanoTime() - wallStart;
      cpu[call] = cpuNanos() - cpuStart;
      collections[call] = collectionsSoFar() - collectionsBefore;
    }

    // The beans give lengths in whole milliseconds, which is too coarse for a pause_ns column.
    StringBuilder csv = new StringBuilder("wall_ns,cpu_ns,collections\n");
    for (int call = 0; call < calls; call++) {
      csv.append(wall[call]).append(',').append(cpu[call]).append(',');
      csv.append(collections[call]).append('\n');
    }
    System.out.print(csv);
  }
}
