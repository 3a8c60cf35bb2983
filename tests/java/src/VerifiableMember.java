import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.tools.VerifiableConsumer;

/** Kafka's {@code VerifiableConsumer} on a thread, which spares each member the start of a JVM. */
final class VerifiableMember implements AutoCloseable {
    private static final int NO_MESSAGE_LIMIT = -1;
    private static final int CLOSE_TIMEOUT_MILLIS = 30_000;

    private final BlockingQueue<String> events = new LinkedBlockingQueue<>();
    private final VerifiableConsumer tool;

    private VerifiableMember(Request request) {
        Map<String, Object> configs = request.clientConfigs();
        configs.put("enable.auto.commit", false);
        var consumer =
                new KafkaConsumer<>(configs, new StringDeserializer(), new StringDeserializer());
        var output = new PrintStream(OutputStream.nullOutputStream()) {
            @Override
            public void println(String event) {
                events.add(event);
            }
        };
        boolean autoCommit = false;
        boolean asyncCommit = false;
        boolean verbose = false;
        tool = new VerifiableConsumer(consumer, output, request.text("topic"), NO_MESSAGE_LIMIT,
                autoCommit, asyncCommit, verbose, CLOSE_TIMEOUT_MILLIS);
        new Thread(tool::run).start();
    }

    static void register(Map<String, Operation> operations) {
        var named = new NamedClients<VerifiableMember>();
        operations.put("member_open", named.open(VerifiableMember::new));
        operations.put("member_events", named.query((member, request) -> member.takeEvents()));
        operations.put("member_leave", named.action((member, request) -> member.tool.close()));
        operations.put("member_close", named.close());
    }

    private List<String> takeEvents() {
        List<String> taken = new ArrayList<>();
        events.drainTo(taken);
        return taken;
    }

    @Override
    public void close() {
        tool.close();
    }
}
