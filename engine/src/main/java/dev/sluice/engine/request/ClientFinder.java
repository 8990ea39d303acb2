package dev.sluice.engine.request;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the client behind a chain of trusted proxies. Only the right end of their header can be believed. */
public final class ClientFinder {
    private static final Pattern FORWARDED_FOR = Pattern.compile("(?i)(?:^|;)\\s*for=\"?([^\";]*)");

    private final ClientSettings settings;
    private final boolean standardHeader;

    public ClientFinder(ClientSettings settings) {
        this.settings = settings;
        this.standardHeader = settings.addressHeader().equalsIgnoreCase("Forwarded");
    }

    public Client find(InetAddress peer, HttpHeaders headers) {
        if (!isTrusted(peer)) {
            return new Client(peer, false, peer, settings.ipv6Prefix());
        }
        InetAddress client = peer;
        String line = String.join(",", headers.getAll(settings.addressHeader()));
        String entries = standardHeader ? HeaderLists.withoutQuotedSeparators(line) : line;
        for (int end = entries.length(); end > 0; ) {
            int comma = entries.lastIndexOf(',', end - 1);
            InetAddress named = parse(entries.substring(comma + 1, end));
            if (named == null) {
                break;
            }
            client = named;
            end = isTrusted(named) ? comma : 0;
        }
        return new Client(peer, true, client, settings.ipv6Prefix());
    }

    private boolean isTrusted(InetAddress address) {
        return settings.trustedProxies().find(address) != null;
    }

    private @Nullable InetAddress parse(String entry) {
        if (!standardHeader) {
            return address(entry.strip());
        }
        Matcher node = FORWARDED_FOR.matcher(entry);
        return node.find() ? address(node.group(1).strip()) : null;
    }

    /** Reads a literal address, with or without brackets and a port. Never looks up a name. */
    public static @Nullable InetAddress address(String text) {
        String host = text;
        int colon = text.indexOf(':');
        if (text.startsWith("[") && text.indexOf(']') > 0) {
            host = text.substring(1, text.indexOf(']'));
        } else if (colon > 0 && colon == text.lastIndexOf(':')) {
            host = text.substring(0, colon);
        }
        return NetUtil.createInetAddressFromIpAddressString(host);
    }
}
