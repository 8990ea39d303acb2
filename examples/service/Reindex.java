import dev.sluice.core.api.Limits;
import dev.sluice.core.api.NamedLimit;
import dev.sluice.core.api.Permit;
import dev.sluice.core.quota.Rate;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.redis.api.RedisLimits;

/** A job that draws on the allowance which gateway.yml gives an API key. Arguments: Redis's URL, and the key. */
public final class Reindex {
    private Reindex() {}

    public static void main(String[] arguments) {
        try (Limits limits = RedisLimits.connect(arguments[0])) {
            SlidingWindow quota = new SlidingWindow(Rate.parse("5/h"), SlidingWindow.DEFAULT_SLICES);
            NamedLimit searches = limits.rate("searches", "header:x-api-key", quota);

            Permit permit = searches.costing(3).tryAcquire(arguments[1]);
            System.out.println(permit.isGranted() ? "Reindexing; searches left: " + permit.remaining() : "Not now");
        }
    }
}
