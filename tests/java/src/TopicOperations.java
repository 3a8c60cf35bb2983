import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.DescribeConfigsOptions;
import org.apache.kafka.clients.admin.ListConfigResourcesOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.config.ConfigResource;

/** Reads all that Java knows of topics, offsets and configs, and changes configs of every kind. */
final class TopicOperations {
    private static final Map<String, OffsetSpec> PLACES = Map.of(
            "Earliest", OffsetSpec.earliest(),
            "Latest", OffsetSpec.latest(),
            "MaxTimestamp", OffsetSpec.maxTimestamp(),
            "EarliestLocal", OffsetSpec.earliestLocal(),
            "LatestTiered", OffsetSpec.latestTiered(),
            "EarliestPendingUpload", OffsetSpec.earliestPendingUpload());

    private TopicOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("topic_details", AdminOperations.once(TopicOperations::topicDetails));
        operations.put("find_offset", AdminOperations.once(TopicOperations::findOffset));
        operations.put("explain_configs", AdminOperations.once(TopicOperations::explainConfigs));
        operations.put("alter_config", AdminOperations.once(TopicOperations::alterConfig));
        operations.put("config_resources", AdminOperations.once(TopicOperations::configResources));
    }

    private static Object topicDetails(Admin admin, Request request) throws Exception {
        String name = request.text("topic");
        var topic = admin.describeTopics(List.of(name)).allTopicNames().get().get(name);
        var id = topic.topicId();
        List<Object> eligible = new ArrayList<>();
        topic.partitions().forEach(partition ->
                eligible.add(partition.elr().stream().map(Node::id).toList()));
        return Replies.object(
                "id", "%016x%016x".formatted(id.getMostSignificantBits(), id.getLeastSignificantBits()),
                "eligible", eligible);
    }

    private static Object findOffset(Admin admin, Request request) throws Exception {
        var partition = request.topicPartition();
        var found = admin.listOffsets(Map.of(partition, PLACES.get(request.text("place"))))
                .partitionResult(partition).get();
        return List.of(found.offset(), found.timestamp());
    }

    private static Object explainConfigs(Admin admin, Request request) throws Exception {
        var options = new DescribeConfigsOptions().includeSynonyms(true).includeDocumentation(true);
        var resource = resource(request);
        Map<String, Object> entries = new TreeMap<>();
        for (var entry : admin.describeConfigs(List.of(resource), options).all().get().get(resource).entries()) {
            entries.put(entry.name(), Replies.object(
                    "value", entry.value(),
                    "source", entry.source().name(),
                    "type", entry.type().name(),
                    "synonyms", entry.synonyms().stream().map(ConfigEntry.ConfigSynonym::name).toList(),
                    "documentation", entry.documentation()));
        }
        return entries;
    }

    private static Object alterConfig(Admin admin, Request request) throws Exception {
        var entry = new ConfigEntry(request.text("key"), request.optionalText("value").orElse(null));
        var change = new AlterConfigOp(entry, AlterConfigOp.OpType.valueOf(request.text("change")));
        admin.incrementalAlterConfigs(Map.of(resource(request), List.of(change))).all().get();
        return null;
    }

    private static Object configResources(Admin admin, Request request) throws Exception {
        var types = Set.of(ConfigResource.Type.valueOf(request.text("type")));
        var resources = admin.listConfigResources(types, new ListConfigResourcesOptions()).all().get();
        return resources.stream().map(ConfigResource::name).sorted().toList();
    }

    private static ConfigResource resource(Request request) {
        return new ConfigResource(ConfigResource.Type.valueOf(request.text("type")), request.text("name"));
    }
}
