import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Exposes the calls of named Java consumers. */
final class ConsumerOperations {
    private static final long DEFAULT_POLL_MILLIS = 30_000;

    private ConsumerOperations() {}

    static void register(Map<String, Operation> operations) {
        var named = new NamedClients<ExactConsumer>();
        operations.put("consumer_open", named.open(ExactConsumer::new));
        operations.put("consumer_close", named.close());
        operations.put("read_committed", ConsumerOperations::readCommitted);

        Map<String, NamedClients.Action<ExactConsumer>> actions = Map.of(
                "assign", (consumer, request) -> consumer.assign(request.partitions()),
                "subscribe", (consumer, request) ->
                        consumer.subscribe(request.list("topics", JsonNode::asText)),
                "unsubscribe", (consumer, request) -> consumer.unsubscribe(),
                "seek", (consumer, request) ->
                        consumer.seek(request.topicPartition(), offset(request)),
                "seek_to_beginning", (consumer, request) ->
                        consumer.seekToBeginning(request.partitions()),
                "seek_to_end", (consumer, request) -> consumer.seekToEnd(request.partitions()),
                "pause", (consumer, request) -> consumer.pause(request.partitions()),
                "resume", (consumer, request) -> consumer.resume(request.partitions()),
                "commit", ConsumerOperations::commit);
        actions.forEach((name, action) -> operations.put("consumer_" + name, named.action(action)));

        Map<String, NamedClients.Query<ExactConsumer>> queries = Map.of(
                "poll", ConsumerOperations::poll,
                "assignment", (consumer, request) ->
                        Replies.rows(consumer.assignment(), partition -> Map.of()),
                "position", (consumer, request) -> consumer.position(request.topicPartition()),
                "committed", ConsumerOperations::committed,
                "offsets_for_times", ConsumerOperations::offsetsForTimes,
                "beginning_offsets", (consumer, request) ->
                        Replies.offsets(consumer.beginningOffsets(request.partitions())),
                "end_offsets", (consumer, request) ->
                        Replies.offsets(consumer.endOffsets(request.partitions())));
        queries.forEach((name, query) -> operations.put("consumer_" + name, named.query(query)));
    }

    private static Object poll(ExactConsumer consumer, Request request) {
        long count = request.optionalNumber("count").orElse(Long.MAX_VALUE);
        long millis = request.optionalNumber("timeout_ms").orElse(DEFAULT_POLL_MILLIS);
        return consumer.take(count, Duration.ofMillis(millis)).stream()
                .map(Replies::consumed)
                .toList();
    }

    private static Object readCommitted(Request request) {
        Map<String, Object> configs = request.clientConfigs();
        configs.put("isolation.level", "read_committed");
        var partition = request.topicPartition();
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaConsumer<>(configs, bytes, bytes)) {
            consumer.assign(Set.of(partition));
            consumer.seekToBeginning(Set.of(partition));
            long end = consumer.endOffsets(Set.of(partition)).get(partition);
            List<Object> records = new ArrayList<>();
            while (consumer.position(partition) < end) {
                consumer.poll(Duration.ofMillis(100)).forEach(it -> records.add(Replies.consumed(it)));
            }
            return records;
        }
    }

    private static void commit(ExactConsumer consumer, Request request) {
        if (request.has("offsets")) {
            consumer.commitSync(request.byPartition("offsets", ConsumerOperations::offset));
        } else {
            consumer.commitSync();
        }
    }

    private static Object committed(ExactConsumer consumer, Request request) {
        var partitions = Set.copyOf(request.partitions());
        var commits = consumer.committed(partitions);
        return Replies.rows(partitions, partition -> Replies.committed(commits.get(partition)));
    }

    private static Object offsetsForTimes(ExactConsumer consumer, Request request) {
        var times = request.byPartition("partitions", item -> item.number("timestamp"));
        var found = consumer.offsetsForTimes(times);
        return Replies.rows(times.keySet(), partition -> Replies.foundByTime(found.get(partition)));
    }

    private static OffsetAndMetadata offset(Request request) {
        return new OffsetAndMetadata(
                request.number("offset"),
                request.optionalInteger("leader_epoch"),
                request.optionalText("metadata").orElse(""));
    }
}
