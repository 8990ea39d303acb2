package dev.sluice.core.store;

/** A rule applied to one counter. */
public record Charge(Counter counter, Rule rule) {}
