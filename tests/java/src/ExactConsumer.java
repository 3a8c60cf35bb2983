import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A Java consumer that never moves past a record it has not reported. */
final class ExactConsumer extends KafkaConsumer<byte[], byte[]> {
    private KafkaException deferred;

    ExactConsumer(Request request) {
        super(oneRecordPerPoll(request), new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    /** Seeking back over a surplus instead would disturb the positions and epochs under test. */
    private static Map<String, Object> oneRecordPerPoll(Request request) {
        Map<String, Object> configs = request.clientConfigs();
        configs.put("max.poll.records", 1);
        return configs;
    }

    /** An error that follows some records is thrown by the next call, so that both are seen. */
    List<ConsumerRecord<byte[], byte[]>> take(long count, Duration timeout) {
        if (deferred != null) {
            KafkaException error = deferred;
            deferred = null;
            throw error;
        }
        List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
        long deadline = System.nanoTime() + timeout.toNanos();
        long remaining = timeout.toNanos();
        try {
            while (records.size() < count && remaining >= 0) {
                poll(Duration.ofNanos(remaining)).forEach(records::add);
                remaining = deadline - System.nanoTime();
            }
        } catch (KafkaException error) {
            if (records.isEmpty()) {
                throw error;
            }
            deferred = error;
        }
        return records;
    }
}
