// Follows 2 MiB of objects through G1's eden, survivor and old regions.

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;

public class Generations {
  static final int MIB = 1 << 20;
  static final GarbageCollectorMXBean YOUNG =
      ManagementFactory.getGarbageCollectorMXBeans().stream()
          .filter(collector -> collector.getName().equals("G1 Young Generation"))
          .findAny()
          .orElseThrow();

  static Object kept, garbage;

  static long used(String space) {
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getName().contains(space))
        .mapToLong(pool -> pool.getUsage().getUsed())
        .sum();
  }

  static long mib(long bytes) {
    return Math.round((double) bytes / MIB);
  }

  // No call asks for a young collection. It comes when eden is full.
  static void fillEden() {
    long before = YOUNG.getCollectionCount();
    while (YOUNG.getCollectionCount() == before) garbage = new byte[4096];
  }

  static String state(WeakReference<?> watch) {
    return watch.refersTo(null) ? "freed" : "alive";
  }

  public static void main(String[] args) {
    var vm = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    long region = Long.parseLong(vm.getVMOption("G1HeapRegionSize").getValue());
    System.out.println("MiB in a region: " + mib(region));
    used("Old"); // loads its classes now, so that they are not counted below
    System.gc();

    long old = used("Old");
    kept = new byte[2048][1008];
    Object[] cycle = new Object[1];
    cycle[0] = cycle;
    var youngCycle = new WeakReference<>(cycle);
    cycle = null;
    System.out.println("a dropped cycle, before any collection: " + state(youngCycle));
    fillEden();
    System.out.println("after a young collection: " + state(youngCycle));
    System.out.println("MiB copied to survivor regions, of 2 kept: " + mib(used("Survivor")));

    int collections = 1;
    for (; used("Survivor") > MIB; collections++) fillEden();
    System.out.println("young collections until they leave: " + collections);
    System.out.println("MiB added to old regions: " + mib(used("Old") - old));

    var oldObject = new WeakReference<>(kept);
    kept = null;
    fillEden();
    System.out.println("dropped when old, after a young collection: " + state(oldObject));
    System.gc();
    System.out.println("after a full collection: " + state(oldObject));

    old = used("Old");
    kept = new byte[(int) region / 2];
    System.out.println("old MiB taken at once by half a region: " + mib(used("Old") - old));
  }
}
