import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.protocol.ApiKeys;

/**
 * Asks one particular broker, over plain text. The admin client picks a broker by itself, and
 * names a coordinator only for a group that exists.
 */
record BrokerProbe(Node broker) {
    private static final int TIMEOUT_MILLIS = 10_000;

    /** The leader of each partition as this broker knows it; empty for an unknown topic. */
    Map<Integer, Integer> leaders(String topic) throws IOException {
        DataInputStream response = exchange(ApiKeys.METADATA, 4, request -> {
            request.writeInt(1); // topic count
            request.writeUTF(topic);
            request.writeBoolean(false); // allow auto-creation
        });
        for (int brokers = response.readInt(); brokers > 0; brokers--) {
            response.readInt(); // id
            skipString(response); // host
            response.readInt(); // port
            skipString(response); // rack
        }
        skipString(response); // cluster id
        response.readInt(); // controller
        response.readInt(); // topic count
        response.readShort(); // error
        skipString(response); // name
        response.readBoolean(); // internal
        Map<Integer, Integer> leaders = new HashMap<>();
        for (int partitions = response.readInt(); partitions > 0; partitions--) {
            response.readShort(); // error
            leaders.put(response.readInt(), response.readInt());
            response.skipNBytes(4L * response.readInt()); // replicas
            response.skipNBytes(4L * response.readInt()); // in-sync replicas
        }
        return leaders;
    }

    Optional<Integer> coordinator(String group) throws IOException {
        DataInputStream response = exchange(ApiKeys.FIND_COORDINATOR, 1, request -> {
            request.writeUTF(group);
            request.writeByte(0); // key type: group
        });
        short error = response.readShort();
        skipString(response); // error message
        return error == 0 ? Optional.of(response.readInt()) : Optional.empty();
    }

    private interface Body {
        void write(DataOutputStream request) throws IOException;
    }

    /** Returns the response from just after its throttle time. */
    private DataInputStream exchange(ApiKeys api, int version, Body body) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var request = new DataOutputStream(bytes);
        request.writeShort(api.id);
        request.writeShort(version);
        request.writeInt(0); // correlation id
        request.writeUTF("oracle");
        body.write(request);

        try (Socket socket = new Socket(broker.host(), broker.port())) {
            socket.setSoTimeout(TIMEOUT_MILLIS);
            socket.setTcpNoDelay(true);
            var output = new DataOutputStream(socket.getOutputStream());
            output.writeInt(bytes.size());
            bytes.writeTo(output);
            var input = new DataInputStream(socket.getInputStream());
            byte[] frame = input.readNBytes(input.readInt());
            var response = new DataInputStream(new ByteArrayInputStream(frame));
            response.readInt(); // correlation id
            response.readInt(); // throttle time
            return response;
        }
    }

    private static void skipString(DataInputStream response) throws IOException {
        response.skipNBytes(Math.max(0, response.readShort()));
    }
}
