import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;

/** Tells which settings Java's clients have, and what they make of them. Nothing connects. */
final class ConfigOperations {
    private ConfigOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("config_keys", request -> keys());
        operations.put(
                "client_id",
                request -> new AdminClientConfig(request.clientConfigs()).getString("client.id"));
    }

    private static Set<String> keys() {
        Set<String> keys = new TreeSet<>(ProducerConfig.configNames());
        keys.addAll(ConsumerConfig.configNames());
        keys.addAll(AdminClientConfig.configNames());
        return keys;
    }
}
