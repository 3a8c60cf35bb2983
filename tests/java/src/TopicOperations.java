import java.util.Map;

final class TopicOperations {
    private TopicOperations() {}

    static void register(Map<String, Operation> operations) {}
}
