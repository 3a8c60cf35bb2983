import com.fasterxml.jackson.databind.JsonNode;
import com.google.api.client.http.javanet.NetHttpTransport;
import com.google.api.client.json.gson.GsonFactory;
import com.google.api.client.json.webtoken.JsonWebSignature;
import com.google.auth.http.HttpTransportFactory;
import com.google.auth.oauth2.ComputeEngineCredentials;
import com.google.auth.oauth2.GoogleCredentials;
import com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler;
import java.io.ByteArrayInputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.security.KeyFactory;
import java.security.interfaces.RSAPrivateCrtKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.RSAPublicKeySpec;
import java.util.Base64;

/** Gives the token that Google's library makes of a credentials file, or checks a signature. */
final class GoogleTokens {
    public static void main(String[] arguments) throws Exception {
        Questions.answerAll(question -> question.has("key") ? verify(question) : token(question));
    }

    private static String token(JsonNode question) throws Exception {
        HttpTransportFactory transport = onlyTo(question.get("server").asText());
        GoogleCredentials credentials;
        if (question.get("file").isNull()) {
            var builder = ComputeEngineCredentials.newBuilder();
            credentials = builder.setHttpTransportFactory(transport).build();
        } else {
            // The library takes an external account's URLs only with TLS.
            String file = question.get("file").toString().replace("http://", "https://");
            var bytes = new ByteArrayInputStream(file.getBytes(StandardCharsets.UTF_8));
            credentials = GoogleCredentials.fromStream(bytes, transport);
        }
        // The public constructor does the same, but would ask Google's own servers.
        var constructor =
                GcpLoginCallbackHandler.class.getDeclaredConstructor(GoogleCredentials.class);
        constructor.setAccessible(true);
        var scoped = credentials.createScoped("https://www.googleapis.com/auth/cloud-platform");
        return Questions.tokenOf(constructor.newInstance(scoped));
    }

    /** Sends every request to the test's server, whatever host it names. */
    private static HttpTransportFactory onlyTo(String server) {
        var builder = new NetHttpTransport.Builder();
        builder.setConnectionFactory(url -> {
            URI local = URI.create("http://" + server + url.getFile());
            return (HttpURLConnection) local.toURL().openConnection();
        });
        return builder::build;
    }

    private static String verify(JsonNode question) throws Exception {
        String base64 = question.get("key").asText().replaceAll("-----.*-----", "");
        var keys = KeyFactory.getInstance("RSA");
        var encoded = new PKCS8EncodedKeySpec(Base64.getMimeDecoder().decode(base64));
        var key = (RSAPrivateCrtKey) keys.generatePrivate(encoded);
        var publicKey = new RSAPublicKeySpec(key.getModulus(), key.getPublicExponent());
        var assertion =
                JsonWebSignature.parse(new GsonFactory(), question.get("assertion").asText());
        return String.valueOf(assertion.verifySignature(keys.generatePublic(publicKey)));
    }
}
