import java.util.Map;

final class TransactionOperations {
    private TransactionOperations() {}

    static void register(Map<String, Operation> operations) {}
}
