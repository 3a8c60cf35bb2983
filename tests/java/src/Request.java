import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;

/** Typed access to a request, or to an object inside one. A null field counts as absent. */
record Request(JsonNode fields) {
    boolean has(String name) {
        return fields.hasNonNull(name);
    }

    String text(String name) {
        return field(name, "a string", JsonNode::isTextual).textValue();
    }

    long number(String name) {
        return field(name, "an integer", JsonNode::isIntegralNumber).longValue();
    }

    int integer(String name) {
        return Math.toIntExact(number(name));
    }

    Optional<String> optionalText(String name) {
        return has(name) ? Optional.of(text(name)) : Optional.empty();
    }

    Optional<Long> optionalNumber(String name) {
        return has(name) ? Optional.of(number(name)) : Optional.empty();
    }

    Optional<Integer> optionalInteger(String name) {
        return optionalNumber(name).map(Math::toIntExact);
    }

    byte[] bytesOrNull(String name) {
        return optionalText(name).map(Base64.getDecoder()::decode).orElse(null);
    }

    <T> List<T> list(String name, Function<JsonNode, T> convert) {
        List<T> items = new ArrayList<>();
        field(name, "a list", JsonNode::isArray).forEach(item -> items.add(convert.apply(item)));
        return items;
    }

    List<Request> objects(String name) {
        return list(name, Request::new);
    }

    TopicPartition topicPartition() {
        return new TopicPartition(text("topic"), integer("partition"));
    }

    List<TopicPartition> partitions() {
        return objects("partitions").stream().map(Request::topicPartition).toList();
    }

    /** Reads a list of objects that each name a topic and a partition. */
    <T> Map<TopicPartition, T> byPartition(String name, Function<Request, T> convert) {
        Map<TopicPartition, T> values = new HashMap<>();
        objects(name).forEach(item -> values.put(item.topicPartition(), convert.apply(item)));
        return values;
    }

    Map<String, String> configs() {
        Map<String, String> configs = new HashMap<>();
        if (has("configs")) {
            for (var entry : field("configs", "an object", JsonNode::isObject).properties()) {
                JsonNode value = entry.getValue();
                configs.put(entry.getKey(), value.isNull() ? null : value.asText());
            }
        }
        return configs;
    }

    Map<String, Object> clientConfigs() {
        Map<String, Object> configs = new HashMap<>(configs());
        configs.put("bootstrap.servers", text("bootstrap"));
        return configs;
    }

    private JsonNode field(String name, String kind, Predicate<JsonNode> isOfKind) {
        JsonNode field = fields.path(name);
        if (!isOfKind.test(field)) {
            throw new IllegalArgumentException("field " + name + " must be " + kind);
        }
        return field;
    }
}
