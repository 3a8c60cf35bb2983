import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.metrics.KafkaMetric;
import org.apache.kafka.common.metrics.MetricsReporter;
import org.apache.kafka.server.telemetry.ClientTelemetryContext;
import org.apache.kafka.server.telemetry.ClientTelemetryExporter;
import org.apache.kafka.server.telemetry.ClientTelemetryExporterProvider;
import org.apache.kafka.server.telemetry.ClientTelemetryPayload;
import org.apache.kafka.shaded.com.google.protobuf.Message;
import org.apache.kafka.shaded.io.opentelemetry.proto.common.v1.KeyValue;
import org.apache.kafka.shaded.io.opentelemetry.proto.metrics.v1.Metric;
import org.apache.kafka.shaded.io.opentelemetry.proto.metrics.v1.MetricsData;
import org.apache.kafka.shaded.io.opentelemetry.proto.metrics.v1.NumberDataPoint;

/**
 * A broker's plugin that appends each push of a client's metrics (KIP-714) to a file, as a line of
 * JSON. The file has the name of the client id, and is in the directory of the broker's setting
 * "file.exporter.directory". It needs Kafka 4.2, which changed the interface of such plugins.
 */
public final class FileExporter implements MetricsReporter, ClientTelemetryExporterProvider {
    private Path directory;

    @Override
    public void configure(Map<String, ?> configs) {
        directory = Path.of((String) configs.get("file.exporter.directory"));
    }

    @Override
    public ClientTelemetryExporter clientTelemetryExporter() {
        return this::export;
    }

    private synchronized void export(ClientTelemetryContext context, ClientTelemetryPayload payload) {
        String client = context.authorizableRequestContext().clientId().replaceAll("[^\\w-]", "_");
        try {
            String line = describe(payload) + "\n";
            Files.writeString(
                    directory.resolve(client), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static ObjectNode describe(ClientTelemetryPayload payload) throws IOException {
        MetricsData data = MetricsData.parseFrom(payload.data());
        ObjectNode push = JsonNodeFactory.instance.objectNode()
                .put("instance_id", payload.clientInstanceId().toString())
                .put("terminating", payload.isTerminating())
                .put("unknown_fields", unknownFields(data));
        ArrayNode points = push.putArray("points");
        for (var resource : data.getResourceMetricsList()) {
            for (var scope : resource.getScopeMetricsList()) {
                for (Metric metric : scope.getMetricsList()) {
                    var numbers = metric.hasSum()
                            ? metric.getSum().getDataPointsList()
                            : metric.getGauge().getDataPointsList();
                    for (NumberDataPoint number : numbers) {
                        ObjectNode point = describe(metric, number);
                        point.set("resource", labels(resource.getResource().getAttributesList()));
                        points.add(point);
                    }
                }
            }
        }
        return push;
    }

    private static ObjectNode describe(Metric metric, NumberDataPoint number) {
        String kind = metric.getDataCase().name();
        if (metric.hasSum()) {
            kind += " " + metric.getSum().getAggregationTemporality();
            kind += metric.getSum().getIsMonotonic() ? " monotonic" : "";
        }
        return JsonNodeFactory.instance.objectNode()
                .put("name", metric.getName())
                .put("kind", kind + " " + number.getValueCase())
                .put("value", number.hasAsInt() ? (double) number.getAsInt() : number.getAsDouble())
                .put("start", number.getStartTimeUnixNano())
                .put("time", number.getTimeUnixNano())
                .set("labels", labels(number.getAttributesList()));
    }

    private static ObjectNode labels(List<KeyValue> attributes) {
        ObjectNode labels = JsonNodeFactory.instance.objectNode();
        attributes.forEach(label -> labels.put(label.getKey(), label.getValue().getStringValue()));
        return labels;
    }

    /** Protobuf passes over a field with a wrong number or type in silence. */
    private static int unknownFields(Object value) {
        if (value instanceof Message message) {
            return message.getUnknownFields().asMap().size()
                    + unknownFields(List.copyOf(message.getAllFields().values()));
        }
        return value instanceof List<?> list ? list.stream().mapToInt(FileExporter::unknownFields).sum() : 0;
    }

    // The broker's own metrics are of no interest.

    @Override
    public void init(List<KafkaMetric> metrics) {}

    @Override
    public void metricChange(KafkaMetric metric) {}

    @Override
    public void metricRemoval(KafkaMetric metric) {}

    @Override
    public void close() {}
}
