import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Assignment;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.RebalanceProtocol;
import org.apache.kafka.clients.consumer.ConsumerPartitionAssignor.Subscription;
import org.apache.kafka.clients.consumer.CooperativeStickyAssignor;
import org.apache.kafka.clients.consumer.RangeAssignor;
import org.apache.kafka.clients.consumer.RoundRobinAssignor;
import org.apache.kafka.clients.consumer.StickyAssignor;
import org.apache.kafka.clients.consumer.internals.AbstractPartitionAssignor;
import org.apache.kafka.clients.consumer.internals.ConsumerProtocol;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.PartitionInfo;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;

/**
 * Reads the groups of src/assignor/tests/java.rs, and writes the bytes that each member would send
 * and be sent if all ran Java's client. It is a program of its own, which needs no broker.
 */
final class AssignorComparison {
    private AssignorComparison() {}

    public static void main(String[] args) throws IOException {
        ObjectMapper json = new ObjectMapper();
        List<Object> answers = new ArrayList<>();
        json.readTree(System.in).forEach(group -> answers.add(rebalance(group)));
        json.writeValue(System.out, answers);
    }

    private static Map<String, Map<String, byte[]>> rebalance(JsonNode group) {
        String name = group.get("assignor").asText();
        Map<String, Map<String, byte[]>> answer = new HashMap<>();
        Map<String, Subscription> subscriptions = new HashMap<>();
        Map<String, List<PartitionInfo>> topics = new HashMap<>();
        for (JsonNode member : group.get("members")) {
            String id = member.get("id").asText();
            Subscription subscription = join(assignor(name), member);
            subscriptions.put(id, subscription);
            byte[] bytes = Utils.toArray(ConsumerProtocol.serializeSubscription(subscription));
            answer.put(id, new HashMap<>(Map.of("subscription", bytes)));
            for (String topic : subscription.topics()) {
                if (group.get("counts").path(topic).asInt() > 0) {
                    topics.computeIfAbsent(topic, it -> partitions(group, it));
                }
            }
        }
        assignor(name).assignPartitions(topics, subscriptions).forEach((id, partitions) -> {
            ByteBuffer bytes = ConsumerProtocol.serializeAssignment(new Assignment(partitions));
            answer.get(id).put("assignment", Utils.toArray(bytes));
        });
        return answer;
    }

    /** Each partition has a replica in each of its racks, and one on a broker that has no rack. */
    private static List<PartitionInfo> partitions(JsonNode group, String topic) {
        List<PartitionInfo> partitions = new ArrayList<>();
        for (int number = 0; number < group.get("counts").get(topic).asInt(); number++) {
            List<Node> replicas = new ArrayList<>(List.of(new Node(0, "localhost", 1)));
            for (JsonNode rack : group.get("racks").get(topic).path(number)) {
                replicas.add(new Node(replicas.size(), "localhost", 1, rack.asText()));
            }
            Node[] nodes = replicas.toArray(Node[]::new);
            partitions.add(new PartitionInfo(topic, number, nodes[0], nodes, nodes));
        }
        return partitions;
    }

    // Only a live consumer is meant to make group metadata.
    @SuppressWarnings("removal")
    private static Subscription join(AbstractPartitionAssignor assignor, JsonNode member) {
        List<String> topics = new ArrayList<>();
        member.get("topics").forEach(topic -> topics.add(topic.asText()));
        List<TopicPartition> held = new ArrayList<>();
        member.get("held").forEach(p -> held.add(new TopicPartition(p.get(0).asText(), p.get(1).asInt())));
        int generation = member.get("generation").asInt(-1);
        if (generation >= 0) {
            assignor.onAssignment(
                    new Assignment(held), new ConsumerGroupMetadata("group", generation, "", Optional.empty()));
        }
        ByteBuffer userData = assignor.subscriptionUserData(new HashSet<>(topics));
        boolean keeps = assignor.supportedProtocols().contains(RebalanceProtocol.COOPERATIVE);
        Optional<String> rack = Optional.of(member.get("rack").asText()).filter(it -> !it.isEmpty());
        Subscription subscription = new Subscription(topics, userData, keeps ? held : List.of(), generation, rack);
        subscription.setGroupInstanceId(Optional.ofNullable(member.get("instance_id").textValue()));
        return subscription;
    }

    private static AbstractPartitionAssignor assignor(String name) {
        return switch (name) {
            case "range" -> new RangeAssignor();
            case "roundrobin" -> new RoundRobinAssignor();
            case "sticky" -> new StickyAssignor();
            case "cooperative-sticky" -> new CooperativeStickyAssignor();
            default -> throw new IllegalArgumentException(name);
        };
    }
}
