package dev.sluice.engine.request;

import io.netty.util.NetUtil;
import java.net.Inet4Address;
import java.net.InetAddress;

/**
 * Who sent a request.
 *
 * @param peer the other end of the socket
 * @param address the client: the peer, or whoever a trusted peer names
 * @param ipv6Prefix how many bits of an IPv6 address make one client
 */
public record Client(InetAddress peer, boolean peerIsTrusted, InetAddress address, int ipv6Prefix) {
    /** The same for all addresses of one client. */
    public String key() {
        return key(address, ipv6Prefix);
    }

    /** The address as a key: for IPv6, the network that counts as one client. */
    public static String key(InetAddress address, int ipv6Prefix) {
        if (address instanceof Inet4Address) {
            return address.getHostAddress();
        }
        byte[] network = address.getAddress();
        for (int i = 0; i < network.length; i++) {
            int bitsKept = Math.min(8, Math.max(0, ipv6Prefix - 8 * i));
            network[i] &= (byte) (0xFF00 >> bitsKept);
        }
        return NetUtil.bytesToIpAddress(network) + "/" + ipv6Prefix;
    }
}
