import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.utils.Utils;

/** Logs in with each properties file in turn, and fails if a broker does not then answer. */
public class LogIn {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            Properties settings = Utils.loadProps(file);
            allow("urls", settings, ".url");
            allow("files", settings, ".file");
            try (Admin admin = Admin.create(settings)) {
                admin.describeCluster().clusterId().get();
            }
        }
    }

    /** The client opens only the URLs and files that a system property lists. */
    private static void allow(String kind, Properties settings, String keyEnding) {
        String values = settings.stringPropertyNames().stream()
                .filter(key -> key.endsWith(keyEnding))
                .map(settings::getProperty)
                .collect(Collectors.joining(","));
        System.setProperty("org.apache.kafka.sasl.oauthbearer.allowed." + kind, values);
    }
}
