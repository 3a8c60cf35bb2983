import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsSpec;
import org.apache.kafka.clients.admin.ListShareGroupOffsetsSpec;
import org.apache.kafka.clients.admin.MemberAssignment;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.clients.admin.ShareMemberDescription;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Lists and describes groups, and reads and changes their offsets. */
final class GroupOperations {
    private GroupOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("list_groups", AdminOperations.once(GroupOperations::list));
        operations.put("describe_group", AdminOperations.once(GroupOperations::describe));
        operations.put("group_offsets", AdminOperations.once(GroupOperations::offsets));
        operations.put("alter_group_offsets", AdminOperations.once(GroupOperations::alterOffsets));
        operations.put("create_share_group", AdminOperations.once(GroupOperations::createShareGroup));
        operations.put("describe_share_group", AdminOperations.once(GroupOperations::describeShareGroup));
        operations.put("share_group_offsets", AdminOperations.once(GroupOperations::shareOffsets));
        operations.put("alter_share_group_offsets", AdminOperations.once(GroupOperations::alterShareOffsets));
        operations.put("delete_share_group_offsets", AdminOperations.once(GroupOperations::deleteShareOffsets));
    }

    /** Other tests have groups too, so it gives only those that are named. */
    private static Object list(Admin admin, Request request) throws Exception {
        List<String> names = request.list("groups", JsonNode::asText);
        return admin.listGroups().all().get().stream()
                .filter(group -> names.contains(group.groupId()))
                .sorted(Comparator.comparing(GroupListing::groupId))
                .map(group -> Replies.object(
                        "group", group.groupId(),
                        "type", group.type().map(GroupOperations::lowerCase).orElse("classic"),
                        "protocol_type", group.protocol(),
                        "state", group.groupState().map(GroupState::toString).orElse(null)))
                .toList();
    }

    private static Object describe(Admin admin, Request request) throws Exception {
        String name = request.text("group");
        var group = admin.describeConsumerGroups(List.of(name)).all().get().get(name);
        return Replies.object(
                "type", lowerCase(group.type()),
                "state", group.groupState().toString(),
                "assignor", group.partitionAssignor(),
                "coordinator", group.coordinator().id(),
                "epoch", group.groupEpoch().orElse(null),
                "target_epoch", group.targetAssignmentEpoch().orElse(null),
                "members", members(group.members()));
    }

    private static Object members(Collection<MemberDescription> members) {
        return members.stream()
                .sorted(Comparator.comparing(MemberDescription::consumerId))
                .map(member -> Replies.object(
                        "id", member.consumerId(),
                        "instance_id", member.groupInstanceId().orElse(null),
                        "client_id", member.clientId(),
                        "host", member.host(),
                        "epoch", member.memberEpoch().orElse(null),
                        "assignment", rows(member.assignment()),
                        "target", member.targetAssignment().map(GroupOperations::rows).orElse(null)))
                .toList();
    }

    private static Object offsets(Admin admin, Request request) throws Exception {
        var specs = request.list("groups", JsonNode::asText).stream()
                .collect(Collectors.toMap(name -> name, name -> new ListConsumerGroupOffsetsSpec()));
        Map<String, Object> groups = new TreeMap<>();
        admin.listConsumerGroupOffsets(specs).all().get().forEach((name, commits) -> groups.put(
                name, Replies.rows(commits.keySet(), at -> Replies.committed(commits.get(at)))));
        return groups;
    }

    private static Object alterOffsets(Admin admin, Request request) throws Exception {
        var offsets = request.byPartition("offsets", item ->
                new OffsetAndMetadata(item.number("offset"), item.optionalText("metadata").orElse("")));
        admin.alterConsumerGroupOffsets(request.text("group"), offsets).all().get();
        return null;
    }

    private static Object describeShareGroup(Admin admin, Request request) throws Exception {
        String name = request.text("group");
        var group = admin.describeShareGroups(List.of(name)).all().get().get(name);
        var members = group.members().stream()
                .sorted(Comparator.comparing(ShareMemberDescription::consumerId))
                .map(member -> Replies.object(
                        "id", member.consumerId(),
                        "client_id", member.clientId(),
                        "host", member.host(),
                        "rack", member.rackId().orElse(null),
                        "epoch", member.memberEpoch(),
                        "assignment", Replies.rows(member.assignment().topicPartitions(), at -> Map.of())))
                .toList();
        return Replies.object(
                "state", group.groupState().toString(),
                "coordinator", group.coordinator().id(),
                "epoch", group.groupEpoch(),
                "target_epoch", group.targetAssignmentEpoch(),
                "members", members);
    }

    /** A partition without a start offset is left out. */
    private static Object shareOffsets(Admin admin, Request request) throws Exception {
        String name = request.text("group");
        var offsets = admin.listShareGroupOffsets(Map.of(name, new ListShareGroupOffsetsSpec()))
                .partitionsToOffsetInfo(name).get();
        var started = offsets.keySet().stream().filter(at -> offsets.get(at) != null).toList();
        return Replies.rows(started, at -> Replies.object(
                "offset", offsets.get(at).startOffset(),
                "lag", offsets.get(at).lag().orElse(null),
                "leader_epoch", offsets.get(at).leaderEpoch().orElse(null)));
    }

    private static Object alterShareOffsets(Admin admin, Request request) throws Exception {
        var offsets = request.byPartition("offsets", item -> item.number("offset"));
        admin.alterShareGroupOffsets(request.text("group"), offsets).all().get();
        return null;
    }

    private static Object deleteShareOffsets(Admin admin, Request request) throws Exception {
        admin.deleteShareGroupOffsets(request.text("group"), Set.of(request.text("topic"))).all().get();
        return null;
    }

    /** A member joins and leaves, which leaves the group empty. */
    private static Object createShareGroup(Admin admin, Request request) throws Exception {
        String name = request.text("group");
        Map<String, Object> configs = request.clientConfigs();
        configs.put("group.id", name);
        configs.put("enable.metrics.push", false);
        var bytes = new ByteArrayDeserializer();
        try (var consumer = new KafkaShareConsumer<>(configs, bytes, bytes)) {
            consumer.subscribe(List.of(request.text("topic")));
            Await.condition("the share group " + name, () -> {
                consumer.poll(Duration.ofMillis(50));
                return isListed(admin, name, GroupState.STABLE);
            });
        }
        Await.condition("the member of " + name + " to leave", () -> isListed(admin, name, GroupState.EMPTY));
        return null;
    }

    private static boolean isListed(Admin admin, String name, GroupState state) throws Exception {
        return admin.listGroups().all().get().stream()
                .anyMatch(group -> group.groupId().equals(name) && group.groupState().orElse(null) == state);
    }

    private static Object rows(MemberAssignment assignment) {
        return Replies.rows(assignment.topicPartitions(), partition -> Map.of());
    }

    private static String lowerCase(Object word) {
        return word.toString().toLowerCase(Locale.ROOT);
    }
}
