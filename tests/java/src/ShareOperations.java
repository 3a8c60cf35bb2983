import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Named members of share groups, which acknowledge explicitly. */
final class ShareOperations {
    private ShareOperations() {}

    static void register(Map<String, Operation> operations) {
        var named = new NamedClients<Member>();
        operations.put("share_open", named.open(Member::new));
        operations.put("share_poll", named.query(Member::poll));
        operations.put("share_acknowledge", named.action(Member::acknowledge));
        operations.put("share_close", named.close());
    }

    private static final class Member extends KafkaShareConsumer<byte[], byte[]> {
        private final List<ConsumerRecord<byte[], byte[]>> held = new ArrayList<>();

        Member(Request request) {
            super(configs(request), new ByteArrayDeserializer(), new ByteArrayDeserializer());
            subscribe(request.list("topics", JsonNode::asText));
        }

        private static Map<String, Object> configs(Request request) {
            Map<String, Object> configs = request.clientConfigs();
            configs.put("share.acknowledgement.mode", "explicit");
            return configs;
        }

        Object poll(Request request) {
            poll(Duration.ofMillis(request.number("timeout_ms"))).forEach(held::add);
            return held.stream().map(Member::delivered).toList();
        }

        private static Object delivered(ConsumerRecord<byte[], byte[]> record) {
            Map<String, Object> fields = new HashMap<>(Replies.consumed(record));
            fields.put("delivery_count", record.deliveryCount().orElseThrow());
            return fields;
        }

        void acknowledge(Request request) {
            AcknowledgeType type = AcknowledgeType.valueOf(request.text("type"));
            held.forEach(record -> acknowledge(record, type));
            held.clear();
            for (var failure : commitSync().values()) {
                if (failure.isPresent()) {
                    throw failure.get();
                }
            }
        }
    }
}
