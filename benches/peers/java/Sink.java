import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.kafka.clients.consumer.ConsumerRecords;

/** Where a consumer's records go. {@code peer/src/sink.rs} computes the same. */
final class Sink {
    private final int wanted;
    /** In nanoseconds. Null unless listening. */
    private final long[] delays;
    private int records;
    private long checksum;

    Sink(boolean listening, int wanted) {
        this.wanted = wanted;
        delays = listening ? new long[wanted] : null;
    }

    boolean wantsMore() {
        return records < wanted;
    }

    void addAll(ConsumerRecords<ByteBuffer, ByteBuffer> polled) {
        for (var record : polled) {
            if (delays == null) {
                checksum += Long.rotateLeft(sum(record.key()), 1) + sum(record.value());
                records++;
            } else {
                long sent = record.value().order(ByteOrder.LITTLE_ENDIAN).getLong();
                if (sent != 0 && wantsMore()) {
                    delays[records++] = Source.nanosSinceEpoch() - sent;
                }
            }
        }
    }

    String result() {
        if (delays == null) {
            return String.format("records=%s checksum=%016x", records, checksum);
        }
        Arrays.sort(delays);
        return "records=" + records + " p50=" + delays[records * 50 / 100] + " p99=" + delays[records * 99 / 100];
    }

    /** Reads by index, which the compiler unrolls and frees of bounds checks. */
    private static long sum(ByteBuffer bytes) {
        if (bytes == null) {
            return 0;
        }
        bytes.order(ByteOrder.LITTLE_ENDIAN);
        int index = bytes.position();
        int end = bytes.limit();
        long sum = end - index + 1;
        for (; index <= end - Long.BYTES; index += Long.BYTES) {
            sum += bytes.getLong(index);
        }
        for (; index < end; index++) {
            sum += Byte.toUnsignedLong(bytes.get(index));
        }
        return sum;
    }
}
