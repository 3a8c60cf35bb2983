import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;

/** Waits for a change to reach the brokers, which learn of it after the controller replied. */
final class Await {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final long PAUSE_MILLIS = 25;

    private Await() {}

    static <T> T value(String what, Callable<Optional<T>> attempt) throws Exception {
        long deadline = System.nanoTime() + TIMEOUT.toNanos();
        String lastFailure = "";
        while (System.nanoTime() - deadline < 0) {
            try {
                Optional<T> value = attempt.call();
                if (value.isPresent()) {
                    return value.get();
                }
            } catch (IOException failure) {
                // A killed broker stays listed until its session ends.
                lastFailure = ": " + failure;
            } catch (ExecutionException failure) {
                if (!(failure.getCause() instanceof RetriableException)) {
                    throw failure;
                }
                lastFailure = ": " + failure.getCause();
            }
            Thread.sleep(PAUSE_MILLIS);
        }
        throw new TimeoutException("gave up waiting for " + what + lastFailure);
    }

    static void condition(String what, Callable<Boolean> holds) throws Exception {
        value(what, () -> Optional.of(holds.call()).filter(held -> held));
    }

    /** Until all brokers name the same leaders, those are as wanted, and each of them serves. */
    static void leaders(Admin admin, String topic, Predicate<Map<Integer, Integer>> wanted)
            throws Exception {
        condition("the leaders of " + topic, () -> {
            Set<Map<Integer, Integer>> views = new HashSet<>();
            for (Node broker : admin.describeCluster().nodes().get()) {
                views.add(new BrokerProbe(broker).leaders(topic));
            }
            if (views.size() != 1 || !views.stream().allMatch(wanted)) {
                return false;
            }
            Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
            for (int partition : views.iterator().next().keySet()) {
                ends.put(new TopicPartition(topic, partition), OffsetSpec.latest());
            }
            admin.listOffsets(ends).all().get();
            return true;
        });
    }
}
