package dev.sluice.app.forward;

import java.net.InetSocketAddress;
import java.net.URI;
import reactor.netty.transport.AddressUtils;

/**
 * Where connections go.
 *
 * @param webSocket whether they are for handshakes, each of which needs an HTTP/1.1 connection of its own
 */
record Origin(boolean tls, String authority, boolean webSocket) {
    static Origin of(URI url, boolean webSocket) {
        String authority = url.getRawAuthority();
        return new Origin(
                url.getScheme().length() > "http".length(), authority.substring(authority.indexOf('@') + 1), webSocket);
    }

    /** By hand, because URI finds no host in a name with an underscore, which Docker allows. */
    InetSocketAddress address() {
        int colon = authority.lastIndexOf(':');
        boolean hasPort = colon > authority.lastIndexOf(']');
        return AddressUtils.createUnresolved(
                hasPort ? authority.substring(0, colon) : authority,
                hasPort ? Integer.parseInt(authority.substring(colon + 1)) : tls ? 443 : 80);
    }

    String hostHeader() {
        String usualPort = tls ? ":443" : ":80";
        return authority.endsWith(usualPort)
                ? authority.substring(0, authority.length() - usualPort.length())
                : authority;
    }
}
