import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.function.BiConsumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Fills a topic with seeded random values, unless it is full, and prints their tally.
 *
 * <p>Arguments: BOOTSTRAP TOPIC PARTITIONS RECORDS VALUE_BYTES [SETTING=VALUE]...
 */
record Fill(String bootstrap, String topic, int partitions, long records, int valueBytes) {
    private static final long SEED = 1;

    public static void main(String[] args) throws Exception {
        var fill = new Fill(args[0], args[1], Integer.parseInt(args[2]),
                Long.parseLong(args[3]), Integer.parseInt(args[4]));
        fill.ensureFull(List.of(args).subList(5, args.length));
        var tally = new Tally();
        fill.generate((partition, value) -> tally.add(null, value));
        System.out.println(tally);
    }

    private void ensureFull(List<String> settings) throws ExecutionException, InterruptedException {
        try (var admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
            if (!admin.listTopics().names().get().contains(topic)) {
                admin.createTopics(List.of(new NewTopic(topic, partitions, (short) 1))).all().get();
                // Also waits for the leaders, without which the first batches would be retried.
                storedRecords(admin);
                produce(settings);
            }
            long stored = storedRecords(admin);
            if (stored != records) {
                throw new IllegalStateException(topic + " holds " + stored + " records, not " + records);
            }
        }
    }

    private long storedRecords(Admin admin) throws ExecutionException, InterruptedException {
        var ends = new HashMap<TopicPartition, OffsetSpec>();
        for (int partition = 0; partition < partitions; partition++) {
            ends.put(new TopicPartition(topic, partition), OffsetSpec.latest());
        }
        return admin.listOffsets(ends).all().get().values().stream().mapToLong(end -> end.offset()).sum();
    }

    private void produce(List<String> settings) {
        var config = new HashMap<String, Object>(Map.of("bootstrap.servers", bootstrap));
        for (String setting : settings) {
            String[] nameAndValue = setting.split("=", 2);
            config.put(nameAndValue[0], nameAndValue[1]);
        }
        var serializer = new ByteArraySerializer();
        try (var producer = new KafkaProducer<>(config, serializer, serializer)) {
            generate((partition, value) -> producer.send(new ProducerRecord<>(topic, partition, null, value)));
        }
    }

    private void generate(BiConsumer<Integer, byte[]> sink) {
        var random = new SplittableRandom(SEED);
        for (long index = 0; index < records; index++) {
            var value = new byte[valueBytes];
            random.nextBytes(value);
            sink.accept((int) (index % partitions), value);
        }
    }
}
