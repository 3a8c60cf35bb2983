import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes records, in one request or through a named producer. */
final class ProducerOperations {
    private ProducerOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("produce", once(ProducerOperations::send));
        operations.put("produce_sequence", once(Sequence::send));

        var named = new NamedClients<Producer<byte[], byte[]>>();
        operations.put("producer_open", named.open(ProducerOperations::open));
        operations.put("producer_begin", named.action((p, request) -> p.beginTransaction()));
        operations.put("producer_send", named.query(ProducerOperations::send));
        operations.put("producer_commit", named.action((p, request) -> p.commitTransaction()));
        operations.put("producer_abort", named.action((p, request) -> p.abortTransaction()));
        operations.put("producer_close", named.close());
    }

    private static Operation once(NamedClients.Query<Producer<byte[], byte[]>> query) {
        return request -> {
            Producer<byte[], byte[]> producer = open(request);
            try {
                return query.run(producer, request);
            } finally {
                producer.close(Duration.ZERO);
            }
        };
    }

    private static Producer<byte[], byte[]> open(Request request) {
        Map<String, Object> configs = request.clientConfigs();
        // A new leader may refuse a producer's first batch and accept its second. Java then retries
        // the first in vain until it expires (KAFKA-14359).
        configs.putIfAbsent("max.in.flight.requests.per.connection", 1);
        var producer =
                new KafkaProducer<>(configs, new ByteArraySerializer(), new ByteArraySerializer());
        if (configs.containsKey("transactional.id")) {
            try {
                producer.initTransactions();
            } catch (RuntimeException failure) {
                producer.close(Duration.ZERO);
                throw failure;
            }
        }
        return producer;
    }

    private static Object send(Producer<byte[], byte[]> producer, Request request)
            throws ExecutionException, InterruptedException {
        // All are parsed first, so that a malformed request writes nothing.
        var records = request.list("records", record -> parse(new Request(record), request));
        List<Future<RecordMetadata>> sent = records.stream().map(producer::send).toList();
        producer.flush();
        List<Object> results = new ArrayList<>();
        for (Future<RecordMetadata> result : sent) {
            results.add(Replies.produced(result.get()));
        }
        return results;
    }

    private static ProducerRecord<byte[], byte[]> parse(Request record, Request request) {
        return new ProducerRecord<>(
                (record.has("topic") ? record : request).text("topic"),
                record.optionalInteger("partition").orElse(null),
                record.optionalNumber("timestamp").orElse(null),
                record.bytesOrNull("key"),
                record.bytesOrNull("value"),
                record.has("headers") ? record.list("headers", ProducerOperations::header) : null);
    }

    private static Header header(JsonNode pair) {
        JsonNode value = pair.required(1);
        return new RecordHeader(
                pair.required(0).asText(),
                value.isNull() ? null : Base64.getDecoder().decode(value.asText()));
    }
}
