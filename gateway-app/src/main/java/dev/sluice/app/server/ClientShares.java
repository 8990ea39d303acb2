package dev.sluice.app.server;

import dev.sluice.app.server.ConnectionLimit.Member;
import dev.sluice.engine.request.Client;
import dev.sluice.engine.request.FairShare;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one client from taking every connection with requests that last, which {@link ConnectionLimit} never closes.
 *
 */
final class ClientShares {

    /** How many of a client's connections are looked at for one that has stalled. */
    private static final int SAMPLE = 8;

    private final ConnectionLimit limit;

    private final AtomicLong busyBytes = new AtomicLong();
    private final Map<String, Account> accounts = new HashMap<>();

    /** What one connection takes while it serves a request. */
    final class Share {
        private final Member member;
        private final long bytes;
        private @Nullable Account account;

        private Share(Member member) {
            this.member = member;
            this.bytes = limit.roomTakenBy(member);
        }

        void release() {
            busyBytes.addAndGet(-bytes);
            if (account != null) {
                discharge(this, account);
            }
        }
    }

    private static final class Account {
        private final String client;
        private final Set<Share> shares = new LinkedHashSet<>();
        private long bytes;

        Account(String client) {
            this.client = client;
        }
    }

    ClientShares(ConnectionLimit limit) {
        this.limit = limit;
    }

    /** Null if the client holds too much already. */
    @Nullable
    Share take(Client client, Member member) {
        Share share = new Share(member);
        long freeBytes = limit.maxBytes() - busyBytes.addAndGet(share.bytes);
        if (!FairShare.applies(freeBytes, limit.maxBytes()) || charge(client.key(), share, freeBytes)) {
            return share;
        }
        share.release();
        limit.noteOverShare();
        return null;
    }

    private synchronized boolean charge(String client, Share share, long freeBytes) {
        Account account = accounts.computeIfAbsent(client, Account::new);
        if (!FairShare.allowsMore(account.bytes, freeBytes) && !closeStalled(account)) {
            return false;
        }
        account.shares.add(share);
        account.bytes += share.bytes;
        share.account = account;
        return true;
    }

    /** Many callers may share an address, and those that stall must not shut out the rest. */
    private static boolean closeStalled(Account account) {
        for (int i = Math.min(SAMPLE, account.shares.size()); i > 0; i--) {
            Share oldest = account.shares.iterator().next();
            account.shares.remove(oldest);
            account.shares.add(oldest);
            long waitedNanos = oldest.member.waitedNanos();
            if (waitedNanos >= 0) {
                oldest.member.closeIfWaited(waitedNanos);
                return true;
            }
        }
        return false;
    }

    private synchronized void discharge(Share share, Account account) {
        account.shares.remove(share);
        account.bytes -= share.bytes;
        if (account.shares.isEmpty()) {
            accounts.remove(account.client);
        }
    }
}
