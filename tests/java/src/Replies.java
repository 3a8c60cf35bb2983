import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;

/** The shapes in which the Java client's results are reported. */
final class Replies {
    private Replies() {}

    /** Unlike {@code Map.of}, keeps the order and allows null values. */
    static Map<String, Object> object(Object... namesAndValues) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            object.put((String) namesAndValues[i], namesAndValues[i + 1]);
        }
        return object;
    }

    /** One row per partition, sorted so that tests can compare whole replies. */
    static List<Map<String, Object>> rows(
            Collection<TopicPartition> partitions,
            Function<TopicPartition, Map<String, Object>> columns) {
        List<TopicPartition> sorted = new ArrayList<>(partitions);
        sorted.sort(
                Comparator.comparing(TopicPartition::topic)
                        .thenComparingInt(TopicPartition::partition));
        List<Map<String, Object>> rows = new ArrayList<>();
        for (TopicPartition partition : sorted) {
            var row = object("topic", partition.topic(), "partition", partition.partition());
            row.putAll(columns.apply(partition));
            rows.add(row);
        }
        return rows;
    }

    static List<Map<String, Object>> offsets(Map<TopicPartition, Long> offsets) {
        return rows(offsets.keySet(), partition -> object("offset", offsets.get(partition)));
    }

    static Map<String, Object> committed(OffsetAndMetadata commit) {
        if (commit == null) {
            return object("offset", null, "metadata", null, "leader_epoch", null);
        }
        return object(
                "offset", commit.offset(),
                "metadata", commit.metadata(),
                "leader_epoch", commit.leaderEpoch().orElse(null));
    }

    static Map<String, Object> foundByTime(OffsetAndTimestamp found) {
        if (found == null) {
            return object("offset", null, "timestamp", null, "leader_epoch", null);
        }
        return object(
                "offset", found.offset(),
                "timestamp", found.timestamp(),
                "leader_epoch", found.leaderEpoch().orElse(null));
    }

    static Map<String, Object> produced(RecordMetadata record) {
        return object(
                "topic", record.topic(),
                "partition", record.partition(),
                "offset", record.offset(),
                "timestamp", record.timestamp());
    }

    static Map<String, Object> consumed(ConsumerRecord<byte[], byte[]> record) {
        List<List<String>> headers = new ArrayList<>();
        for (var header : record.headers()) {
            headers.add(Arrays.asList(header.key(), base64(header.value())));
        }
        return object(
                "topic", record.topic(),
                "partition", record.partition(),
                "offset", record.offset(),
                "timestamp", record.timestamp(),
                "timestamp_type", record.timestampType().name,
                "leader_epoch", record.leaderEpoch().orElse(null),
                "key", base64(record.key()),
                "value", base64(record.value()),
                "headers", headers);
    }

    private static String base64(byte[] bytes) {
        return bytes == null ? null : Base64.getEncoder().encodeToString(bytes);
    }
}
