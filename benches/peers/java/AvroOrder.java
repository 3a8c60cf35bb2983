import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.SplittableRandom;

/** A record of {@code order/order.avsc} under schema id 1, and what a reader of it tallies. */
final class AvroOrder {
    private static final int ITEMS = 3;

    private final ByteArrayOutputStream value = new ByteArrayOutputStream();
    private final byte[] customer;
    private long sum;

    AvroOrder(long id, SplittableRandom random, String[] words) {
        customer = ("customer-" + random.nextInt(1_000_000)).getBytes(StandardCharsets.US_ASCII);
        value.writeBytes(new byte[] {0, 0, 0, 0, 1});
        summed(id);
        number(customer.length);
        value.writeBytes(customer);
        summed(1_700_000_000_000L + random.nextInt(1_000_000_000));
        summed(random.nextInt(3));
        boolean hasNote = random.nextBoolean();
        number(hasNote ? 1 : 0);
        if (hasNote) {
            text("leave it by the " + words[random.nextInt(words.length)]);
        }
        number(ITEMS);
        for (int item = 0; item < ITEMS; item++) {
            text(words[random.nextInt(words.length)] + " " + words[random.nextInt(words.length)]);
            summed(random.nextInt(1, 10));
            summed(random.nextInt(50_000));
        }
        number(0);
    }

    byte[] value() {
        return value.toByteArray();
    }

    byte[] customer() {
        return customer;
    }

    byte[] sum() {
        return ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(sum).array();
    }

    private void text(String text) {
        summed(text.length());
        value.writeBytes(text.getBytes(StandardCharsets.US_ASCII));
    }

    private void summed(long number) {
        sum += number;
        number(number);
    }

    /** No number here is negative. */
    private void number(long number) {
        long bits = number << 1;
        for (; bits >= 0x80; bits >>= 7) {
            value.write((int) (bits | 0x80));
        }
        value.write((int) bits);
    }
}
