import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Clients that live across requests, each known by its cluster and its "name". */
final class NamedClients<C extends AutoCloseable> {
    interface Factory<C> {
        C open(Request request);
    }

    interface Action<C> {
        void run(C client, Request request) throws Exception;
    }

    interface Query<C> {
        Object run(C client, Request request) throws Exception;
    }

    private final Map<List<String>, C> clients = new ConcurrentHashMap<>();

    Operation open(Factory<C> factory) {
        return request -> {
            List<String> key = key(request);
            // Checked first, as opening a second transactional producer fences the first.
            if (clients.containsKey(key)) {
                throw new IllegalStateException(request.text("name") + " is already open");
            }
            clients.put(key, factory.open(request));
            return null;
        };
    }

    Operation query(Query<C> query) {
        return request -> {
            C client = clients.get(key(request));
            if (client == null) {
                throw new IllegalStateException(request.text("name") + " is not open");
            }
            // A Java consumer refuses to be used by two threads at once.
            synchronized (client) {
                return query.run(client, request);
            }
        };
    }

    Operation action(Action<C> action) {
        return query((client, request) -> {
            action.run(client, request);
            return null;
        });
    }

    Operation close() {
        return action((client, request) -> {
            clients.remove(key(request));
            client.close();
        });
    }

    private static List<String> key(Request request) {
        return List.of(request.text("bootstrap"), request.text("name"));
    }
}
