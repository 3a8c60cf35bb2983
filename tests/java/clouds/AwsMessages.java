import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import javax.security.sasl.Sasl;
import software.amazon.msk.auth.iam.IAMClientCallbackHandler;
import software.amazon.msk.auth.iam.IAMLoginModule;
import software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler;

/** Gives the first message with which AWS's library would log in now. */
final class AwsMessages {
    public static void main(String[] arguments) throws Exception {
        // Loading the module registers its mechanism.
        Class.forName(IAMLoginModule.class.getName());
        Questions.answerAll(AwsMessages::message);
    }

    private static String message(JsonNode question) throws Exception {
        System.setProperty("aws.accessKeyId", question.get("id").asText());
        System.setProperty("aws.secretAccessKey", question.get("secret").asText());
        System.clearProperty("aws.sessionToken");
        if (!question.get("token").asText().isEmpty()) {
            System.setProperty("aws.sessionToken", question.get("token").asText());
        }
        System.setProperty("aws.region", question.get("region").asText());
        String mechanism = question.get("mechanism").asText();
        if (mechanism.equals("OAUTHBEARER")) {
            String token = Questions.tokenOf(new IAMOAuthBearerLoginCallbackHandler());
            return "n,,\1auth=Bearer " + token + "\1\1";
        }
        var handler = new IAMClientCallbackHandler();
        Questions.configure(handler, mechanism, IAMLoginModule.class);
        String host = question.get("host").asText();
        String[] mechanisms = {mechanism};
        var client = Sasl.createSaslClient(mechanisms, null, "kafka", host, Map.of(), handler);
        return new String(client.evaluateChallenge(new byte[0]), StandardCharsets.UTF_8);
    }
}
