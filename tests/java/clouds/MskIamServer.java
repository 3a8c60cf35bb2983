import com.fasterxml.jackson.core.type.TypeReference;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.security.Provider;
import java.security.Security;
import java.util.Map;
import javax.security.auth.callback.CallbackHandler;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.security.plain.PlainLoginModule;

/** A broker's side of AWS_MSK_IAM, which AWS does not publish. */
public final class MskIamServer implements SaslServer {
    private static final String MECHANISM = "AWS_MSK_IAM";

    private String principal;

    /** A broker's JAAS line names this. Loading it registers the mechanism. */
    public static final class Module extends PlainLoginModule {
        static {
            Security.addProvider(new Registration());
        }
    }

    private static final class Registration extends Provider {
        private static final long serialVersionUID = 1;

        Registration() {
            super("MskIamServer", "1", "A broker's side of " + MECHANISM);
            put("SaslServerFactory." + MECHANISM, Factory.class.getName());
        }
    }

    public static final class Factory implements SaslServerFactory {
        @Override
        public SaslServer createSaslServer(String mechanism, String protocol, String host,
                Map<String, ?> settings, CallbackHandler handler) {
            return new MskIamServer();
        }

        @Override
        public String[] getMechanismNames(Map<String, ?> settings) {
            return new String[] {MECHANISM};
        }
    }

    @Override
    public byte[] evaluateResponse(byte[] message) throws SaslException {
        try {
            var fields =
                    Questions.JSON.readValue(message, new TypeReference<Map<String, String>>() {});
            principal = MskSignatures.principal("127.0.0.1", fields);
        } catch (IOException cause) {
            throw new SaslException("the message is not JSON", cause);
        }
        return "{\"version\":\"2020_10_22\",\"request-id\":\"1\"}".getBytes(StandardCharsets.UTF_8);
    }

    @Override
    public String getMechanismName() {
        return MECHANISM;
    }

    @Override
    public boolean isComplete() {
        return principal != null;
    }

    @Override
    public String getAuthorizationID() {
        return principal;
    }

    @Override
    public byte[] unwrap(byte[] bytes, int offset, int length) {
        throw new IllegalStateException("there is no security layer");
    }

    @Override
    public byte[] wrap(byte[] bytes, int offset, int length) {
        throw new IllegalStateException("there is no security layer");
    }

    @Override
    public Object getNegotiatedProperty(String name) {
        return null;
    }

    @Override
    public void dispose() {}
}
