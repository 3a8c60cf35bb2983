import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerTokenCallback;

/** What the judges share. Each answers every line of JSON on its input with one line. */
final class Questions {
    static final ObjectMapper JSON = new ObjectMapper();

    interface Judge {
        String answer(JsonNode question) throws Exception;
    }

    static void answerAll(Judge judge) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        for (String line; (line = input.readLine()) != null; ) {
            output.println(judge.answer(JSON.readTree(line)));
        }
    }

    /** Sets a handler up as Kafka's client does for a JAAS line without options. */
    static void configure(AuthenticateCallbackHandler handler, String mechanism, Class<?> module) {
        var required = AppConfigurationEntry.LoginModuleControlFlag.REQUIRED;
        var line = new AppConfigurationEntry(module.getName(), required, Map.of());
        handler.configure(Map.of(), mechanism, List.of(line));
    }

    static String tokenOf(AuthenticateCallbackHandler handler) throws Exception {
        configure(handler, "OAUTHBEARER", OAuthBearerLoginModule.class);
        var callback = new OAuthBearerTokenCallback();
        handler.handle(new Callback[] {callback});
        return callback.token().value();
    }
}
