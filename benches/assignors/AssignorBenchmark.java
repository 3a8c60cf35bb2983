import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;

/** Times Java's cooperative-sticky on the groups of main.rs. */
final class AssignorBenchmark {
    private static final int MEMBERS = 500;
    private static final int TOPICS = 100;
    private static final int PARTITIONS_PER_TOPIC = 100;
    private static final long PHASE_NANOS = 3_000_000_000L;
    private static final int MIN_RUNS = 3;

    private enum Subscriptions {
        Equal, Halves, Nested;

        boolean include(int member, int topic) {
            return switch (this) {
                case Equal -> true;
                case Halves -> (member + 1) * (topic + 1) * 0x9e3779b1 >>> 31 == 0;
                case Nested -> topic <= member % TOPICS;
            };
        }
    }

    private AssignorBenchmark() {}

    public static void main(String[] args) {
        Map<String, List<PartitionInfo>> topics = new HashMap<>();
        for (int topic = 0; topic < TOPICS; topic++) {
            List<PartitionInfo> partitions = new ArrayList<>();
            for (int number = 0; number < PARTITIONS_PER_TOPIC; number++) {
                partitions.add(new PartitionInfo("topic-" + topic, number, null, new Node[0], new Node[0]));
            }
            topics.put("topic-" + topic, partitions);
        }
        for (Subscriptions subscriptions : Subscriptions.values()) {
            var fresh = members(subscriptions, Map.of());
            report("fresh " + subscriptions, topics, fresh);
            var staying = members(subscriptions, new CooperativeStickyAssignor().assignPartitions(topics, fresh));
            staying.remove("member-0");
            report("one_leaves " + subscriptions, topics, staying);
        }
    }

    private static Map<String, Subscription> members(
            Subscriptions subscriptions, Map<String, List<TopicPartition>> owned) {
        Map<String, Subscription> members = new HashMap<>();
        for (int member = 0; member < MEMBERS; member++) {
            List<String> topics = new ArrayList<>();
            for (int topic = 0; topic < TOPICS; topic++) {
                if (subscriptions.include(member, topic)) {
                    topics.add("topic-" + topic);
                }
            }
            String id = "member-" + member;
            int generation = owned.isEmpty() ? -1 : 1;
            members.put(
                    id, new Subscription(topics, null, owned.getOrDefault(id, List.of()), generation, Optional.empty()));
        }
        return members;
    }

    private static void report(
            String name, Map<String, List<PartitionInfo>> topics, Map<String, Subscription> members) {
        Runnable assign = () -> new CooperativeStickyAssignor().assignPartitions(topics, members);
        int warmUps = sortedMillis(assign).size();
        List<Double> millis = sortedMillis(assign);
        System.out.printf(
                "%-18s fastest %9.2f ms, median %9.2f ms, of %d runs after %d to warm up%n",
                name, millis.get(0), millis.get(millis.size() / 2), millis.size(), warmUps);
    }

    private static List<Double> sortedMillis(Runnable work) {
        List<Double> millis = new ArrayList<>();
        long began = System.nanoTime();
        while (millis.size() < MIN_RUNS || System.nanoTime() - began < PHASE_NANOS) {
            long start = System.nanoTime();
            work.run();
            millis.add((System.nanoTime() - start) / 1e6);
        }
        millis.sort(null);
        return millis;
    }
}
