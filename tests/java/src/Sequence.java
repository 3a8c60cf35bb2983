import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** Generates numbered records, for volumes too large to pass as JSON. */
final class Sequence {
    private Sequence() {}

    static Object send(Producer<byte[], byte[]> producer, Request request) throws Exception {
        String topic = request.text("topic");
        long count = request.number("count");
        long first = request.optionalNumber("first").orElse(0L);
        int size = request.optionalInteger("size").orElse(0);
        Optional<Integer> onlyPartition = request.optionalInteger("partition");
        Optional<Long> perSecond = request.optionalNumber("per_second");
        int partitions = producer.partitionsFor(topic).size();

        Map<TopicPartition, Long> ends = new ConcurrentHashMap<>();
        AtomicReference<Exception> failure = new AtomicReference<>();
        Callback track = (record, error) -> {
            if (error == null) {
                ends.merge(
                        new TopicPartition(topic, record.partition()),
                        record.offset() + 1,
                        Math::max);
            } else {
                failure.compareAndSet(null, error);
            }
        };

        long started = System.nanoTime();
        for (long sent = 0; sent < count && failure.get() == null; sent++) {
            if (perSecond.isPresent()) {
                long due = started + TimeUnit.SECONDS.toNanos(sent) / perSecond.get();
                TimeUnit.NANOSECONDS.sleep(due - System.nanoTime());
            }
            long index = first + sent;
            int partition = onlyPartition.orElse((int) (index % partitions));
            producer.send(new ProducerRecord<>(topic, partition, null, value(index, size)), track);
        }
        producer.flush();
        if (failure.get() != null) {
            throw failure.get();
        }
        return Replies.offsets(ends);
    }

    private static byte[] value(long index, int size) {
        String digits = Long.toString(index);
        String padding = "0".repeat(Math.max(0, size - digits.length()));
        return (padding + digits).getBytes(StandardCharsets.US_ASCII);
    }
}
