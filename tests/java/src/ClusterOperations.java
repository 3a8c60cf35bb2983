import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.admin.QuorumInfo;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartitionReplica;

/** Describes and changes brokers, replicas, features and the quorum. None waits for the brokers. */
final class ClusterOperations {
    private ClusterOperations() {}

    static void register(Map<String, Operation> operations) {
        Map<String, NamedClients.Query<Admin>> queries = Map.of(
                "describe_brokers", ClusterOperations::describeBrokers,
                "describe_quorum", ClusterOperations::describeQuorum,
                "describe_features", ClusterOperations::describeFeatures,
                "upgrade_feature", ClusterOperations::upgradeFeature,
                "start_reassignment", ClusterOperations::startReassignment,
                "list_reassignments", ClusterOperations::listReassignments,
                "describe_log_dirs", ClusterOperations::describeLogDirs,
                "move_to_log_dir", ClusterOperations::moveToLogDir);
        queries.forEach((name, query) -> operations.put(name, AdminOperations.once(query)));
    }

    private static Object describeBrokers(Admin admin, Request request) throws Exception {
        var options = new DescribeClusterOptions()
                .includeFencedBrokers(request.fields().path("fenced").asBoolean());
        return admin.describeCluster(options).nodes().get().stream()
                .sorted(Comparator.comparingInt(Node::id))
                .map(node -> Replies.object(
                        "id", node.id(),
                        "address", node.host() + ":" + node.port(),
                        "rack", node.rack(),
                        "fenced", node.isFenced()))
                .toList();
    }

    private static Object describeQuorum(Admin admin, Request request) throws Exception {
        QuorumInfo quorum = admin.describeMetadataQuorum().quorumInfo().get();
        List<Object> voters = new ArrayList<>();
        for (int id : quorum.voters().stream().map(voter -> voter.replicaId()).sorted().toList()) {
            var listeners = Optional.ofNullable(quorum.nodes().get(id)).stream()
                    .flatMap(node -> node.endpoints().stream())
                    .map(at -> at.listener() + "://" + at.host() + ":" + at.port());
            voters.add(Replies.object("id", id, "listeners", listeners.toList()));
        }
        return Replies.object(
                "leader", quorum.leaderId(),
                "epoch", quorum.leaderEpoch(),
                "high_watermark", quorum.highWatermark(),
                "voters", voters);
    }

    private static Object describeFeatures(Admin admin, Request request) throws Exception {
        var features = admin.describeFeatures().featureMetadata().get();
        Map<String, Object> supported = new TreeMap<>();
        Map<String, Object> finalized = new TreeMap<>();
        features.supportedFeatures().forEach(
                (name, range) -> supported.put(name, List.of(range.minVersion(), range.maxVersion())));
        features.finalizedFeatures().forEach(
                (name, range) -> finalized.put(name, range.maxVersionLevel()));
        return Replies.object("supported", supported, "finalized", finalized);
    }

    private static Object upgradeFeature(Admin admin, Request request) throws Exception {
        var update = new FeatureUpdate((short) request.integer("level"), FeatureUpdate.UpgradeType.UPGRADE);
        var updates = Map.of(request.text("feature"), update);
        return admin.updateFeatures(updates, new UpdateFeaturesOptions()).all().get();
    }

    private static Object startReassignment(Admin admin, Request request) throws Exception {
        var target = new NewPartitionReassignment(request.list("replicas", id -> id.intValue()));
        var moves = Map.of(request.topicPartition(), Optional.of(target));
        return admin.alterPartitionReassignments(moves).all().get();
    }

    private static Object listReassignments(Admin admin, Request request) throws Exception {
        var moves = admin.listPartitionReassignments().reassignments().get();
        return Replies.rows(moves.keySet(), partition -> Replies.object(
                "replicas", moves.get(partition).replicas(),
                "adding", moves.get(partition).addingReplicas(),
                "removing", moves.get(partition).removingReplicas()));
    }

    /** Gives each directory of one broker, by path, with the replicas of one topic. */
    private static Object describeLogDirs(Admin admin, Request request) throws Exception {
        int broker = request.integer("broker");
        Map<String, Object> dirs = new TreeMap<>();
        admin.describeLogDirs(List.of(broker)).descriptions().get(broker).get().forEach((path, dir) -> {
            var replicas = dir.replicaInfos();
            var partitions = replicas.keySet().stream()
                    .filter(partition -> partition.topic().equals(request.text("topic")));
            dirs.put(path, Replies.object(
                    "total", orNull(dir.totalBytes()),
                    "replicas", Replies.rows(partitions.toList(), partition -> Replies.object(
                            "size", replicas.get(partition).size(),
                            "future", replicas.get(partition).isFuture()))));
        });
        return dirs;
    }

    private static Object moveToLogDir(Admin admin, Request request) throws Exception {
        var replica = new TopicPartitionReplica(
                request.text("topic"), request.integer("partition"), request.integer("broker"));
        return admin.alterReplicaLogDirs(Map.of(replica, request.text("dir"))).all().get();
    }

    private static Long orNull(OptionalLong value) {
        return value.isPresent() ? value.getAsLong() : null;
    }
}
