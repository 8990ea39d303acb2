package dev.sluice.engine.request;

import inet.ipaddr.IPAddress;
import inet.ipaddr.IPAddressString;
import inet.ipaddr.format.util.DualIPv4v6AssociativeTries;
import inet.ipaddr.ipv4.IPv4Address;
import inet.ipaddr.ipv6.IPv6Address;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import org.jspecify.annotations.Nullable;

/** Maps CIDR ranges to values. The longest prefix wins, in time that does not grow with the list. */
public final class AddressRanges<V> {
    private final DualIPv4v6AssociativeTries<V> ranges = new DualIPv4v6AssociativeTries<>();
    private boolean empty = true;

    /** Whether the text is meant as an address or a range, even if its prefix length is wrong. */
    public static boolean isRange(String text) {
        String address = text.split("/", 2)[0];
        return NetUtil.isValidIpV4Address(address) || NetUtil.isValidIpV6Address(address);
    }

    public static IPAddress parse(String text) {
        IPAddress range = isRange(text) ? new IPAddressString(text).getAddress() : null;
        if (range == null) {
            throw new IllegalArgumentException("'" + text + "' is not an address or a CIDR range such as 10.0.0.0/8");
        }
        range = range.isPrefixed() ? range.toPrefixBlock() : range;
        return range.isIPv6() && range.toIPv6().isIPv4Mapped() ? range.toIPv4() : range;
    }

    /** Returns false if the range is already there. */
    public boolean put(IPAddress range, V value) {
        empty = false;
        return ranges.put(range, value) == null;
    }

    public boolean isEmpty() {
        return empty;
    }

    public @Nullable V find(InetAddress address) {
        if (empty) {
            return null;
        }
        byte[] bytes = address.getAddress();
        var match = ranges.longestPrefixMatchNode(bytes.length == 4 ? new IPv4Address(bytes) : new IPv6Address(bytes));
        return match == null ? null : match.getValue();
    }
}
