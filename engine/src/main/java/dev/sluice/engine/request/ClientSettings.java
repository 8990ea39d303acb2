package dev.sluice.engine.request;

import java.util.List;

/** How a request's client is found. The trusted headers are further ones that only the trusted proxies may send. */
public record ClientSettings(
        AddressRanges<Boolean> trustedProxies, String addressHeader, List<String> trustedHeaders, int ipv6Prefix) {}
