import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/** Writes the PEM certificates of the first file to the second, as a store that Java can trust. */
public final class TrustStore {
    public static void main(String[] files) throws Exception {
        // Unlike PKCS12, this format gives its certificates without a password.
        KeyStore store = KeyStore.getInstance("JKS");
        store.load(null, null);
        try (var bundle = Files.newInputStream(Path.of(files[0]))) {
            for (Certificate one : CertificateFactory.getInstance("X.509").generateCertificates(bundle)) {
                store.setCertificateEntry(String.valueOf(store.size()), one);
            }
        }
        try (var file = Files.newOutputStream(Path.of(files[1]))) {
            store.store(file, new char[0]);
        }
    }
}
