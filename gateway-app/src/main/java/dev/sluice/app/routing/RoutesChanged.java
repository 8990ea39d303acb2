package dev.sluice.app.routing;

/** Published once requests are being routed by a new set of routes. */
public record RoutesChanged(Catalog catalog) {}
