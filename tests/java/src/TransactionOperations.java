import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;

/** Describes producers and transactions, and ends them from outside. */
final class TransactionOperations {
    private TransactionOperations() {}

    static void register(Map<String, Operation> operations) {
        Map<String, NamedClients.Query<Admin>> queries = Map.of(
                "describe_producers", TransactionOperations::describeProducers,
                "describe_transaction", TransactionOperations::describeTransaction,
                "list_transactions", TransactionOperations::listTransactions,
                "abort_transaction", TransactionOperations::abortTransaction,
                "fence_producer", TransactionOperations::fenceProducer,
                "set_transaction_version", TransactionOperations::setTransactionVersion);
        queries.forEach((name, query) -> operations.put(name, AdminOperations.once(query)));
    }

    private static Object describeProducers(Admin admin, Request request) throws Exception {
        var partition = request.topicPartition();
        var state = admin.describeProducers(List.of(partition)).partitionResult(partition).get();
        return state.activeProducers().stream()
                .sorted(Comparator.comparing(ProducerState::producerId))
                .map(TransactionOperations::fieldsOf)
                .toList();
    }

    private static Map<String, Object> fieldsOf(ProducerState producer) {
        Map<String, Object> fields = new HashMap<>();
        fields.put("producer_id", producer.producerId());
        fields.put("epoch", producer.producerEpoch());
        fields.put("last_sequence", producer.lastSequence());
        fields.put("last_timestamp", producer.lastTimestamp());
        fields.put("coordinator_epoch", producer.coordinatorEpoch().orElse(-1));
        fields.put("start_offset", producer.currentTransactionStartOffset().orElse(-1));
        return fields;
    }

    private static Object describeTransaction(Admin admin, Request request) throws Exception {
        String id = request.text("transactional_id");
        var described = admin.describeTransactions(List.of(id)).description(id).get();
        return Map.of(
                "state", described.state().toString(),
                "producer_id", described.producerId(),
                "epoch", described.producerEpoch(),
                "timeout_ms", described.transactionTimeoutMs(),
                "start_time", described.transactionStartTimeMs().orElse(-1),
                "coordinator", described.coordinatorId(),
                "partitions",
                described.topicPartitions().stream().map(Object::toString).sorted().toList());
    }

    private static Object listTransactions(Admin admin, Request request) throws Exception {
        var options = new ListTransactionsOptions()
                .filterProducerIds(request.list("producer_ids", id -> id.longValue()));
        Map<String, Object> listed = new HashMap<>();
        admin.listTransactions(options).allByBrokerId().get().forEach((broker, listings) ->
                listings.forEach(it -> listed.put(
                        it.transactionalId(),
                        List.of(it.producerId(), it.state().toString(), broker))));
        return listed;
    }

    private static Object abortTransaction(Admin admin, Request request) throws Exception {
        var spec = new AbortTransactionSpec(
                request.topicPartition(),
                request.number("producer_id"),
                (short) request.integer("epoch"),
                request.integer("coordinator_epoch"));
        return admin.abortTransaction(spec).all().get();
    }

    private static Object fenceProducer(Admin admin, Request request) throws Exception {
        String id = request.text("transactional_id");
        var fenced = admin.fenceProducers(List.of(id));
        return List.of(fenced.producerId(id).get(), fenced.epochId(id).get());
    }

    /** Level 2 is the highest, so any other is reached by a downgrade. */
    private static Object setTransactionVersion(Admin admin, Request request) throws Exception {
        short level = (short) request.integer("level");
        var way = level == 2
                ? FeatureUpdate.UpgradeType.UPGRADE
                : FeatureUpdate.UpgradeType.SAFE_DOWNGRADE;
        var update = Map.of("transaction.version", new FeatureUpdate(level, way));
        return admin.updateFeatures(update, new UpdateFeaturesOptions()).all().get();
    }
}
