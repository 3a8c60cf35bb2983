import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.CreateDelegationTokenOptions;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.clients.admin.DescribeConsumerGroupsOptions;
import org.apache.kafka.clients.admin.DescribeTopicsOptions;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.apache.kafka.common.quota.ClientQuotaFilterComponent;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.security.auth.KafkaPrincipal;
import org.apache.kafka.common.security.token.delegation.DelegationToken;

/** Reads and writes ACLs, quotas, SCRAM users and delegation tokens. */
final class AccessOperations {
    private AccessOperations() {}

    static void register(Map<String, Operation> operations) {
        operations.put("create_acls", AdminOperations.once(AccessOperations::createAcls));
        operations.put("describe_acls", AdminOperations.once(AccessOperations::describeAcls));
        operations.put("authorized_operations", AdminOperations.once(AccessOperations::authorized));
        operations.put("set_client_quotas", AdminOperations.once(AccessOperations::setQuotas));
        operations.put("describe_client_quotas", AdminOperations.once(AccessOperations::describeQuotas));
        operations.put("set_scram_password", AdminOperations.once(AccessOperations::setPassword));
        operations.put("describe_scram_user", AdminOperations.once(AccessOperations::describeUser));
        operations.put("create_token", AdminOperations.once(AccessOperations::createToken));
        operations.put("describe_token", AdminOperations.once(AccessOperations::describeToken));
        operations.put("log_in", AdminOperations.once(
                (admin, request) -> admin.describeCluster().clusterId().get()));
    }

    /** An ACL is a list: resource type, name, pattern type, principal, permission, operation, host. */
    private static Object createAcls(Admin admin, Request request) throws Exception {
        admin.createAcls(request.list("acls", AccessOperations::acl)).all().get();
        return null;
    }

    private static AclBinding acl(JsonNode words) {
        return new AclBinding(
                new ResourcePattern(
                        ResourceType.valueOf(words.get(0).asText()),
                        words.get(1).asText(),
                        PatternType.valueOf(words.get(2).asText())),
                new AccessControlEntry(
                        words.get(3).asText(),
                        words.get(6).asText(),
                        AclOperation.valueOf(words.get(5).asText()),
                        AclPermissionType.valueOf(words.get(4).asText())));
    }

    private static Object describeAcls(Admin admin, Request request) throws Exception {
        var ofPrincipal = new AccessControlEntryFilter(
                request.text("principal"), null, AclOperation.ANY, AclPermissionType.ANY);
        var filter = new AclBindingFilter(ResourcePatternFilter.ANY, ofPrincipal);
        return admin.describeAcls(filter).values().get().stream()
                .map(acl -> List.of(
                        acl.pattern().resourceType().name(),
                        acl.pattern().name(),
                        acl.pattern().patternType().name(),
                        acl.entry().principal(),
                        acl.entry().permissionType().name(),
                        acl.entry().operation().name(),
                        acl.entry().host()))
                .toList();
    }

    private static Object authorized(Admin admin, Request request) throws Exception {
        String topic = request.text("topic");
        String group = request.text("group");
        var ofCluster = new DescribeClusterOptions().includeAuthorizedOperations(true);
        var ofTopics = new DescribeTopicsOptions().includeAuthorizedOperations(true);
        var ofGroups = new DescribeConsumerGroupsOptions().includeAuthorizedOperations(true);
        return List.of(
                names(admin.describeTopics(List.of(topic), ofTopics)
                        .allTopicNames().get().get(topic).authorizedOperations()),
                names(admin.describeConsumerGroups(List.of(group), ofGroups)
                        .all().get().get(group).authorizedOperations()),
                names(admin.describeCluster(ofCluster).authorizedOperations().get()));
    }

    private static List<String> names(Set<AclOperation> operations) {
        return operations.stream().sorted().map(AclOperation::name).toList();
    }

    /** An entity is an object from types to names, in which null stands for the default. */
    private static Map<String, String> entity(Request request) {
        Map<String, String> parts = new HashMap<>();
        request.fields().get("entity").properties()
                .forEach(part -> parts.put(part.getKey(), part.getValue().textValue()));
        return parts;
    }

    private static Object setQuotas(Admin admin, Request request) throws Exception {
        List<ClientQuotaAlteration.Op> changes = new ArrayList<>();
        request.fields().get("quotas").properties().forEach(quota ->
                changes.add(new ClientQuotaAlteration.Op(quota.getKey(), quota.getValue().asDouble())));
        var alteration = new ClientQuotaAlteration(new ClientQuotaEntity(entity(request)), changes);
        admin.alterClientQuotas(List.of(alteration)).all().get();
        return null;
    }

    private static Object describeQuotas(Admin admin, Request request) throws Exception {
        Map<String, String> entity = entity(request);
        Collection<ClientQuotaFilterComponent> components = new ArrayList<>();
        entity.forEach((type, name) -> components.add(name == null
                ? ClientQuotaFilterComponent.ofDefaultEntity(type)
                : ClientQuotaFilterComponent.ofEntity(type, name)));
        return admin.describeClientQuotas(ClientQuotaFilter.containsOnly(components))
                .entities().get().getOrDefault(new ClientQuotaEntity(entity), Map.of());
    }

    private static Object setPassword(Admin admin, Request request) throws Exception {
        var mechanism = ScramMechanism.fromMechanismName(request.text("mechanism"));
        var info = new ScramCredentialInfo(mechanism, request.integer("iterations"));
        var change = new UserScramCredentialUpsertion(request.text("user"), info, request.text("password"));
        admin.alterUserScramCredentials(List.of(change)).all().get();
        return null;
    }

    private static Object describeUser(Admin admin, Request request) throws Exception {
        String user = request.text("user");
        Map<String, Integer> iterations = new HashMap<>();
        admin.describeUserScramCredentials(List.of(user)).description(user).get().credentialInfos()
                .forEach(info -> iterations.put(info.mechanism().mechanismName(), info.iterations()));
        return iterations;
    }

    private static Object createToken(Admin admin, Request request) throws Exception {
        var renewer = new KafkaPrincipal(KafkaPrincipal.USER_TYPE, request.text("renewer"));
        var options = new CreateDelegationTokenOptions().renewers(List.of(renewer));
        return token(admin.createDelegationToken(options).delegationToken().get());
    }

    private static Object describeToken(Admin admin, Request request) throws Exception {
        return admin.describeDelegationToken().delegationTokens().get().stream()
                .filter(token -> token.tokenInfo().tokenId().equals(request.text("token")))
                .map(AccessOperations::token)
                .findAny()
                .orElse(null);
    }

    private static Object token(DelegationToken token) {
        var info = token.tokenInfo();
        return Replies.object(
                "id", info.tokenId(),
                "hmac", Base64.getEncoder().encodeToString(token.hmac()),
                "owner", info.ownerAsString(),
                "requester", info.tokenRequesterAsString(),
                "renewers", info.renewersAsString(),
                "times", List.of(info.issueTimestamp(), info.expiryTimestamp(), info.maxTimestamp()));
    }
}
