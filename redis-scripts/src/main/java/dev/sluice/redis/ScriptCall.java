package dev.sluice.redis;

import dev.sluice.core.quota.FixedWindow;
import dev.sluice.core.quota.Quota;
import dev.sluice.core.quota.RateQuota;
import dev.sluice.core.quota.SlidingWindow;
import dev.sluice.core.quota.Slots;
import dev.sluice.core.quota.WarmUp;
import dev.sluice.core.store.Charge;
import dev.sluice.core.store.CounterId;
import dev.sluice.core.store.Decision;
import dev.sluice.core.store.Grant;
import dev.sluice.core.store.RefundReceipt;
import dev.sluice.core.store.Rule;
import dev.sluice.core.store.Verdict;
import dev.sluice.core.store.Verdict.Outcome;
import dev.sluice.redis.LuaScript.Algorithm;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;

/** A batch of steps in the form that {@code decide.lua} takes, and the reading of its reply. */
final class ScriptCall {
    private static final int CHARGE = 1;
    private static final int LAST_CHARGE = 2;
    private static final int REFUND = 3;
    private static final int HOLD = 4;
    private static final int LATE = 5;
    private static final int VERDICT_BYTES = 1 + 4 * Double.BYTES;
    /** Windows from the one before the estimated time to two after it. */
    private static final int CALENDAR_BOUNDARIES = 5;

    private final Context context;
    private final List<ScriptOperation.Hold> holds = new ArrayList<>();
    private final List<ScriptOperation.Late> lateCharges = new ArrayList<>();
    private final List<ScriptOperation.Request> requests = new ArrayList<>();
    private final Map<CounterId, Integer> counterNumbers;
    private final IdentityHashMap<Rule, Integer> ruleNumbers = new IdentityHashMap<>(4);
    private final List<byte[]> keys;
    private final List<byte[]> rules = new ArrayList<>(4);
    private final ByteBuf steps;

    /** What all of a node's calls have in common. */
    record Context(
            LuaScript script,
            RedisKeys keys,
            RedisClock clock,
            long nodeId,
            BiFunction<Charge, RefundReceipt, Grant> grants) {}

    ScriptCall(Context context, List<ScriptOperation> batch) {
        this.context = context;
        this.counterNumbers = new HashMap<>(batch.size() * 2);
        this.keys = new ArrayList<>(batch.size());
        this.steps = Unpooled.wrappedBuffer(
                        new byte[batch.stream().mapToInt(ScriptCall::size).sum()])
                .clear();
        // Holds go first: each states a total that does not yet include this call's own grants.
        for (ScriptOperation step : batch) {
            if (step instanceof ScriptOperation.Hold hold) {
                holds.add(hold);
                begin(HOLD, hold.charge()).writeDoubleLE((double) hold.held().getAsLong());
            }
        }
        for (ScriptOperation step : batch) {
            if (step instanceof ScriptOperation.Request request) {
                add(request);
            } else if (step instanceof ScriptOperation.Refund refund) {
                begin(REFUND, refund.charge())
                        .writeDoubleLE((double) refund.receipt().chargedAtMicros())
                        .writeDoubleLE((double) refund.receipt().waitMicros())
                        .writeDoubleLE(refund.receipt().mark());
            } else if (step instanceof ScriptOperation.Late late) {
                lateCharges.add(late);
                begin(LATE, late.usage().charge())
                        .writeDoubleLE((double) late.usage().atMicros())
                        .writeDoubleLE(late.usage().units());
            }
        }
    }

    byte[][] keys() {
        return keys.toArray(byte[][]::new);
    }

    byte[][] arguments() {
        List<byte[]> arguments = new ArrayList<>(3 + rules.size());
        byte[] header = new byte[3 * Double.BYTES];
        littleEndian(header)
                .putDouble((double) context.clock().imposedMicros())
                .putDouble((double) context.clock().estimateMicros())
                .putDouble((double) context.nodeId());
        arguments.add(header);
        arguments.add(steps.array());
        arguments.add(context.keys().freedChannel());
        arguments.addAll(rules);
        return arguments.toArray(byte[][]::new);
    }

    /** Completes the steps. Returns false if the script only corrected this node's idea of the time. */
    boolean complete(byte[] bytes) {
        ByteBuffer reply = littleEndian(bytes);
        long now = (long) reply.getDouble();
        context.clock().observe(now);
        if (reply.get() == 0) {
            return false;
        }
        for (ScriptOperation.Hold hold : holds) {
            hold.remaining().complete((long) reply.getDouble());
        }
        for (ScriptOperation.Request request : requests) {
            request.decision().complete(decision(request.charges(), now, reply));
        }
        for (ScriptOperation.Late late : lateCharges) {
            late.done().complete(true);
        }
        return true;
    }

    private Decision decision(List<Charge> charges, long now, ByteBuffer reply) {
        boolean admitted = true;
        for (int i = 0; i < charges.size(); i++) {
            admitted &= reply.get(reply.position() + i * VERDICT_BYTES) == 1
                    || !charges.get(i).rule().isEnforced();
        }
        List<Verdict> verdicts = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            boolean fits = reply.get() == 1;
            long wait = (long) reply.getDouble();
            long remaining = (long) reply.getDouble();
            long reset = (long) reply.getDouble();
            RefundReceipt receipt = new RefundReceipt(now, wait, reply.getDouble());
            Grant grant =
                    admitted && fits && charge.rule().takes() ? context.grants().apply(charge, receipt) : null;
            verdicts.add(new Verdict(charge, fits ? Outcome.FITS : Outcome.EXCEEDED, wait, remaining, reset, grant));
        }
        return new Decision(verdicts);
    }

    private static int size(ScriptOperation step) {
        int head = 1 + 2 * Short.BYTES;
        if (step instanceof ScriptOperation.Request request) {
            return head * request.charges().size();
        }
        if (step instanceof ScriptOperation.Late) {
            return head + 2 * Double.BYTES;
        }
        return head + (step instanceof ScriptOperation.Refund ? 3 : 1) * Double.BYTES;
    }

    private void add(ScriptOperation.Request request) {
        requests.add(request);
        List<Charge> charges = request.charges();
        for (int i = 0; i < charges.size(); i++) {
            begin(i == charges.size() - 1 ? LAST_CHARGE : CHARGE, charges.get(i));
        }
    }

    private ByteBuf begin(int kind, Charge charge) {
        int counter = counterNumbers.computeIfAbsent(
                charge.counter(), added -> append(keys, context.keys().of(added)));
        int rule = ruleNumbers.computeIfAbsent(charge.rule(), added -> append(rules, encode(added)));
        return steps.writeByte(kind).writeShortLE(counter).writeShortLE(rule);
    }

    /** Returns the item's index in Lua, which counts from 1. */
    private static int append(List<byte[]> items, byte[] item) {
        items.add(item);
        return items.size();
    }

    private byte[] encode(Rule rule) {
        Quota quota = rule.quota();
        if (quota instanceof SlidingWindow window) {
            return encode(rule, Algorithm.SLIDING_WINDOW, window.sliceMicros());
        }
        if (quota instanceof FixedWindow window) {
            long now = context.clock().estimateMicros();
            long[] calendar = new long[window.rate().period().isWholeDays() ? CALENDAR_BOUNDARIES : 0];
            Arrays.setAll(calendar, i -> window.boundary(now, i - 1));
            return encode(rule, Algorithm.FIXED_WINDOW, 0, calendar);
        }
        if (quota instanceof WarmUp warmUp) {
            return encode(rule, Algorithm.WARM_UP, warmUp.warmUpMicros());
        }
        return quota instanceof Slots slots
                ? encode(rule, Algorithm.SLOTS, slots.leaseMicros())
                : encode(rule, Algorithm.BUCKET, 0);
    }

    private static byte[] encode(Rule rule, Algorithm algorithm, long parameter, long... calendar) {
        int mode = switch (rule.mode()) {
            case ENFORCE -> 1;
            case SHADOW -> 2;
            case DEBT -> 3;
            case PEEK -> 4;
            case RESET -> 5;
        };
        byte[] bytes = new byte[2 + (6 + calendar.length) * Double.BYTES];
        ByteBuffer fields = littleEndian(bytes)
                .put((byte) algorithm.number())
                .put((byte) mode)
                .putDouble((double) rule.quota().count())
                .putDouble(rule.quota() instanceof RateQuota rate ? (double) rate.periodMicros() : 0)
                .putDouble((double) rule.capacity())
                .putDouble((double) rule.cost())
                .putDouble((double) rule.maxWaitMicros())
                .putDouble((double) parameter);
        for (long boundary : calendar) {
            fields.putDouble((double) boundary);
        }
        return bytes;
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
