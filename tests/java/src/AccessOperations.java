import java.util.Map;

final class AccessOperations {
    private AccessOperations() {}

    static void register(Map<String, Operation> operations) {}
}
