package dev.sluice.app.server;

/** Estimates the heap that a request's head takes, which for many short fields is forty times its length. */
final class HeadSize {
    /** The decoder's buffer, the strings, and their decoded copies. */
    private static final int COPIES = 4;
    /** A field's name, value and entry, and its entry in the upstream's request. */
    private static final int FIELD_BYTES = 160;
    /** The objects that one segment, parameter or cookie is parsed into. */
    private static final int ITEM_BYTES = 120;

    private HeadSize() {}

    static int of(int textBytes, int fields) {
        return textBytes * COPIES + fields * FIELD_BYTES;
    }

    /** What a target or a cookie header takes besides, once it is parsed. */
    static int ofItems(CharSequence text) {
        int items = 0;
        for (int i = 0; i < text.length(); i++) {
            char next = text.charAt(i);
            items += next == '/' || next == '&' || next == ';' ? 1 : 0;
        }
        return items * ITEM_BYTES;
    }
}
