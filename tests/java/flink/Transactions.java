import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Properties;
import org.apache.flink.connector.kafka.sink.internal.FlinkKafkaInternalProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Does what Flink's sink does on either side of a crash. After a line with the bootstrap servers,
 * "commit ID PRODUCER EPOCH" finishes a transaction, and "prepare ID TOPIC VALUE" leaves one open and
 * prints its producer id and epoch.
 */
public class Transactions {
    public static void main(String[] args) throws Exception {
        var lines = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
        var settings = new Properties();
        settings.put("bootstrap.servers", lines.get(0));
        settings.put("key.serializer", StringSerializer.class);
        settings.put("value.serializer", StringSerializer.class);
        for (var line : lines.subList(1, lines.size())) {
            var words = line.split(" ");
            var producer = new FlinkKafkaInternalProducer<String, String>(settings, words[1]);
            if (words[0].equals("commit")) {
                producer.resumeTransaction(Long.parseLong(words[2]), Short.parseShort(words[3]));
                producer.commitTransaction();
            } else {
                producer.initTransactions();
                producer.beginTransaction();
                producer.send(new ProducerRecord<>(words[2], words[3])).get();
                producer.precommitTransaction();
                System.out.println(producer.getProducerId() + " " + producer.getEpoch());
            }
        }
        // Closing a producer could abort its transaction.
        Runtime.getRuntime().halt(0);
    }
}
