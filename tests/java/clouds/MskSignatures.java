import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Map;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.signer.params.Aws4PresignerParams;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.regions.Region;

/** Checks a login by signing it again. The secret of the key ID is "hunter2/ID". */
final class MskSignatures {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX");

    /** Gives the key's id. The names of the fields are in lower case. */
    @SuppressWarnings("deprecation") // AWS's library for MSK uses this signer.
    static String principal(String host, Map<String, String> fields) {
        String id = fields.get("x-amz-credential").split("/")[0];
        String secret = "hunter2/" + id;
        String token = fields.get("x-amz-security-token");
        Instant time = TIME.parse(fields.get("x-amz-date"), Instant::from);
        var request = SdkHttpFullRequest.builder()
                .method(SdkHttpMethod.GET)
                .protocol("https")
                .host(host)
                .appendRawQueryParameter("Action", "kafka-cluster:Connect");
        var parameters = Aws4PresignerParams.builder()
                .awsCredentials(token == null
                        ? AwsBasicCredentials.create(id, secret)
                        : AwsSessionCredentials.create(id, secret, token))
                .signingClockOverride(Clock.fixed(time, ZoneOffset.UTC))
                .expirationTime(time.plusSeconds(900))
                .signingRegion(Region.EU_WEST_1)
                .signingName("kafka-cluster");
        var signer = software.amazon.awssdk.auth.signer.Aws4Signer.create();
        var signed = signer.presign(request.build(), parameters.build()).rawQueryParameters();
        if (!signed.get("X-Amz-Signature").get(0).equals(fields.get("x-amz-signature"))) {
            throw new SaslAuthenticationException("Access denied");
        }
        return id;
    }
}
