import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses what Confluent Cloud or MSK Serverless does, for topics whose names begin with "confluent" or "serverless". */
public class ManagedPolicy implements CreateTopicPolicy {
    private static final Set<String> SERVERLESS_SETTINGS =
        Set.of("cleanup.policy", "compression.type", "max.message.bytes", "retention.bytes", "retention.ms");
    private static final Map<String, Long> CONFLUENT_MINIMA =
        Map.of("segment.bytes", 52_428_800L, "segment.ms", 14_400_000L, "max.compaction.lag.ms", 21_600_000L);

    public void validate(RequestMetadata request) {
        boolean serverless = request.topic().startsWith("serverless");
        boolean confluent = request.topic().startsWith("confluent");
        request.configs().forEach((name, value) -> {
            if (serverless && !SERVERLESS_SETTINGS.contains(name)
                    || confluent && CONFLUENT_MINIMA.containsKey(name) && Long.parseLong(value) < CONFLUENT_MINIMA.get(name)
                    || (serverless || confluent) && name.equals("max.message.bytes") && Long.parseLong(value) > 8 << 20) {
                throw new PolicyViolationException(name + " cannot be " + value);
            }
        });
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
