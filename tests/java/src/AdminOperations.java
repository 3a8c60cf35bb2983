import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.CreateTopicsOptions;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;

/** Changes and describes topics, and finds coordinators. */
final class AdminOperations {
    private AdminOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("create_topic", once(AdminOperations::createTopic));
        operations.put("delete_topic", once(AdminOperations::deleteTopic));
        operations.put("add_partitions", once(AdminOperations::addPartitions));
        operations.put("describe_topic", once(AdminOperations::describeTopic));
        operations.put("alter_topic_configs", once(AdminOperations::alterTopicConfigs));
        operations.put("delete_records", once(AdminOperations::deleteRecords));
        operations.put("elect_preferred_leaders", once(AdminOperations::electPreferredLeaders));
        operations.put("move_partition", once(AdminOperations::movePartition));
        operations.put("coordinator", once(AdminOperations::coordinator));
        operations.put("subscribe_to_metrics", once(AdminOperations::subscribeToMetrics));
    }

    /** A client per request, because tests kill brokers and replace whole clusters. */
    static Operation once(NamedClients.Query<Admin> query) {
        return request -> {
            Admin admin = Admin.create(clientConfigs(request));
            try {
                return query.run(admin, request);
            } finally {
                admin.close(Duration.ZERO);
            }
        };
    }

    /** A request's "client" has further settings, such as those of a login. */
    private static Map<String, Object> clientConfigs(Request request) {
        Map<String, Object> configs = new HashMap<>();
        request.fields().path("client").properties()
                .forEach(entry -> configs.put(entry.getKey(), entry.getValue().asText()));
        configs.put("bootstrap.servers", request.text("bootstrap"));
        configs.put("enable.metrics.push", false);
        return configs;
    }

    private static Object createTopic(Admin admin, Request request) throws Exception {
        NewTopic topic = newTopic(admin, request).configs(request.configs());
        admin.createTopics(List.of(topic)).all().get();
        int partitions = request.has("replicas")
                ? topic.replicasAssignments().size()
                : topic.numPartitions();
        Await.leaders(admin, topic.name(), leaders -> leaders.size() == partitions);
        return null;
    }

    /** Leaves nothing to the broker, which cannot choose before Kafka 2.4. */
    private static NewTopic newTopic(Admin admin, Request request) throws Exception {
        if (!request.has("replicas")) {
            int replicas = request.has("replication")
                    ? request.integer("replication")
                    : admin.describeCluster().nodes().get().size();
            int partitions = request.optionalInteger("partitions").orElse(1);
            return new NewTopic(request.text("topic"), partitions, (short) replicas);
        }
        Map<Integer, List<Integer>> assignment = new HashMap<>();
        for (var replicas : request.list("replicas", replicas -> replicas)) {
            List<Integer> ids = new ArrayList<>();
            replicas.forEach(id -> ids.add(id.intValue()));
            assignment.put(assignment.size(), ids);
        }
        return new NewTopic(request.text("topic"), assignment);
    }

    private static Object deleteTopic(Admin admin, Request request) throws Exception {
        String topic = request.text("topic");
        admin.deleteTopics(List.of(topic)).all().get();
        Await.leaders(admin, topic, Map::isEmpty);
        // ZooKeeper holds the name for a while after the brokers have dropped it.
        Await.condition("the name " + topic + " to be free", () -> {
            var trial = new CreateTopicsOptions().validateOnly(true);
            var created = admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1)), trial).all();
            return created.toCompletionStage().toCompletableFuture()
                    .handle((done, failure) -> failure == null).get();
        });
        return null;
    }

    private static Object addPartitions(Admin admin, Request request) throws Exception {
        String topic = request.text("topic");
        int total = request.integer("total");
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(total))).all().get();
        Await.leaders(admin, topic, leaders -> leaders.size() == total);
        return null;
    }

    private static Object describeTopic(Admin admin, Request request) throws Exception {
        return describe(admin, request.text("topic")).partitions().stream()
                .map(partition -> Replies.object(
                        "partition", partition.partition(),
                        "leader", idOrNull(partition.leader()),
                        "replicas", partition.replicas().stream().map(Node::id).toList(),
                        "isr", partition.isr().stream().map(Node::id).toList()))
                .toList();
    }

    private static Object alterTopicConfigs(Admin admin, Request request) throws Exception {
        var topic = new ConfigResource(ConfigResource.Type.TOPIC, request.text("topic"));
        Map<String, String> wanted = request.configs();
        List<AlterConfigOp> changes = new ArrayList<>();
        wanted.forEach((name, value) -> changes.add(new AlterConfigOp(
                new ConfigEntry(name, value),
                value == null ? AlterConfigOp.OpType.DELETE : AlterConfigOp.OpType.SET)));

        Config before = configOf(admin, topic);
        admin.incrementalAlterConfigs(Map.of(topic, changes)).all().get();
        Await.condition("the configs of " + topic.name(), () -> {
            Config now = configOf(admin, topic);
            // Brokers respell some values, so any change counts as well.
            return !now.equals(before) || wanted.keySet().stream()
                    .allMatch(name -> isSetTo(now.get(name), wanted.get(name)));
        });
        return null;
    }

    private static Object subscribeToMetrics(Admin admin, Request request) throws Exception {
        var subscription = new ConfigResource(ConfigResource.Type.CLIENT_METRICS, request.text("name"));
        Map<String, String> wanted = request.configs();
        List<AlterConfigOp> changes = new ArrayList<>();
        wanted.forEach((name, value) ->
                changes.add(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)));
        admin.incrementalAlterConfigs(Map.of(subscription, changes)).all().get();
        Await.condition("the subscription " + subscription.name(), () -> {
            Config now = configOf(admin, subscription);
            return wanted.keySet().stream().allMatch(name -> wanted.get(name).equals(now.get(name).value()));
        });
        return null;
    }

    private static Object deleteRecords(Admin admin, Request request) throws Exception {
        TopicPartition partition = request.topicPartition();
        var records = RecordsToDelete.beforeOffset(request.number("before"));
        var deleted = admin.deleteRecords(Map.of(partition, records));
        return deleted.lowWatermarks().get(partition).get().lowWatermark();
    }

    private static Object electPreferredLeaders(Admin admin, Request request) throws Exception {
        String topic = request.text("topic");
        Map<Integer, Integer> preferred = new HashMap<>();
        // A replica that has just restarted cannot be elected until it has caught up.
        Await.condition("the preferred leaders of " + topic, () -> {
            Set<TopicPartition> misplaced = new HashSet<>();
            for (var partition : describe(admin, topic).partitions()) {
                Integer first = partition.replicas().get(0).id();
                preferred.put(partition.partition(), first);
                if (!first.equals(idOrNull(partition.leader()))) {
                    misplaced.add(new TopicPartition(topic, partition.partition()));
                }
            }
            if (!misplaced.isEmpty()) {
                admin.electLeaders(ElectionType.PREFERRED, misplaced).all().get();
            }
            return true;
        });
        Await.leaders(admin, topic, preferred::equals);
        return null;
    }

    private static Object movePartition(Admin admin, Request request) throws Exception {
        TopicPartition partition = request.topicPartition();
        List<Integer> replicas = request.list("replicas", id -> id.intValue());
        var target = Optional.of(new NewPartitionReassignment(replicas));
        Await.condition("the move of " + partition, () -> {
            var now = describe(admin, partition.topic()).partitions().get(partition.partition());
            if (!now.replicas().stream().map(Node::id).toList().equals(replicas)) {
                admin.alterPartitionReassignments(Map.of(partition, target)).all().get();
                return false;
            }
            admin.electLeaders(ElectionType.PREFERRED, Set.of(partition)).partitions().get();
            return replicas.get(0).equals(idOrNull(now.leader()));
        });
        return null;
    }

    private static Object coordinator(Admin admin, Request request) throws Exception {
        String group = request.text("group");
        // Succeeds only once a live coordinator has loaded the group's offsets.
        admin.listConsumerGroupOffsets(group).all().get();
        return Await.value("the coordinator of " + group, () -> {
            Node anyBroker = admin.describeCluster().nodes().get().iterator().next();
            return new BrokerProbe(anyBroker).coordinator(group);
        });
    }

    private static TopicDescription describe(Admin admin, String topic) throws Exception {
        return admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic);
    }

    private static Config configOf(Admin admin, ConfigResource topic) throws Exception {
        return admin.describeConfigs(List.of(topic)).all().get().get(topic);
    }

    private static boolean isSetTo(ConfigEntry entry, String value) {
        boolean isSet =
                entry != null && entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG;
        return isSet ? entry.value().equals(value) : value == null;
    }

    private static Integer idOrNull(Node node) {
        return node == null || node.id() < 0 ? null : Integer.valueOf(node.id());
    }
}
