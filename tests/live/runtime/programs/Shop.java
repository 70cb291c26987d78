import java.lang.management.ManagementFactory;

// Works for a second of CPU time, and then sleeps.
public class Shop {
  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  public static void main(String[] arguments) throws InterruptedException {
    long sum = 0;
    while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 1e9) {
      sum += fibonacci(30);
    }
    Thread.sleep(100);
    System.out.println(sum);
  }
}
