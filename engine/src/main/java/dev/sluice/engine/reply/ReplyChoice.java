package dev.sluice.engine.reply;

/** What answers a request in its upstream's place. */
public sealed interface ReplyChoice permits Response, StaleCopy, Reply.Forward {}
