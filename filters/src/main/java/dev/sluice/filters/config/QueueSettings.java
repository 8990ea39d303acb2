package dev.sluice.filters.config;

import java.util.ArrayList;
import java.util.List;

/** The {@code sluice.queue.*} settings. The first secret seals and the rest are older ones; without a queue there are none. */
public record QueueSettings(List<String> secrets, long maxBytes, boolean durable) {
    private enum Durability {
        REQUIRED,
        NONE
    }

    static QueueSettings read(Args args, RawConfig config) {
        List<String> secrets = new ArrayList<>(
                args.get("queue.secret", ValueParsers::notBlank).stream().toList());
        List<String> old = args.each("queue.old-secrets", ValueParsers::notBlank);
        if (!args.has("queue.secret")) {
            args.forbid("queue.old-secrets", "needs queue.secret");
        } else if (config.first("spring.data.redis").isEmpty()) {
            args.forbid("queue.secret", "needs Redis, where the queue is kept; set spring.data.redis.url");
            secrets.clear();
        } else {
            secrets.addAll(old);
        }
        return new QueueSettings(
                secrets,
                args.get("queue.max-size", ValueParsers::bytes).orElse(256L << 20),
                args.get("queue.durability", ValueParsers.choice(Durability.class))
                                .orElse(Durability.REQUIRED)
                        == Durability.REQUIRED);
    }
}
