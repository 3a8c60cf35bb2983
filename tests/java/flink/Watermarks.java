import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.TreeMap;
import org.apache.flink.api.common.eventtime.BoundedOutOfOrdernessWatermarks;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkOutputMultiplexer;
import org.apache.flink.api.common.eventtime.WatermarksWithIdleness;
import org.apache.flink.util.clock.ManualClock;

/**
 * Runs scripts through the classes that make a Flink source's watermarks. The lines are
 * "begin DISORDER IDLE_TIMEOUT" (0 for none), "assign P", "record P TIME", "finish P", "wait MILLIS"
 * and "tick". A tick prints the combined watermark, and then each partition's with an i if it is idle.
 */
public class Watermarks {
    /** Remembers what it is told, and passes it on if there is a next. */
    static class Seen implements WatermarkOutput {
        final WatermarkOutput next;
        long time = Long.MIN_VALUE;
        boolean idle;

        Seen(WatermarkOutput next) {
            this.next = next;
        }

        @Override
        public void emitWatermark(Watermark watermark) {
            time = watermark.getTimestamp();
            idle = false;
            if (next != null) next.emitWatermark(watermark);
        }

        @Override
        public void markIdle() {
            idle = true;
            if (next != null) next.markIdle();
        }

        @Override
        public void markActive() {
            idle = false;
            if (next != null) next.markActive();
        }
    }

    record Split(WatermarkGenerator<String> generator, Seen output) {}

    // A time of 0 would mean that an idleness timer has not started.
    final ManualClock clock = new ManualClock(1);
    final Seen combined = new Seen(null);
    final WatermarkOutputMultiplexer multiplexer = new WatermarkOutputMultiplexer(combined);
    final TreeMap<String, Split> splits = new TreeMap<>();
    final Duration disorder;
    final Duration idleTimeout;

    Watermarks(Duration disorder, Duration idleTimeout) {
        this.disorder = disorder;
        this.idleTimeout = idleTimeout;
    }

    public static void main(String[] args) {
        Watermarks source = null;
        for (var line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
            var words = line.split(" ");
            switch (words[0]) {
                case "begin" -> source = new Watermarks(millis(words[1]), millis(words[2]));
                case "assign" -> source.assign(words[1]);
                case "record" -> source.emit(source.splits.get(words[1]), Long.parseLong(words[2]));
                case "finish" -> source.finish(words[1]);
                case "wait" -> source.clock.advanceTime(millis(words[1]));
                case "tick" -> System.out.println(source.tick());
                default -> throw new IllegalArgumentException(line);
            }
        }
    }

    static Duration millis(String word) {
        return Duration.ofMillis(Long.parseLong(word));
    }

    void assign(String id) {
        WatermarkGenerator<String> generator = new BoundedOutOfOrdernessWatermarks<>(disorder);
        if (!idleTimeout.isZero()) generator = new WatermarksWithIdleness<>(generator, idleTimeout, clock);
        multiplexer.registerNewOutput(id);
        splits.put(id, new Split(generator, new Seen(multiplexer.getDeferredOutput(id))));
    }

    void emit(Split split, long time) {
        split.generator.onEvent("", time, split.output);
    }

    void finish(String id) {
        splits.remove(id);
        multiplexer.unregisterOutput(id);
    }

    String tick() {
        // The first round after a record only notices it, and the second starts the idleness timer.
        for (int round = 0; round < 2; round++) {
            splits.values().forEach(split -> split.generator.onPeriodicEmit(split.output));
            multiplexer.onPeriodicEmit();
        }
        var line = new StringBuilder().append(combined.time);
        splits.forEach((id, split) ->
                line.append(" " + id + ":" + split.output.time + (split.output.idle ? "i" : "")));
        return line.toString();
    }
}
