import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;

/** The values that a producer sends, by index. {@code peer/src/source.rs} gives the same. */
record Source(int count, IntFunction<byte[]> values) {
    private static final long PACE_NANOS = 100_000;
    private static final int LEAD_IN_RECORDS = 5000;
    private static final int PACED_VALUE_BYTES = 100;

    static Source lines(Path file, int records) throws IOException {
        byte[][] lines = Files.readAllLines(file).stream()
                .map(line -> line.getBytes(StandardCharsets.UTF_8))
                .toArray(byte[][]::new);
        return new Source(records, index -> lines[index % lines.length]);
    }

    /** Blocks until each value is due. */
    static Source stamps(int records) {
        return new Source(LEAD_IN_RECORDS + records, new IntFunction<>() {
            private long start;

            @Override
            public byte[] apply(int index) {
                if (index == 0) {
                    start = System.nanoTime();
                }
                long due = start + index * PACE_NANOS;
                for (long wait; (wait = due - System.nanoTime()) > 0; ) {
                    LockSupport.parkNanos(wait);
                }
                long stamp = index < LEAD_IN_RECORDS ? 0 : nanosSinceEpoch();
                return ByteBuffer.allocate(PACED_VALUE_BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(stamp).array();
            }
        });
    }

    static long nanosSinceEpoch() {
        return ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now());
    }
}
