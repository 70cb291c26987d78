import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

// usage: java Shop SCENE... Tests find a line by the comment at its end.
public class Shop {
  static final long TURN_NS = 100_000_000;
  static final Object MONITOR = new Object();
  static final ReentrantLock LOCK = new ReentrantLock();
  public static volatile long sink;

  static long cpuNs() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
  }

  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); // @fibonacci
  }

  static void spin(long ns) {
    long end = cpuNs() + ns;
    while (cpuNs() < end) sink += fibonacci(22);
  }

  static void sleep(long ms) {
    try {
      Thread.sleep(ms); // @sleep
    } catch (InterruptedException stopped) {
      throw new IllegalStateException(stopped);
    }
  }

  // What a process does just before it exits can lack names.
  static void linger() {
    sleep(500);
  }

  static Thread start(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  static void compute() {
    spin(50_000_000); // @compute
  }

  static void pause() {
    sleep(50); // @wait
  }

  static void halves() {
    long computing = 0;
    long waiting = 0;
    for (int turn = 0; turn < 6; turn++) {
      long start = System.nanoTime();
      compute(); // @call_compute
      long middle = System.nanoTime();
      pause(); // @call_wait
      computing += middle - start;
      waiting += System.nanoTime() - middle;
    }
    System.out.println("compute " + computing + "\nwait " + waiting);
  }

  static void warm_up() {
    spin(50_000_000);
    sleep(200);
  }

  static void hung() throws Exception {
    System.out.println();
    System.in.read(); // @hung
  }

  static void brief() {
    spin(2 * TURN_NS);
  }

  static void größe_λ() {
    spin(TURN_NS); // @unicode
  }

  static void descend(int depth) {
    if (depth > 0) descend(depth - 1);
    else spin(TURN_NS);
  }

  static void deep() {
    descend(300);
  }

  static long inner(int n) {
    return fibonacci(n); // @inner
  }

  static long middle(int n) {
    return inner(n) + 1; // @middle
  }

  static long outer(int n) {
    return middle(n) + 1; // @outer
  }

  static void inlining() {
    for (int call = 0; call < 200_000; call++) sink += outer(2);
    sleep(200);
    long end = cpuNs() + TURN_NS;
    while (cpuNs() < end) sink += outer(22);
  }

  static void rank_1() {
    spin(1 * TURN_NS / 5);
  }

  static void rank_2() {
    spin(2 * TURN_NS / 5);
  }

  static void rank_3() {
    spin(4 * TURN_NS / 5);
  }

  static void rank_4() {
    spin(8 * TURN_NS / 5);
  }

  static void ranking() {
    for (int turn = 0; turn < 12; turn++) {
      rank_3();
      rank_1();
      rank_4();
      rank_2();
    }
  }

  static native void throughC();

  static void calledBack() {
    spin(TURN_NS); // @called_back
  }

  static void jni() {
    System.load(System.getProperty("library"));
    throughC(); // @jni
  }

  static void holdMonitor() {
    synchronized (MONITOR) {
      spin(TURN_NS / 4); // @hold_monitor
    }
  }

  static void holdLock() {
    LOCK.lock();
    spin(TURN_NS / 4); // @hold_lock
    LOCK.unlock();
  }

  static void contend(Runnable hold) throws InterruptedException {
    Runnable often = () -> {
      for (int turn = 0; turn < 3; turn++) hold.run();
    };
    Thread first = start("contender with a long name", often);
    Thread second = start("contender λ", often);
    first.join(); // @join
    second.join();
  }

  static void locks() throws InterruptedException {
    contend(Shop::holdMonitor);
    contend(Shop::holdLock);
  }

  static void garbage() {
    Object[] live = new Object[1 << 21];
    for (long end = System.nanoTime() + 20 * TURN_NS; System.nanoTime() < end; ) {
      for (int i = 0; i < live.length; i += 3) live[i] = new long[4];
    }
    long ms = 0;
    for (var collector : ManagementFactory.getGarbageCollectorMXBeans()) {
      ms += collector.getCollectionTime();
    }
    System.out.println("collecting " + ms * 1_000_000);
  }

  static void parked() throws InterruptedException {
    for (int call = 0; call < 200_000; call++) sink += outer(2);
    LOCK.lock();
    synchronized (MONITOR) {
      start("on monitor", Shop::holdMonitor);
      start("on lock", Shop::holdLock);
      start("asleep", () -> sleep(1_000_000));
      start("on queue", () -> {
        try {
          new ArrayBlockingQueue<>(1).take();
        } catch (InterruptedException stopped) {
          throw new IllegalStateException(stopped);
        }
      });
      sleep(300);
      System.out.println();
      new CountDownLatch(1).await();
    }
  }

  static void remounted(int depth) {
    if (depth > 0) {
      remounted(depth - 1);
      return;
    }
    sleep(10);
    for (long end = System.nanoTime() + TURN_NS; System.nanoTime() < end; ) sink += fibonacci(22);
  }

  static void virtual() throws Exception {
    Runnable work = () -> remounted(200);
    ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work)).join();
  }

  // Each copy has its own name, and is run by the method that has its last digit's parity.
  public static class Made_100 implements Runnable {
    public void run() {
      for (long end = System.nanoTime() + 8_000_000; System.nanoTime() < end; ) {
        for (int i = 0; i < 1000; i++) sink += i;
      }
    }
  }

  static void even(Runnable made) {
    made.run();
  }

  static void odd(Runnable made) {
    made.run();
  }

  static void unloading() throws Exception {
    byte[] model;
    try (InputStream file = Shop.class.getResourceAsStream("Shop$Made_100.class")) {
      model = file.readAllBytes();
    }
    for (int number = 100; number < 200; number++) {
      String text = new String(model, StandardCharsets.ISO_8859_1);
      byte[] bytes = text.replace("Made_100", "Made_" + number).getBytes(StandardCharsets.ISO_8859_1);
      Class<?> type = new ClassLoader() {
        Class<?> define() {
          return defineClass(null, bytes, 0, bytes.length);
        }
      }.define();
      Runnable made = (Runnable) type.getConstructor().newInstance();
      for (int turn = 0; turn < (number % 10 == 0 ? 10 : 1); turn++) {
        if (number % 2 == 0) even(made);
        else odd(made);
      }
      type = null;
      made = null;
      if (number % 3 == 0) System.gc();
    }
    System.out.println("unloaded " + ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
  }

  public static void main(String[] scenes) throws Exception {
    for (String scene : scenes) {
      Method method = Shop.class.getDeclaredMethod(scene.equals("unicode") ? "größe_λ" : scene);
      method.invoke(null); // @scene
    }
  }
}
