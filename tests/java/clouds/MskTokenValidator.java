import java.net.URI;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** A broker's side of MSK's OAUTHBEARER. */
public final class MskTokenValidator implements AuthenticateCallbackHandler {
    private record Token(String value, Set<String> scope, long lifetimeMs, String principalName,
            Long startTimeMs) implements OAuthBearerToken {}

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (!(callback instanceof OAuthBearerValidatorCallback validation)) {
                throw new UnsupportedCallbackException(callback);
            }
            try {
                validation.token(validated(validation.tokenValue()));
            } catch (SaslAuthenticationException refusal) {
                validation.error(refusal.getMessage(), null, null);
            }
        }
    }

    private static Token validated(String token) {
        byte[] bytes = Base64.getUrlDecoder().decode(token);
        URI url = URI.create(new String(bytes, StandardCharsets.UTF_8));
        var fields = new HashMap<String, String>();
        for (String pair : url.getRawQuery().split("&")) {
            String[] parts = pair.split("=", 2);
            String value = URLDecoder.decode(parts[1], StandardCharsets.UTF_8);
            fields.put(parts[0].toLowerCase(Locale.ROOT), value);
        }
        String principal = MskSignatures.principal("kafka.eu-west-1.amazonaws.com", fields);
        return new Token(token, Set.of(), System.currentTimeMillis() + 900_000, principal, null);
    }

    @Override
    public void configure(
            Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> lines) {}

    @Override
    public void close() {}
}
