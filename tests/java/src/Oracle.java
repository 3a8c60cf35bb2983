import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Serves one JSON request per line of standard input, concurrently, until that input ends. */
final class Oracle {
    private static final int GRACE_SECONDS = 10;

    private final ObjectMapper json = new ObjectMapper();
    private final Map<String, Operation> operations = new HashMap<>();
    private final PrintStream replies = System.out;

    private Oracle() {
        AdminOperations.register(operations);
        AccessOperations.register(operations);
        ClusterOperations.register(operations);
        GroupOperations.register(operations);
        TopicOperations.register(operations);
        TransactionOperations.register(operations);
        ConfigOperations.register(operations);
        ProducerOperations.register(operations);
        ConsumerOperations.register(operations);
        ShareOperations.register(operations);
        VerifiableMember.register(operations);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Oracle oracle = new Oracle();
        // Nothing a library prints may end up among the replies.
        System.setOut(System.err);
        oracle.serve();
        // Clients that were left open have threads that would keep the JVM alive.
        System.exit(0);
    }

    private void serve() throws IOException, InterruptedException {
        // Unbounded, because a waiting poll may depend on a later request.
        ExecutorService workers = Executors.newCachedThreadPool();
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        input.lines()
                .filter(line -> !line.isBlank())
                .forEach(line -> workers.execute(() -> send(answer(line))));
        workers.shutdown();
        workers.awaitTermination(GRACE_SECONDS, TimeUnit.SECONDS);
    }

    private ObjectNode answer(String line) {
        ObjectNode reply = json.createObjectNode().putNull("id");
        try {
            JsonNode fields = json.readTree(line);
            reply.set("id", fields.get("id"));
            Request request = new Request(fields);
            Operation operation = operations.get(request.text("op"));
            if (operation == null) {
                throw new IllegalArgumentException("unknown op " + request.text("op"));
            }
            reply.set("ok", json.valueToTree(operation.run(request)));
        } catch (Throwable thrown) { // Even an Error gets a reply, or its test would hang.
            Throwable cause = thrown instanceof ExecutionException ? thrown.getCause() : thrown;
            reply.put("error", cause.getClass().getSimpleName());
            reply.put("message", String.valueOf(cause.getMessage()));
        }
        return reply;
    }

    private void send(ObjectNode reply) {
        replies.writeBytes((reply + "\n").getBytes(StandardCharsets.UTF_8));
        replies.flush();
    }
}
