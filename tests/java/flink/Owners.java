import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.flink.connector.kafka.source.enumerator.KafkaSourceEnumerator;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads lines of "TOPIC PARTITION PARALLELISM", and prints the subtask that each goes to. It asks
 * Flink's own enumerator, whose rule is not public.
 */
public class Owners {
    public static void main(String[] args) throws Exception {
        var owner = KafkaSourceEnumerator.class.getDeclaredMethod(
                "getSplitOwner", TopicPartition.class, int.class);
        owner.setAccessible(true);
        for (var line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
            var words = line.split(" ");
            var partition = new TopicPartition(words[0], Integer.parseInt(words[1]));
            System.out.println(owner.invoke(null, partition, Integer.parseInt(words[2])));
        }
    }
}
