import java.util.Map;

final class ClusterOperations {
    private ClusterOperations() {}

    static void register(Map<String, Operation> operations) {}
}
