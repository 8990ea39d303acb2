package dev.sluice.app.forward;

import java.net.InetSocketAddress;
import java.net.URI;
import reactor.netty.transport.AddressUtils;

/** Where connections go. */
record Origin(boolean tls, String authority) {
    static Origin of(URI url) {
        String authority = url.getRawAuthority();
        return new Origin(url.getScheme().length() > "http".length(), authority.substring(authority.indexOf('@') + 1));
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
