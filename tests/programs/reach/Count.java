import java.util.concurrent.ForkJoinPool;

public class Count {
    public static void main(String[] arguments) throws Exception {
        new ProcessBuilder("env").inheritIO().start().waitFor();
        System.out.printf("[%d, %d]%n", Runtime.getRuntime().availableProcessors(),
                          ForkJoinPool.getCommonPoolParallelism());
    }
}
