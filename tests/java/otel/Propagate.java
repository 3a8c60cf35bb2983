import io.opentelemetry.api.baggage.Baggage;
import io.opentelemetry.api.baggage.propagation.W3CBaggagePropagator;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.context.propagation.TextMapPropagator;
import java.util.HashMap;
import java.util.Map;

/**
 * One hop of a trace through a Java service. The first line of its output is the trace id, the span
 * id, the sampling flag and the baggage "tenant" that it found. The others are the headers of a
 * child span, which adds to the trace's state.
 */
public class Propagate {
    static final String CHILD_SPAN_ID = "00000000cafebabe";

    static class Getter implements TextMapGetter<Map<String, String>> {
        @Override
        public Iterable<String> keys(Map<String, String> headers) {
            return headers.keySet();
        }

        @Override
        public String get(Map<String, String> headers, String name) {
            return headers.get(name);
        }
    }

    public static void main(String[] arguments) {
        Map<String, String> headers = new HashMap<>();
        for (String argument : arguments) {
            String[] header = argument.split("=", 2);
            headers.put(header[0], header[1]);
        }
        TextMapPropagator w3c = TextMapPropagator.composite(
                W3CTraceContextPropagator.getInstance(), W3CBaggagePropagator.getInstance());
        Context found = w3c.extract(Context.root(), headers, new Getter());
        SpanContext parent = Span.fromContext(found).getSpanContext();
        String tenant = Baggage.fromContext(found).getEntryValue("tenant");
        System.out.printf("%s %s %s %s%n", parent.getTraceId(), parent.getSpanId(), parent.isSampled(), tenant);

        SpanContext child = SpanContext.create(parent.getTraceId(), CHILD_SPAN_ID, parent.getTraceFlags(),
                parent.getTraceState().toBuilder().put("hop", "java").build());
        w3c.inject(found.with(Span.wrap(child)), System.out, (out, name, value) -> out.println(name + "=" + value));
    }
}
