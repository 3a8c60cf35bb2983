import java.util.Map;

final class GroupOperations {
    private GroupOperations() {}

    static void register(Map<String, Operation> operations) {}
}
