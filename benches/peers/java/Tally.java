import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A count and a checksum of records. {@code peer/src/tally.rs} computes the same. */
final class Tally {
    private long records;
    private long checksum;

    void add(byte[] key, byte[] value) {
        checksum += Long.rotateLeft(sum(key), 1) + sum(value);
        records++;
    }

    long records() {
        return records;
    }

    private static long sum(byte[] bytes) {
        if (bytes == null) {
            return 0;
        }
        var buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        long sum = bytes.length + 1;
        while (buffer.remaining() >= Long.BYTES) {
            sum += buffer.getLong();
        }
        while (buffer.hasRemaining()) {
            sum += Byte.toUnsignedLong(buffer.get());
        }
        return sum;
    }

    @Override
    public String toString() {
        return String.format("records=%s checksum=%016x", records, checksum);
    }
}
