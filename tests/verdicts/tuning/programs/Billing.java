// An executor runs a dozen short tasks and a long one.
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Billing {
  static long formatInvoice(long sum) {
    for (int i = 0; i < 15_000_000; i++) sum = sum * sum + i;
    return sum;
  }

  static long recomputeTariffs(long sum) {
    for (int i = 0; i < 1_200_000_000; i++) sum = sum * sum + i;
    return sum;
  }

  public static void main(String[] args) throws InterruptedException {
    List<Callable<Long>> tasks = new ArrayList<>();
    for (int i = 0; i < 12; i++) tasks.add(() -> formatInvoice(3));
    tasks.add(4, () -> recomputeTariffs(5));
    ExecutorService pool = Executors.newFixedThreadPool(3);
    pool.invokeAll(tasks);
    pool.shutdown();
  }
}
